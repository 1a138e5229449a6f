// Loads or copies the target of each indirect branch into its register.

#include "Passes/Common/BranchTargets.h"
#include "Analysis/Liveness.h"
#include "X86/Builder.h"

using namespace llvm;

namespace fenceline {

static bool wantsTargetsInRegisters(const Policy &P) {
  return P.SLH.masks() || P.SESES.isOn() || P.Indirect.isOn();
}

static unsigned registerForm(const Target &X, const MachineInstr &Branch,
                             MCRegister R) {
  bool NoTrack = isNoTrack(X, Branch);
  switch (transferOf(X, Branch)) {
  case Transfer::IndirectJump:
    return NoTrack ? X.Op.JMP64r_NT : X.Op.JMP64r;
  case Transfer::IndirectCall:
    return NoTrack ? X.Op.CALL64r_NT : X.Op.CALL64r;
  default:
    // LLVM's tail call cannot name %r10. A jump is the same instruction.
    return R == X.Reg.R11 ? X.Op.TAILJMPr64 : X.Op.JMP64r;
  }
}

static void branchThrough(const Target &X, MachineInstr &Branch, MCRegister R) {
  Builder B = Builder::before(X, Branch);
  MachineInstrBuilder Move = B.emit(
      X.traits(Branch.getOpcode()).AddressIndex   ? X.Op.MOV64rm
      : Branch.getOperand(0).getReg().isVirtual() ? unsigned(TargetOpcode::COPY)
                                                  : X.Op.MOV64rr,
      R);
  for (unsigned I = 0; I != Branch.getDesc().getNumOperands(); ++I)
    Move.add(Branch.getOperand(I));
  // The target's register may also hold an argument, so the move does not end
  // its life.
  Move.cloneMemRefs(Branch)->clearKillInfo();
  retarget(Branch, registerForm(X, Branch, R),
           MachineOperand::CreateReg(R, false));
}

RegisterSet argumentsOf(const Target &X, const MachineInstr &Call) {
  RegisterSet Arguments;
  for (const MachineOperand &Operand : Call.implicit_operands())
    if (Operand.isReg() && Operand.isUse() && Operand.getReg().isPhysical())
      Arguments |= X.setOf(Operand.getReg());
  return Arguments;
}

void reserveBranchRegisters(const Context &C) {
  if (!wantsTargetsInRegisters(C.P))
    return;
  const Target &X = C.X;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block) {
      Transfer Kind = transferOf(X, MI);
      if (Kind == Transfer::IndirectJump) {
        branchThrough(X, MI, X.Reg.R11);
      } else if (Kind == Transfer::Call || Kind == Transfer::IndirectCall) {
        // A few conventions promise to keep %r11. Our sequences do not.
        if (!effectsOf(X, MI).Replaces.contains(X.setOf(X.Reg.R11)))
          MI.addOperand(MachineOperand::CreateReg(
              X.Reg.R11, /*isDef=*/true, /*isImp=*/true, /*isKill=*/false,
              /*isDead=*/true));
      }
    }
}

/// %r11, or %r10 in the conventions that pass an argument in %r11.
static MCRegister chooseRegister(const Context &C, const MachineInstr &Branch) {
  const Target &X = C.X;
  RegisterSet Free;
  if (transferOf(X, Branch) == Transfer::IndirectCall)
    Free = effectsOf(X, Branch).Replaces;
  else
    Free = volatileRegisters(X, C.MF) - liveOut(X, *Branch.getParent());
  Free -= argumentsOf(X, Branch);
  for (MCRegister R : {X.Reg.R11, X.Reg.R10})
    if (Free.contains(X.setOf(R)))
      return R;
  return {};
}

void moveTargetsToRegisters(const Context &C) {
  if (!wantsTargetsInRegisters(C.P))
    return;
  const Target &X = C.X;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block) {
      if (!isIndirect(transferOf(X, MI)))
        continue;
      std::optional<Address> Slot = addressOf(X, MI);
      if (!Slot && MI.getOperand(0).getReg() == X.Reg.R11)
        continue;
      // A call through the GOT needs no mask. Left as it is, the linker may
      // make it direct.
      if (Slot && isGOTEntry(C.MF, *Slot) && !C.P.SESES.isOn() &&
          !C.P.Indirect.isOn())
        continue;
      if (MCRegister R = chooseRegister(C, MI))
        branchThrough(X, MI, R);
      else
        C.error(&MI, "an indirect branch needs %r10 or %r11, and its calling "
                     "convention uses both; pass fewer arguments in registers");
    }
}

} // namespace fenceline
