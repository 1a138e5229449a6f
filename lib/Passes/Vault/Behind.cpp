// What code needs beyond its hardening if it may run behind a gate: frames that
// stay on the vault's stack, stand-ins for the C library, and the run-time.

#include "Passes/Common/Callees.h"
#include "Passes/Common/Helpers.h"
#include "Passes/Indirect/Thunks.h"
#include "Passes/Passes.h"
#include "Passes/Vault/Gates.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "Runtime/Embedded.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace fenceline {

static constexpr StringLiteral Strings = "vault_strings.s";
/// Each is emitted only if one of its functions is used.
static constexpr StringLiteral Parts[] = {
    Strings, "vault_libc.s", "vault_destructors.s", "vault_heap.s"};
/// These call each other, and the others may call them.
static constexpr StringLiteral Core[] = {"vault_gate.s", "vault_passage.s",
                                         "vault_pages.s", "vault_threads.s"};

static bool defines(StringRef File, StringRef Symbol) {
  return runtimeSource(File).contains(("\n" + Symbol + ":").str());
}

/// By the names that they stand in for.
static const StringSet<> &allStandIns() {
  static const StringSet<> Names = [] {
    StringSet<> Found;
    for (StringRef File : Parts)
      for (StringRef Line : split(runtimeSource(File), '\n'))
        if (Line.consume_front(VaultPrefix) && Line.consume_front("libc_") &&
            Line.consume_back(":"))
          Found.insert(Line);
    return Found;
  }();
  return Names;
}

static std::string standInFor(StringRef Name) {
  return (VaultPrefix + "libc_" + Name).str();
}

static void callStandIn(CallBase &Call) {
  const Function *Real = Call.getCalledFunction();
  if (!Real || !Real->isDeclarationForLinker() ||
      Real->hasExternalWeakLinkage() ||
      !allStandIns().contains(Real->getName()))
    return;
  auto *StandIn =
      cast<Function>(Call.getModule()
                         ->getOrInsertFunction(standInFor(Real->getName()),
                                               Real->getFunctionType())
                         .getCallee());
  StandIn->setVisibility(GlobalValue::HiddenVisibility);
  if (Real->doesNotReturn())
    StandIn->setDoesNotReturn();
  Call.setCalledOperand(StandIn);
}

/// The code generator makes a few loads of these, which is better still.
static bool isShortComparison(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && is_contained({"memcmp", "bcmp"}, Callee->getName()) &&
         Call.arg_size() == 3 && isa<ConstantInt>(Call.getArgOperand(2));
}

static void fitForVault(Function &F) {
  // An exception or the end of a thread must reach the gate.
  F.setUWTableKind(UWTableKind::Async);
  // A large frame must not step over the guard page.
  if (!F.hasFnAttribute("probe-stack"))
    F.addFnAttr("probe-stack", "inline-asm");
  // SafeStack would put its arrays outside.
  F.removeFnAttr(Attribute::SafeStack);
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && !isShortComparison(*Call))
      callStandIn(*Call);
}

static bool namesRuntime(const Value *V) {
  return isa<Function>(V) && V->getName().starts_with(VaultPrefix);
}

/// The machine stages emit the run-time, and see only functions that have a
/// selection.
void claimVaultRuntime(Module &M) {
  if (!turnsOn(selectionOfFiles(M), "vault") ||
      none_of(make_pointer_range(M), namesRuntime) ||
      any_of(M, [](const Function &F) {
        return !F.isDeclarationForLinker() && turnsOn(selectionOf(F), "vault");
      }))
    return;
  auto Host =
      find_if(M, [](const Function &F) { return !F.isDeclarationForLinker(); });
  if (Host != M.end())
    setSelection(*Host, joinSelections("vault", selectionOf(*Host)));
}

void prepareForVault(Module &M) {
  if (!turnsOn(selectionOfFiles(M), "vault"))
    return;
  // The run-time joins this file, and has to find the real ones.
  for (GlobalValue &Own : M.global_values())
    if (Own.hasLocalLinkage() && allStandIns().contains(Own.getName()))
      Own.setName(Own.getName() + ".local");
  Policies Known;
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && Known.of(F).mayRunBehindGate())
      fitForVault(F);
}

static void requireDefinition(const Context &C, StringRef Symbol) {
  if (defines(Strings, Symbol))
    return requireCompiled(C, Strings);
  for (StringRef File : Core)
    requireCompiled(C, File);
  for (StringRef File : Parts)
    if (defines(File, Symbol))
      requireCompiled(C, File);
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
            allStandIns().contains(Name)) {
          requireDefinition(C, standInFor(Name));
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
    if (namesRuntime(&F))
      Used.push_back(F.getName());
  for (StringRef Symbol : Used)
    requireDefinition(C, Symbol);
}

} // namespace fenceline
