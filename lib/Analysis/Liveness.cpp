// Liveness within a block, found backwards from the live-in lists of its
// successors.

#include "Analysis/Liveness.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace llvm;

namespace fenceline {

/// Writes to 8 and 16 bits keep the rest, and SSE keeps the upper lanes, which
/// live on as %ymm only if an instruction that reads them says so.
static bool isPartial(RegisterKind Kind) {
  return Kind == RegisterKind::Byte || Kind == RegisterKind::HighByte ||
         Kind == RegisterKind::Word;
}

RegisterEffects effectsOf(const Target &X, const MachineInstr &MI) {
  RegisterEffects Effects;
  // vzeroupper claims to define every vector, but their low halves live on.
  if (MI.isDebugInstr() || MI.getOpcode() == X.Op.VZEROUPPER)
    return Effects;
  for (const MachineOperand &Operand : MI.operands()) {
    if (Operand.isRegMask()) {
      for (MCRegister R : X.trackedRegisters())
        if (R != X.Reg.RSP && Operand.clobbersPhysReg(R))
          Effects.Replaces |= X.setOf(R);
    } else if (Operand.isReg() && Operand.getReg().isPhysical()) {
      MCRegister R = Operand.getReg().asMCReg();
      if (Operand.isUse() && !Operand.isUndef())
        Effects.Reads |= X.setOf(R);
      if (Operand.isDef())
        (isPartial(X.kindOf(R)) ? Effects.Writes : Effects.Replaces) |=
            X.setOf(R);
    }
  }
  Effects.Writes |= Effects.Replaces;
  // `asm goto` leaves from the middle of its block.
  if (MI.getOpcode() == TargetOpcode::INLINEASM_BR)
    for (const MachineBasicBlock *To : MI.getParent()->successors())
      if (To->isInlineAsmBrIndirectTarget())
        Effects.Reads |= liveIn(X, *To) - Effects.Replaces;
  return Effects;
}

RegisterSet liveIn(const Target &X, const MachineBasicBlock &Block) {
  RegisterSet Live;
  for (const MachineBasicBlock::RegisterMaskPair &Entry : Block.liveins())
    Live |= X.setOf(Entry.PhysReg);
  return Live;
}

RegisterSet liveOut(const Target &X, const MachineBasicBlock &Block) {
  RegisterSet Live;
  for (const MachineBasicBlock *Successor : Block.successors())
    Live |= liveIn(X, *Successor);
  return Live;
}

RegisterSet liveBefore(const Target &X, const MachineInstr &MI) {
  RegisterSet Live = liveOut(X, *MI.getParent());
  for (const MachineInstr &Later : reverse(MI.getParent()->instrs())) {
    Live = effectsOf(X, Later).liveBefore(Live);
    if (&Later == &MI)
      break;
  }
  return Live;
}

RegisterSet volatileRegisters(const Target &X, const MachineFunction &MF) {
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  RegisterSet Volatile;
  for (MCRegister R : X.trackedRegisters())
    if (!MRI.isReserved(R))
      Volatile |= X.setOf(R);
  for (const MCPhysReg *Saved = MRI.getCalleeSavedRegs(); *Saved; ++Saved)
    Volatile -= X.setOf(*Saved);
  return Volatile;
}

RegisterSet frameRegisters(const Target &X, const MachineFunction &MF) {
  RegisterSet Frame;
  for (MCRegister R : {X.Reg.RSP, X.Reg.RBP, X.Reg.RBX})
    if (MF.getRegInfo().isReserved(R))
      Frame |= X.setOf(R);
  return Frame;
}

RegisterSet integerArguments(const Target &X) {
  RegisterSet Set;
  for (MCRegister R :
       {X.Reg.RDI, X.Reg.RSI, X.Reg.RDX, X.Reg.RCX, X.Reg.R8, X.Reg.R9})
    Set |= X.setOf(R);
  return Set;
}

bool leavesRegisterFree(const Target &X, const MachineInstr &MI) {
  const MachineRegisterInfo &MRI = MI.getMF()->getRegInfo();
  // An output may share a register with an input, unless it is written early.
  SmallDenseSet<Register, 16> AtStart, AtEnd;
  for (const MachineOperand &Operand : MI.operands()) {
    Register R = Operand.isReg() ? Operand.getReg() : Register();
    if (!X.isGeneral(R.isVirtual() ? MRI.getRegClass(R)->getRegister(0)
                                   : R.asMCReg()) ||
        (R.isPhysical() && MRI.isReserved(R)))
      continue;
    if (R.isPhysical())
      R = X.resize(R, RegisterKind::Quadword);
    if (Operand.isUse() || Operand.isEarlyClobber())
      AtStart.insert(R);
    if (Operand.isDef())
      AtEnd.insert(R);
  }
  size_t Available = count_if(X.trackedRegisters(), [&](MCRegister R) {
    return X.isGeneral(R) && !MRI.isReserved(R);
  });
  return std::max(AtStart.size(), AtEnd.size()) < Available;
}

MCRegister pickScratch(const Target &X, RegisterSet Free) {
  for (MCRegister R : {X.Reg.RAX, X.Reg.RCX, X.Reg.RDX, X.Reg.RSI, X.Reg.RDI,
                       X.Reg.R8, X.Reg.R9, X.Reg.R11})
    if (Free.contains(X.setOf(R)))
      return R;
  return {};
}

} // namespace fenceline
