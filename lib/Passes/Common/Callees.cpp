// Tests on a function's IR that both sides of a call can make, and agree on.

#include "Passes/Common/Callees.h"
#include "Passes/Context.h"
#include "Policy/Attributes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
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

static bool belongsToLibrary(StringRef Name) {
  static const TargetLibraryInfoImpl Library(Triple("x86_64-linux-gnu"));
  LibFunc Known = {};
  return Library.getLibFunc(Name, Known) ||
         any_of(std::array{"__", "_Unwind_", "_ZSt", "_ZNSt", "_ZNKSt",
                           "pthread_"},
                [Name](StringRef Prefix) { return Name.starts_with(Prefix); });
}

bool mayHaveSecondEntry(const Function &F) {
  // The name goes into assembly as it is.
  auto IsPlain = [](char C) { return isAlnum(C) || C == '_' || C == '.'; };
  return F.hasName() && all_of(F.getName(), IsPlain) && !F.isIntrinsic() &&
         !F.hasLocalLinkage() && !F.doesNotReturn() && F.getName() != "main" &&
         is_contained({CallingConv::C, CallingConv::Fast},
                      F.getCallingConv()) &&
         !belongsToLibrary(F.getName());
}

/// A linker script may drop or move a section that the program names.
bool mayOfferSecondEntry(const Function &F) {
  return F.isStrongDefinitionForLinker() && !F.hasComdat() && !F.hasSection() &&
         mayHaveSecondEntry(F);
}

/// A jump would return the callee's result as it is.
static bool computesWithResult(const CallInst &Call) {
  return any_of(Call.users(), IsaPred<BinaryOperator, CmpInst, SelectInst>);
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

} // namespace fenceline
