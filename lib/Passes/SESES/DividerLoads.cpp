// Reserves a register at each division, and later loads the divisor into it.

#include "Passes/SESES/DividerLoads.h"
#include "Internals/Releases.h"
#include "X86/Builder.h"
#include "X86/Division.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace fenceline {

static bool isWanted(const Context &C) { return C.P.SESES.coversWrongPaths(); }

void reserveDividerRegisters(const Context &C) {
  if (!isWanted(C))
    return;
  const Target &X = C.X;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block)
      if (Divider Unit = X.traits(MI.getOpcode()).Divides;
          Unit == Divider::Integer || Unit == Divider::Vector)
        MachineInstrBuilder(C.MF, MI).addReg(
            Unit == Divider::Integer ? X.Reg.R11 : X.Reg.XMM15,
            RegState::ImplicitDefine | RegState::Dead | RegState::EarlyClobber);
}

/// Puts a load and a division in front of \p MI.
static bool separate(const Context &C, MachineInstr &MI) {
  const Target &X = C.X;
  if (X.traits(MI.getOpcode()).Divides == Divider::X87)
    return splitX87Division(X, MI);
  const TargetInstrInfo &TII = *C.MF.getSubtarget().getInstrInfo();
  unsigned LoadedIndex = 0;
  unsigned Opcode =
      TII.getOpcodeAfterMemoryUnfold(MI.getOpcode(), true, false, &LoadedIndex);
  const MachineOperand *Reserved =
      find_if(MI.operands(), [](const MachineOperand &Operand) {
        return Operand.isReg() && Operand.isImplicit() &&
               Operand.isEarlyClobber();
      });
  if (Reserved == MI.operands_end())
    return false;
  if (!Opcode)
    return splitScalarDivision(X, MI, Reserved->getReg());
  const TargetRegisterClass &Class =
      *classOfOperand(*MI.getMF(), Opcode, LoadedIndex);
  const MCPhysReg *Scratch = find_if(Class, [&](MCRegister R) {
    return X.setOf(R) == X.setOf(Reserved->getReg());
  });
  if (Scratch == Class.end())
    return false;

  // The register is about to become an input.
  MI.removeOperand(Reserved->getOperandNo());
  SmallVector<MachineInstr *> Parts;
  if (!TII.unfoldMemoryOperand(C.MF, MI, *Scratch, true, false, Parts))
    return false;
  for (MachineInstr *Part : Parts) {
    Part->setDebugLoc(MI.getDebugLoc());
    MI.getParent()->insert(MI, Part);
    Part->clearKillInfo();
  }
  return true;
}

void separateDividerLoads(const Context &C) {
  if (!isWanted(C))
    return;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      const OpcodeTraits &Traits = C.X.traits(MI.getOpcode());
      if (Traits.Divides == Divider::None || !Traits.Loads)
        continue;
      if (separate(C, MI))
        MI.eraseFromParent();
      else
        C.error(&MI, "a division or square root reads memory itself, so its "
                     "time may reveal an injected value; load the operand "
                     "through a volatile first");
    }
}

} // namespace fenceline
