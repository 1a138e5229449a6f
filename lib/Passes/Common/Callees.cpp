// Tests on a function's IR that both sides of a call can make, and agree on.

#include "Passes/Common/Callees.h"
#include "Passes/Context.h"
#include "Policy/Attributes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace fenceline {

const Policy &Policies::of(const Function &F) {
  auto [Entry, IsNew] = Parsed.try_emplace(selectionOf(F));
  if (IsNew)
    Entry->second = policyOf(F);
  return Entry->second;
}

bool hasOrdinaryEdges(const Function &F) {
  return is_contained({CallingConv::C, CallingConv::Fast},
                      F.getCallingConv()) &&
         !F.getAttributes().hasAttrSomewhere(Attribute::Nest) &&
         !F.hasFnAttribute(Attribute::Naked) &&
         none_of(std::array{"fentry-call", "patchable-function",
                            "patchable-function-entry", "function-instrument"},
                 [&F](StringRef Hook) { return F.hasFnAttribute(Hook); });
}

/// An assumption leaves no code behind, and nor does what only serves one.
static bool onlyServesAssumptions(const User &U, unsigned Depth = 4) {
  return isa<AssumeInst>(U) ||
         (Depth != 0 && !cast<Instruction>(U).mayHaveSideEffects() &&
          !U.use_empty() && all_of(U.users(), [Depth](const User *Next) {
            return onlyServesAssumptions(*Next, Depth - 1);
          }));
}

/// A jump would return the callee's result as it is.
static bool computesWithResult(const CallInst &Call) {
  return any_of(Call.users(), [](const User *U) {
    return isa<BinaryOperator, CmpInst, SelectInst>(U) &&
           !onlyServesAssumptions(*U);
  });
}

SmallVector<CallInst *> findPossibleTailCalls(Function &F) {
  SmallVector<CallInst *> Found;
  SmallSetVector<BasicBlock *, 8> Ends;
  for (BasicBlock &Block : F)
    if (isa<ReturnInst>(Block.getTerminator()))
      Ends.insert(&Block);
  auto IsLast = [&Found](Instruction &I) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (isa<IntrinsicInst>(I))
      return false;
    if (Call && Call->isTailCall() && !Call->isInlineAsm() &&
        !computesWithResult(*Call))
      Found.push_back(Call);
    return I.mayReadOrWriteMemory();
  };
  for (size_t N = 0; N != Ends.size(); ++N)
    if (none_of(reverse(*Ends[N]), IsLast))
      for (BasicBlock *From : predecessors(Ends[N]))
        if (From->getUniqueSuccessor())
          Ends.insert(From);
  return Found;
}

SmallVector<CallBase *> directCallsOf(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Use &U : F.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser());
        Call && Call->isCallee(&U))
      Calls.push_back(Call);
  return Calls;
}

} // namespace fenceline
