// SLH's work on the final code: fences the gaps, checks the returns, then asks
// for a plan of masks for each block and applies it.

#include "Analysis/Liveness.h"
#include "Analysis/MaskPlan.h"
#include "Passes/Blocks.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"
#include "Policy/Attributes.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace fenceline {

bool slh::mayReachPlainCode(const MachineInstr &Call) {
  const Function *Callee = certainCallee(Call);
  // Under another selection, it may not look at the stack pointer.
  return !Callee ||
         selectionOf(*Callee) != selectionOf(Call.getMF()->getFunction());
}

SmallVector<MCRegister, 3> slh::frameRegisters(const Context &C) {
  SmallVector<MCRegister, 3> Frame;
  for (MCRegister R : {C.X.Reg.RSP, C.X.Reg.RBP, C.X.Reg.RBX})
    if (C.MF.getRegInfo().isReserved(R))
      Frame.push_back(R);
  return Frame;
}

void slh::maskFramePointers(const Context &C, const Builder &B) {
  for (MCRegister R : frameRegisters(C))
    if (R != C.X.Reg.RSP)
      B.bitwiseOr(R, C.State.SLHState);
}

/// Drops the operands that kept the state register reserved.
static void releaseReservation(const Context &C) {
  MCRegister State = C.State.SLHState;
  for (MachineBasicBlock &Block : C.MF) {
    for (MachineInstr &MI : Block)
      for (unsigned I = MI.getNumOperands(); I-- != 0;)
        if (const MachineOperand &Operand = MI.getOperand(I);
            Operand.isReg() && Operand.isImplicit() && Operand.isUse() &&
            Operand.getReg() == State)
          MI.removeOperand(I);
    if (!Block.isLiveIn(State))
      Block.addLiveIn(State);
  }
}

static void unfold(const Context &C, MachineInstr &Compare,
                   MCRegister Scratch) {
  const Target &X = C.X;
  RegisterKind Width = *comparedWidth(X, Compare);
  Builder B = Builder::before(X, Compare);
  B.loadExtended(Scratch, *addressOf(X, Compare), Width);
  B.bitwiseOr(Scratch, C.State.SLHState);

  unsigned First = *X.traits(Compare.getOpcode()).AddressIndex;
  const TargetInstrInfo &TII = *C.MF.getSubtarget().getInstrInfo();
  Compare.setDesc(TII.get(
      TII.getOpcodeAfterMemoryUnfold(Compare.getOpcode(), true, false)));
  for (unsigned I = First + 4; I != First; --I)
    Compare.removeOperand(I);
  Compare.getOperand(First).ChangeToRegister(X.resize(Scratch, Width), false);
  Compare.dropMemRefs(C.MF);
}

static void apply(const Context &C, MachineBasicBlock &Block,
                  const MaskEdit &Edit) {
  using Action = MaskEdit::Action;
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  MachineInstr *MI = Edit.Position;
  Builder B(X, Block, MI ? MachineBasicBlock::iterator(MI) : Block.end());
  switch (Edit.What) {
  case Action::Fence:
    return B.fence();
  case Action::Mask:
    return slh::maskRegister(C, B, Edit.Reg);
  case Action::Shift:
    return B.shiftRight(Edit.Reg, State);
  case Action::ComputeAddress:
    return B.loadAddress(Edit.Reg, Edit.Where);
  case Action::Redirect:
    return Edit.Where.write(*MI, *X.traits(MI->getOpcode()).AddressIndex);
  case Action::MaskVector:
    return B.maskLanes(Edit.Reg, Edit.Source, State, Edit.Scratch);
  case Action::Unfold:
    return unfold(C, *MI, Edit.Reg);
  case Action::PassState:
    return slh::passState(C, *MI);
  }
}

static void maskBlocks(const Context &C) {
  const SLHPolicy &P = C.P.SLH;
  MaskRules Rules;
  Rules.State = C.State.SLHState;
  Rules.ProtectsRegisters = P.Level == SLHLevel::Strong;
  Rules.PassesStateToCallees = !P.FenceCalls;
  Rules.PassesStateToCaller = !P.FenceCalls && P.TrackCalls;
  Rules.HasShiftWithoutFlags = hasFeature(C.MF, "+bmi2");
  Rules.Volatile = volatileRegisters(C.X, C.MF);
  for (MCRegister R : slh::frameRegisters(C))
    Rules.Frame |= C.X.setOf(R);
  Rules.MayReachPlainCode = slh::mayReachPlainCode;

  for (MachineBasicBlock &Block : C.MF) {
    MaskPlan Plan = planMasks(C.X, Rules, Block);
    // A mask reads its register even if the program never does.
    if (!Plan.empty())
      for (MachineInstr &MI : Block)
        for (MachineOperand &Result : MI.defs())
          Result.setIsDead(false);
    for (const MaskEdit &Edit : Plan)
      apply(C, Block, Edit);
  }
}

void hardenLoads(const Context &C) {
  if (!C.P.SLH.isOn())
    return;
  separateConditionalJumps(C);
  if (C.State.SLHState)
    releaseReservation(C);
  slh::fenceUntracedPaths(C);
  slh::checkReturns(C);
  if (C.State.SLHState) {
    maskBlocks(C);
    slh::receiveState(C);
  }
}

} // namespace fenceline
