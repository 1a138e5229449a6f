// Takes every use that it does not know for more than a read.

#include "Passes/Common/Readers.h"
#include "Analysis/Solver.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"

using namespace llvm;

namespace fenceline {

/// Keeps the time linear where many sums go to one large function.
static constexpr unsigned MostUses = 1024;

Readers::Readers(const Module &M)
    : Library(M.getTargetTriple()), Scratch("", M.getContext()) {
  Scratch.setTargetTriple(M.getTargetTriple());
  Scratch.setDataLayout(M.getDataLayout());
}

/// LLVM knows what the C library does with each argument, but writes that down
/// only later. So it is asked about a copy of the declaration.
bool Readers::libraryOnlyReads(const Function &Callee, unsigned Argument) {
  // Nothing says what becomes of variable arguments.
  if (Argument >= Callee.arg_size())
    return Callee.getName().contains("printf");
  auto [Known, IsNew] = Copies.try_emplace(&Callee);
  if (IsNew) {
    Function *New =
        Function::Create(Callee.getFunctionType(), GlobalValue::ExternalLinkage,
                         Callee.getName(), Scratch);
    if (inferNonMandatoryLibFuncAttrs(*New, TargetLibraryInfo(Library)))
      Known->second = New;
  }
  const Function *Copy = Known->second;
  if (!Copy)
    return false;
  const llvm::Argument &Parameter = *Copy->getArg(Argument);
  return Parameter.getType()->isPointerTy() &&
         (Parameter.onlyReadsMemory() || Copy->onlyReadsMemory());
}

bool Readers::declarationOnlyReads(const CallBase &Call, unsigned Argument) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::not_intrinsic:
    return libraryOnlyReads(*Call.getCalledFunction(), Argument);
  case Intrinsic::objectsize:
  case Intrinsic::x86_sse2_clflush:
  case Intrinsic::x86_clflushopt:
  case Intrinsic::x86_clwb:
    return true;
  default:
    return Call.getArgOperand(Argument)->getType()->isPointerTy() &&
           Call.getType()->isVoidTy() && Call.onlyReadsMemory(Argument);
  }
}

class Readers::Walk {
public:
  explicit Walk(Readers &Owner) : Owner(Owner) {}

  /// Whether \p Address, or each load from \p Variable, can be followed.
  bool step(const Use &Address);
  bool addVariable(const Value &Variable);
  /// Follows all that those two have met.
  bool finish();

  bool comparesOnlyItself() const {
    return all_of(Comparisons, [this](const ICmpInst *Test) {
      return all_of(Test->operands(),
                    [this](const Value *V) { return Seen.contains(V); });
    });
  }

private:
  bool add(const Value &V) {
    if (Seen.insert(&V).second)
      Work.schedule(&V);
    return true;
  }
  bool stepInto(const CallBase &Call, const Use &Address);

  Readers &Owner;
  SmallPtrSet<const Value *, 16> Seen;
  Solver<const Value *> Work;
  SmallVector<const ICmpInst *> Comparisons;
  unsigned Uses = 0;
};

bool Readers::Walk::addVariable(const Value &Variable) {
  return !Seen.insert(&Variable).second ||
         all_of(Variable.uses(), [this](const Use &U) {
           const auto *By = cast<Instruction>(U.getUser());
           return ++Uses <= MostUses &&
                  (isa<LoadInst>(By)
                       ? add(*By)
                       : By->isLifetimeStartOrEnd() ||
                             (isa<StoreInst>(By) && U.getOperandNo() == 1));
         });
}

bool Readers::Walk::stepInto(const CallBase &Call, const Use &Address) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Call.isArgOperand(&Address))
    return false;
  unsigned Argument = Call.getArgOperandNo(&Address);
  if (Callee->isDeclaration())
    return Owner.declarationOnlyReads(Call, Argument);
  return !Callee->isInterposable() &&
         !Callee->hasFnAttribute(Attribute::Naked) &&
         Argument < Callee->arg_size() && add(*Callee->getArg(Argument));
}

bool Readers::Walk::step(const Use &Address) {
  const User *By = Address.getUser();
  if (++Uses > MostUses)
    return false;
  if (const auto *Call = dyn_cast<CallBase>(By))
    return stepInto(*Call, Address);
  if (const auto *Store = dyn_cast<StoreInst>(By))
    return Address.getOperandNo() == 0 &&
           isa<AllocaInst>(Store->getPointerOperand()) &&
           addVariable(*Store->getPointerOperand());
  if (const auto *Test = dyn_cast<ICmpInst>(By)) {
    if (!isa<ConstantPointerNull>(Test->getOperand(1)))
      Comparisons.push_back(Test);
    return true;
  }
  return isa<LoadInst>(By) ||
         (isa<GetElementPtrInst, CastInst, BinaryOperator, PHINode, SelectInst>(
              By) &&
          add(*By));
}

bool Readers::Walk::finish() {
  bool OnlyReads = true;
  Work.run([&](const Value *V) {
    OnlyReads = OnlyReads &&
                all_of(V->uses(), [this](const Use &U) { return step(U); });
  });
  return OnlyReads;
}

bool Readers::isOnlyRead(const Use &Address) {
  Walk W(*this);
  return W.step(Address) && W.finish() && W.comparesOnlyItself();
}

bool Readers::isOnlyReadFrom(const Value &Variable) {
  Walk W(*this);
  return W.addVariable(Variable) && W.finish();
}

} // namespace fenceline
