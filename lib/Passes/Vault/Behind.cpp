// What code needs beyond its hardening if it may run behind a gate: frames that
// stay on the vault's stack, stand-ins for the C library, and the run-time.

#include "Passes/Common/Callees.h"
#include "Passes/Common/Helpers.h"
#include "Passes/Passes.h"
#include "Passes/Vault/StandIns.h"
#include "Passes/Vault/Statics.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace fenceline {

static FunctionCallee declareRuntime(Module &M, StringRef Name,
                                     FunctionType *Type) {
  FunctionCallee Callee =
      M.getOrInsertFunction((VaultPrefix + Name).str(), Type);
  cast<Function>(Callee.getCallee())
      ->setVisibility(GlobalValue::HiddenVisibility);
  return Callee;
}

/// The run-time has a part of sscanf(). Any other call of it stays an import.
static bool isSimpleScan(const CallBase &Call, StringRef Callee) {
  StringRef Format;
  return is_contained({"sscanf", "__isoc99_sscanf", "__isoc23_sscanf"},
                      Callee) &&
         Call.arg_size() >= 2 &&
         getConstantStringInfo(Call.getArgOperand(1), Format) &&
         Regex(R"(^([^%]|%%|%\*?[0-9]*((hh?|ll?|[jzt])?[douxXn]|[sc]|)"
               R"(\[(\^.|[^^])[^]]*\]))*$)")
             .match(Format);
}

/// A weak function keeps its address, which may be tested, but is not called.
static void callStandIn(CallBase &Call) {
  auto *Real = dyn_cast<Function>(Call.getCalledOperand());
  if (!Real || !Real->isDeclarationForLinker())
    return;
  if (hasStandIn(Real->getName()))
    Call.setCalledOperand(&declareStandIn(*Real));
  else if (isSimpleScan(Call, Real->getName()))
    Call.setCalledFunction(
        declareRuntime(*Call.getModule(), "scan", Call.getFunctionType()));
}

/// UBSan's handlers are plain code, and print the values at hand.
static void reportInPlaceOf(CallInst &Handler) {
  Module &M = *Handler.getModule();
  IRBuilder<> B(&Handler);
  // The handler for a miss in the cache of types only looks a type up, and is
  // called though nothing is wrong.
  if (!Handler.getCalledOperand()->getName().contains("type_cache_miss"))
    B.CreateCall(declareRuntime(M, "report_check",
                                FunctionType::get(B.getVoidTy(), false)));
  if (Handler.doesNotReturn())
    B.CreateIntrinsic(Intrinsic::trap, {});
  Handler.eraseFromParent();
}

/// A comparison of a constant length. The code generator turns it into a few
/// loads, which is better than a stand-in.
static bool isShortComparison(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && is_contained({"memcmp", "bcmp"}, Callee->getName()) &&
         Call.arg_size() == 3 && isa<ConstantInt>(Call.getArgOperand(2));
}

/// Libraries call pthread_once() before each look at the CPU's features, and
/// the run-time is slow with fences. glibc and musl mark a routine that has run
/// alike.
static void skipIfDone(CallInst &Once) {
  constexpr int Done = 2;
  IRBuilder<> B(&Once);
  LoadInst *State = B.CreateLoad(B.getInt32Ty(), Once.getArgOperand(0));
  State->setAtomic(AtomicOrdering::Acquire);
  BasicBlock *Before = Once.getParent();
  Instruction *NotYet = SplitBlockAndInsertIfThen(
      B.CreateICmpNE(State, B.getInt32(Done)), &Once, false);
  B.SetInsertPoint(&Once);
  PHINode *Result = B.CreatePHI(Once.getType(), 2);
  Once.replaceAllUsesWith(Result);
  Once.moveBefore(NotYet->getIterator());
  Result->addIncoming(Constant::getNullValue(Once.getType()), Before);
  Result->addIncoming(&Once, Once.getParent());
}

static bool callsOnce(const CallInst &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && Callee->getName() == "pthread_once" && hasStandIn(*Callee) &&
         Call.arg_size() == 2 && Call.getType()->isIntegerTy() &&
         Call.getArgOperand(0)->getType()->isPointerTy() &&
         !Call.isMustTailCall();
}

