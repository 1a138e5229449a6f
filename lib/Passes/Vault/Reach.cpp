// Finds what can run behind a module's gates: what they call, and any function
// whose address they can come by. A call through a pointer may reach every
// function whose address is taken. In a library that is built for the gates of
// other files, any function may.

#include "Passes/Common/Callees.h"
#include "Passes/Vault/Statics.h"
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

/// A sanitizer's or a profiler's run-time is plain code, and keeps what it is
/// told outside the vault. ASan would even move the locals there.
static void keepUninstrumented(Function &F) {
  for (Attribute::AttrKind Kind :
       {Attribute::SanitizeAddress, Attribute::SanitizeHWAddress,
        Attribute::SanitizeThread})
    F.removeFnAttr(Kind);
  // Without its checks, MSan would take what a gate writes for uninitialised.
  if (!F.hasFnAttribute(Attribute::SanitizeMemory))
    F.addFnAttr(Attribute::DisableSanitizerInstrumentation);
  F.addFnAttr(Attribute::NoSanitizeCoverage);
  F.addFnAttr(Attribute::SkipProfile);
  for (StringRef Hook :
       {"instrument-function-entry-inlined", "instrument-function-exit-inlined",
        "instrument-function-entry", "instrument-function-exit", "fentry-call"})
    F.removeFnAttr(Hook);
}

/// The private copy of each function. Each copy stands for itself, too.
using CopyTable = DenseMap<const Function *, Function *>;

namespace {
class Reach {
public:
  explicit Reach(CopyTable &Copies) : Copies(Copies) {}
  void add(Constant &C) {
    if (!isa<ConstantData, BlockAddress>(C))
      Found.insert(&C);
  }
  void hardenAll();
  void callPrivateCopy(CallBase &Call);

  FunctionSet Hardened;
  bool CallsThroughPointer = false;

private:
  void follow(Function &F);

  SetVector<Constant *> Found;
  size_t Done = 0;
  CopyTable &Copies;
};
} // namespace

void Reach::callPrivateCopy(CallBase &Call) {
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
  Hardened.insert(&F);
  setSelection(F, joinSelections(BehindGateSelection, selectionOf(F)));
  for (Instruction &I : instructions(F)) {
    if (auto *Call = dyn_cast<CallBase>(&I)) {
      CallsThroughPointer |= Call->isIndirectCall();
      callPrivateCopy(*Call);
      destroyBehindGate(*Call);
    }
    for (Value *Operand : I.operand_values())
      if (auto *C = dyn_cast<Constant>(Operand))
        add(*C);
  }
}

void Reach::hardenAll() {
  for (; Done != Found.size(); ++Done) {
    auto *F = dyn_cast<Function>(Found[Done]);
    if (F && !F->isDeclaration())
      follow(*F);
    // A variable's operand is its initialiser.
    for (Value *Operand : Found[Done]->operand_values())
      if (auto *C = dyn_cast<Constant>(Operand))
        add(*C);
  }
}

/// Only the loader calls a constructor that is listed and no more.
static bool mayBeCalledThroughPointer(const Function &F) {
  return F.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true) &&
         !F.getName().starts_with("_GLOBAL__sub_I_");
}

/// Returns the functions that \p Gates reach by name, rather than through any
/// pointer.
static FunctionSet hardenReach(Module &M, ArrayRef<Function *> Gates,
                               CopyTable &Copies) {
  Reach Behind(Copies);
  for (Function *Gate : Gates)
    Behind.add(*Gate);
  Behind.hardenAll();
  FunctionSet Named = Behind.Hardened;
  if (Behind.CallsThroughPointer)
    for (Function &F : M)
      if (mayBeCalledThroughPointer(F))
        Behind.add(F);
  Behind.hardenAll();

  // New copies join the end of the module, and so get their turn.
  Policies Known;
  for (Function &F : M) {
    if (F.isDeclaration() || !Known.of(F).mayRunBehindGate())
      continue;
    keepUninstrumented(F);
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (const Function *Callee = Call->getCalledFunction();
            Callee && !Callee->hasLocalLinkage())
          Behind.callPrivateCopy(*Call);
  }
  return Named;
}

Error hardenBehindGates(Module &M, SmallVector<Function *> Gates) {
  CopyTable Copies;
  for (;;) {
    FunctionSet Named = hardenReach(M, Gates, Copies);
    Policies Known;
    if (none_of(M, [&Known](const Function &F) {
          return Known.of(F).mayRunBehindGate();
        }))
      return Error::success();
    StaticWrites Found = findStaticWrites(M, Named);
    SmallVector<Function *> Destructors = destroyBehindGates(Found);
    if (Destructors.empty())
      return checkFills(Found, Named);
    append_range(Gates, Destructors);
  }
}

} // namespace fenceline
