// Speculative execution side effect suppression.
//
// Guarantee: nothing that an attacker can observe runs on speculative data or
// down a wrong path. An lfence precedes each load, store, call and group of
// branches, and each variable-time instruction that follows a load or a branch.
// Assumes that lfence holds back later instructions until earlier ones finish.
// Inline assembly is fenced in front; lib/Asm does the inside.
//
//     movq  8(%rdi), %rax          lfence
//     callq *(%rax)                movq  8(%rdi), %rax
//     retq                         lfence
//                                  movq  (%rax), %r11
//                                  lfence
//                                  callq *%r11
//                                  lfence
//                                  shlq  $0, (%rsp)
//                                  lfence
//                                  retq
//
// The shift writes the return address back, so that the load inside `ret` is
// served from that store and cannot be injected into.
//
// The control-flow level keeps only the last fence of each indirect branch and
// return. The paper's experiments never remove those, and the minimal level
// starts from them.

#include "Passes/Passes.h"
#include "Passes/SESES/Minimal.h"
#include "X86/Builder.h"

using namespace llvm;

namespace fenceline {

namespace {
struct AccessCounts {
  unsigned Loads = 0;
  unsigned Stores = 0;
};
} // namespace

static bool hasFenceBefore(const Target &X, const MachineInstr &MI) {
  for (const MachineInstr *Earlier = MI.getPrevNode(); Earlier;
       Earlier = Earlier->getPrevNode())
    if (!emitsNoCode(*Earlier))
      return Earlier->getOpcode() == X.Op.LFENCE;
  return false;
}

static void ensureFenceBefore(const Target &X, MachineInstr &MI) {
  MachineInstr &Place =
      MI.isTerminator() ? *MI.getParent()->getFirstTerminator() : MI;
  if (!hasFenceBefore(X, Place))
    Builder::before(X, Place).fence();
}

static AccessCounts countAccesses(const Target &X,
                                  const MachineBasicBlock &Block) {
  AccessCounts Counts;
  for (const MachineInstr &MI : Block)
    if (!emitsNoCode(MI)) {
      Counts.Loads += X.traits(MI.getOpcode()).Loads;
      Counts.Stores += X.traits(MI.getOpcode()).Stores;
    }
  return Counts;
}

static bool isExempt(const Context &C, const MachineBasicBlock &Block) {
  const SESESPolicy &P = C.P.SESES;
  if (!P.SkipBlocksWithoutLoads && !P.SkipBlocksWithOneLoad)
    return false;
  AccessCounts Counts = countAccesses(C.X, Block);
  return (P.SkipBlocksWithoutLoads && Counts.Loads == 0) ||
         (P.SkipBlocksWithOneLoad && Counts.Loads == 1 && Counts.Stores == 0);
}

/// \p MaySpeculate is false while no load or branch follows the last fence.
static bool needsFence(const Context &C, const MachineInstr &MI,
                       bool MaySpeculate) {
  const SESESPolicy &P = C.P.SESES;
  InstructionView View = viewOf(C.X, MI);
  switch (View.Kind) {
  case Transfer::None:
    break;
  case Transfer::Jump:
    return !P.OmitBranchFences && !P.OnlyNonConstantBranches;
  case Transfer::ConditionalJump:
    return !P.OmitBranchFences;
  case Transfer::Return:
    return false;
  default:
    return true;
  }
  if (View.Traits.Stores)
    return true;
  if (View.Traits.Loads)
    return P.FenceDataInvariant || View.hasVariableTime();
  return View.isObservable() && MaySpeculate;
}

static void fenceBlock(const Context &C, MachineBasicBlock &Block) {
  const Target &X = C.X;
  bool MaySpeculate = true;
  for (MachineInstr &MI :
       make_range(firstInsertionPoint(X, Block), Block.end())) {
    if (emitsNoCode(MI))
      continue;
    bool Fenced = needsFence(C, MI, MaySpeculate);
    if (Fenced) {
      ensureFenceBefore(X, MI);
      if (C.P.SESES.OnlyFirstFence)
        return;
    }
    if (Fenced || MI.getOpcode() == X.Op.LFENCE)
      MaySpeculate = false;
    MaySpeculate |=
        X.traits(MI.getOpcode()).Loads || transferOf(X, MI) != Transfer::None;
  }
}

/// Thunks have replaced some indirect branches by now. They still take their
/// target from a register that an injected load may have set.
static bool entersThunk(const MachineInstr &MI) {
  return (MI.isCall() || MI.isBranch()) && MI.getNumOperands() != 0 &&
         MI.getOperand(0).isSymbol() &&
         StringRef(MI.getOperand(0).getSymbolName())
             .starts_with("__fenceline_");
}

static void rewriteReturnAddress(const Target &X, MachineInstr &Return) {
  addAddress(Builder::before(X, Return).emit(X.Op.SHL64mi), {X.Reg.RSP})
      .addImm(0);
}

void suppressSideEffects(const Context &C) {
  if (!C.P.SESES.isOn())
    return;
  const Target &X = C.X;
  for (MachineBasicBlock &Block : C.MF) {
    // Judged before our own store is there to be counted.
    bool FencesAll = C.P.SESES.Level == SESESLevel::Full && !isExempt(C, Block);
    if (!Block.empty() && transferOf(X, Block.back()) == Transfer::Return)
      rewriteReturnAddress(X, Block.back());
    if (FencesAll)
      fenceBlock(C, Block);
    for (MachineInstr &MI : Block) {
      Transfer Kind = transferOf(X, MI);
      if (Kind == Transfer::Return || Kind == Transfer::TLSCall ||
          isIndirect(Kind) || entersThunk(MI))
        ensureFenceBefore(X, MI);
    }
  }
  if (C.P.SESES.followsValues())
    fenceFlows(C);
}

} // namespace fenceline