static void fitForVault(Function &F) {
  // An exception or the end of a thread must reach the gate.
  F.setUWTableKind(UWTableKind::Async);
  // A large frame must not step over the guard page.
  if (!F.hasFnAttribute("probe-stack"))
    F.addFnAttr("probe-stack", "inline-asm");
  // SafeStack would put its arrays outside.
  F.removeFnAttr(Attribute::SafeStack);
  for (Instruction *I : to_vector(make_pointer_range(instructions(F)))) {
    if (auto *Once = dyn_cast<CallInst>(I); Once && callsOnce(*Once))
      skipIfDone(*Once);
    auto *Call = dyn_cast<CallBase>(I);
    if (isa_and_nonnull<CallInst>(Call) &&
        Call->getCalledOperand()->getName().starts_with("__ubsan_handle_"))
      reportInPlaceOf(*cast<CallInst>(Call));
    else if (Call && !isShortComparison(*Call))
      callStandIn(*Call);
  }
}

/// A pointer may be handed to a gate, of this file or another.
static void pointToStandIns(Module &M) {
  auto TakesAddress = [](Use &U) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    return !isa<GlobalAlias, GlobalIFunc>(U.getUser()) &&
           !(Call && Call->isCallee(&U));
  };
  for (Function &Real : M) {
    Real.removeDeadConstantUsers();
    if (hasStandIn(Real) && any_of(Real.uses(), TakesAddress))
      Real.replaceUsesWithIf(&declareStandIn(Real), TakesAddress);
  }
}

static bool needsRuntime(const Function &F) {
  return F.getName().starts_with(VaultPrefix) && !F.hasExternalWeakLinkage();
}

/// The machine stages emit the run-time, and see only functions that have a
/// selection.
static void claimRuntime(Module &M) {
  if (none_of(M, needsRuntime) || any_of(M, [](const Function &F) {
        return !F.isDeclarationForLinker() && turnsOn(selectionOf(F), "vault");
      }))
    return;
  auto Found =
      find_if(M, [](const Function &F) { return !F.isDeclarationForLinker(); });
  Function *Host = Found == M.end() ? nullptr : &*Found;
  if (!Host) {
    IRBuilder<> B(M.getContext());
    Host = Function::createWithDefaultAttr(
        FunctionType::get(B.getVoidTy(), false), GlobalValue::PrivateLinkage, 0,
        "vault_host", &M);
    B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Host));
    B.CreateUnreachable();
  }
  setSelection(*Host, joinSelections("vault", selectionOf(*Host)));
}

void prepareFileForVault(Module &M) {
  if (!turnsOn(selectionOfFiles(M), "vault"))
    return;
  // The run-time is emitted into this file, where a static function with the
  // name of a library's would hide that from the stand-ins.
  for (GlobalValue &Own : M.global_values())
    if (Own.hasLocalLinkage() && hasStandIn(Own.getName()))
      Own.setName(Own.getName() + ".local");
  padVaultData(M);
  pointToStandIns(M);
  Policies Known;
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && !Known.of(F).mayRunBehindGate())
      freeOnEitherSide(F);
  claimRuntime(M);
}

void prepareForVault(Module &M) {
  if (!turnsOn(selectionOfFiles(M), "vault"))
    return;
  Policies Known;
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && Known.of(F).mayRunBehindGate())
      fitForVault(F);
}

static StringRef nameIn(const MachineOperand &Operand) {
  if (Operand.isSymbol())
    return Operand.getSymbolName();
  // Unoptimised code names its helpers in this way.
  if (Operand.isMCSymbol())
    return Operand.getMCSymbol()->getName();
  return Operand.isGlobal() && Operand.getGlobal()->isDeclarationForLinker()
             ? Operand.getGlobal()->getName()
             : "";
}

/// The code generator adds calls of its own, such as of memcpy().
static void useLateStandIns(const Context &C) {
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block)
      for (MachineOperand &Operand : MI.operands())
        if (StringRef Name = nameIn(Operand);
            (Operand.isSymbol() || MI.isCall()) && !MI.isInlineAsm() &&
            hasStandIn(Name)) {
          requireVaultSymbol(C, standInFor(Name));
          redirectHelper(C, MI, Operand, standInFor(Name));
          break;
        }
}

void linkVault(const Context &C) {
  if (!C.P.Vault.IsOn)
    return;
  if (C.P.mayRunBehindGate())
    useLateStandIns(C);
  Module &M = *C.MF.getFunction().getParent();
  if (!C.Runtime.isFirst(VaultPrefix))
    return;
  SmallVector<StringRef> Used;
  for (const Function &F : M)
    if (needsRuntime(F))
      Used.push_back(F.getName());
  for (StringRef Symbol : Used)
    requireVaultSymbol(C, Symbol);
}

} // namespace fenceline
