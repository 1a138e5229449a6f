// Finds what can run behind a module's gates: what they call, and any function
// whose address they can come by. A call through a pointer may reach every
// function whose address is taken.

#include "Passes/Vault/Gates.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace fenceline {

/// The linker may take an inline function from a plain file, and a function
/// that must be inlined would pass its hardening on to its plain callers. A
/// table of labels would still point into the original.
static bool needsPrivateCopy(const Function &F) {
  bool IsShared = F.hasLinkOnceODRLinkage() || F.hasWeakODRLinkage() ||
                  F.hasAvailableExternallyLinkage();
  bool IsForced =
      F.hasFnAttribute(Attribute::AlwaysInline) && !F.isInterposable();
  return !F.isDeclaration() && (IsShared || IsForced) &&
         none_of(F, [](const BasicBlock &B) { return B.hasAddressTaken(); });
}

namespace {
class Reach {
public:
  explicit Reach(Module &M) : M(M) {}

  void add(Constant &C) {
    if (!isa<ConstantData, BlockAddress>(C))
      Found.insert(&C);
  }
  void hardenAll();

private:
  void follow(Function &F);
  void follow(CallBase &Call);

  Module &M;
  SetVector<Constant *> Found;
  /// Each copy stands for itself, too.
  DenseMap<const Function *, Function *> Copies;
  bool CallsThroughPointer = false;
};
} // namespace

void Reach::follow(CallBase &Call) {
  if (Call.isIndirectCall() && !std::exchange(CallsThroughPointer, true))
    for (Function &F : M)
      if (F.hasAddressTaken())
        add(F);
  auto *Callee = dyn_cast<Function>(Call.getCalledOperand());
  if (!Callee || !needsPrivateCopy(*Callee))
    return;
  if (!Copies.contains(Callee)) {
    ValueToValueMapTy Values;
    Function *Copy = CloneFunction(Callee, Values);
    Copy->setName(Callee->getName() + ".vault");
    Copy->setLinkage(GlobalValue::InternalLinkage);
    Copy->setComdat(nullptr);
    Copies[Callee] = Copy;
    Copies[Copy] = Copy;
  }
  Call.setCalledOperand(Copies[Callee]);
}

void Reach::follow(Function &F) {
  setSelection(F, joinSelections(BehindGateSelection, selectionOf(F)));
  for (Instruction &I : instructions(F)) {
    if (auto *Call = dyn_cast<CallBase>(&I))
      follow(*Call);
    for (Value *Operand : I.operand_values())
      if (auto *C = dyn_cast<Constant>(Operand))
        add(*C);
  }
}

void Reach::hardenAll() {
  for (size_t N = 0; N != Found.size(); ++N) {
    auto *F = dyn_cast<Function>(Found[N]);
    if (F && !F->isDeclaration())
      follow(*F);
    // Of a variable, the operand is its first value.
    for (Value *Operand : Found[N]->operand_values())
      if (auto *C = dyn_cast<Constant>(Operand))
        add(*C);
  }
}

void hardenBehindGates(ArrayRef<Function *> Gates) {
  if (Gates.empty())
    return;
  Reach Behind(*Gates.front()->getParent());
  for (Function *Gate : Gates)
    Behind.add(*Gate);
  Behind.hardenAll();
}

} // namespace fenceline
