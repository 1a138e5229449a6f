// Fences what the state does not cover. At the lfence level, and in a function
// that cannot spare a register, that is every edge. Otherwise it is landing
// pads, the far side of inline assembly that may branch, and any branch that
// LLVM made or changed after the edges were traced.

#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/Remarks.h"
#include "Passes/SLH/SLH.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace fenceline {

void slh::fenceAndReset(const Context &C, const Builder &B, RegisterSet Live) {
  MachineInstr &Fence = *B.emit(C.X.Op.LFENCE);
  if (wantsRemarks(C))
    explainProtection(C, "Fence", "fence", *Fence.getParent(), &Fence, {});
  if (C.State.SLHState && Live.contains(RegisterSet::flags()))
    B.setTo(C.State.SLHState, 0);
  else if (C.State.SLHState)
    B.clear(C.State.SLHState);
}

bool slh::isFenceAndReset(const Context &C, const MachineInstr &First) {
  auto End = First.getParent()->instr_end();
  auto Next = next_nodbg(First.getIterator(), End);
  return First.getOpcode() == C.X.Op.LFENCE && Next != End &&
         Next->getOpcode() == C.X.Op.XOR32rr &&
         (effectsOf(C.X, *Next).Writes & C.X.setOf(C.State.SLHState));
}

static bool endsInPrediction(const Target &X, const MachineBasicBlock &Block) {
  return any_of(Block.terminators(), [&X](const MachineInstr &MI) {
    Transfer Kind = transferOf(X, MI);
    return Kind == Transfer::ConditionalJump ||
           Kind == Transfer::IndirectJump || Kind == Transfer::Hidden;
  });
}

/// Unoptimised functions count too. Their callers may have been dropped, and
/// the audit must then assume that a pointer leads to them.
static bool mayBeCalledIndirectly(const MachineFunction &MF) {
  const Function &F = MF.getFunction();
  // In the large code model, every call goes through a register.
  if (MF.getTarget().getCodeModel() == CodeModel::Large)
    return true;
  if (!F.hasLocalLinkage())
    return !slh::takesStateInRegister(F);
  return F.hasAddressTaken() || F.hasOptNone() || F.use_empty();
}

static bool needsFence(const Context &C, const MachineBasicBlock &Block) {
  // The unwinder and __builtin_longjmp arrive with no state.
  if (Block.isEHPad() || Block.isMachineBlockAddressTaken())
    return true;
  if (Block.isEntryBlock())
    return !C.State.SLHState || C.P.SLH.FenceCalls ||
           // A call predicted to the wrong function brings a clean state.
           (C.P.SLH.Level == SLHLevel::Strong && mayBeCalledIndirectly(C.MF));
  return any_of(Block.predecessors(), [&](const MachineBasicBlock *From) {
    return endsInPrediction(C.X, *From) && !slh::isTraced(C, *From, Block);
  });
}

static bool isTopOfStack(const Target &X, const std::optional<Address> &A) {
  return A && A->Base == X.Reg.RSP && !A->Index && A->Displacement.isImm() &&
         A->Displacement.getImm() == 0;
}

static bool readsTopOfStack(const Context &C, const MachineInstr &MI) {
  const Target &X = C.X;
  if (MI.getOpcode() == X.Op.MOV64rr)
    return MI.getOperand(1).getReg() == X.Reg.RSP &&
           !MI.getFlag(MachineInstr::FrameSetup) &&
           !is_contained({X.Reg.R10, X.Reg.R11},
                         MI.getOperand(0).getReg().asMCReg());
  return X.traits(MI.getOpcode()).Loads && isTopOfStack(X, addressOf(X, MI));
}

void slh::fenceUnreadStores(const Context &C) {
  const Target &X = C.X;
  SmallVector<MachineInstr *> Stores;
  for (MachineBasicBlock &Block : C.MF) {
    // A call that does take arguments on the stack has its fence already.
    bool IsFenced = false;
    for (MachineInstr &MI : reverse(Block)) {
      if (readsTopOfStack(C, MI))
        return;
      IsFenced = MI.getOpcode() == X.Op.LFENCE || (IsFenced && !MI.isCall());
      if (!IsFenced && isTopOfStack(X, addressOf(X, MI)))
        Stores.push_back(&MI);
    }
  }
  if (C.MF.getFrameInfo().hasCalls())
    for (MachineInstr *Store : Stores)
      Builder::after(X, *Store).fence();
}

/// As after `asm("ud2"); __builtin_unreachable();`. A fence there would be dead
/// code, which tools such as objtool take for a fault.
static bool leadsOnlyToTrap(const Target &X, const MachineInstr &MI) {
  auto Next = find_if_not(
      make_range(std::next(MI.getIterator()), MI.getParent()->instr_end()),
      emitsNoCode);
  return Next != MI.getParent()->instr_end() && Next->getOpcode() == X.Op.INT3;
}

void slh::fenceUntracedPaths(const Context &C,
                             const StatementModels &Statements) {
  const Target &X = C.X;
  SetVector<MachineBasicBlock *> Fenced;
  for (MachineBasicBlock &Block : C.MF) {
    if (needsFence(C, Block))
      Fenced.insert(&Block);
    for (const MachineInstr &MI : Block)
      if (MI.getOpcode() == TargetOpcode::INLINEASM_BR &&
          !Statements.contains(&MI))
        Fenced.insert_range(make_filter_range(
            Block.successors(),
            std::mem_fn(&MachineBasicBlock::isInlineAsmBrIndirectTarget)));
  }
  for (MachineBasicBlock *Block : Fenced)
    fenceAndReset(C, Builder::atStart(X, *Block), liveIn(X, *Block));

  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : make_range(firstInsertionPoint(X, Block),
                                       Block.getFirstTerminator())) {
      Transfer Kind = transferOf(X, MI);
      // The linker may remove a TLS call, so its return cannot be checked.
      if ((Kind == Transfer::Hidden || Kind == Transfer::TLSCall) &&
          !Statements.contains(&MI) && !C.isNaked() && !leadsOnlyToTrap(X, MI))
        fenceAndReset(C, Builder::after(X, MI), RegisterSet::flags());
    }
}

} // namespace fenceline
