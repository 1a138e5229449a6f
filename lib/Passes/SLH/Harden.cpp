// SLH's work on the final code: fences the gaps, checks the returns, and masks.

#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"

using namespace llvm;

namespace fenceline {

void slh::maskFramePointers(const Context &C, const Builder &B) {
  for (unsigned R : frameRegisters(C.X, C.MF) - C.X.setOf(C.X.Reg.RSP))
    B.bitwiseOr(C.X.generalRegister(R), C.State.SLHState);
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

void hardenLoads(const Context &C) {
  if (!C.P.SLH.isOn())
    return;
  separateConditionalJumps(C);
  if (C.State.SLHState)
    releaseReservation(C);
  slh::fenceUntracedPaths(C);
  slh::checkReturns(C);
  slh::handOverState(C);
  if (C.State.SLHState) {
    slh::applyMasks(C);
    slh::receiveState(C);
  }
}

} // namespace fenceline
