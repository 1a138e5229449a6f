// Reads the flow of an instruction from its operands, and corrects LLVM where
// the processor reads or keeps more than those say.

#include "Analysis/ValueFlow.h"
#include "Analysis/BlockEstimates.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace llvm;

namespace fenceline {

static RegisterSet holderOf(const Target &X, const MachineInstr &MI,
                            MCRegister R) {
  if (RegisterSet Set = X.setOf(R))
    return Set;
  // Segments, %rip and the control words are reserved, and hold no data.
  bool HoldsData = R && (!MI.getMF()->getRegInfo().isReserved(R) ||
                         X.traits(MI.getOpcode()).IsX87);
  return HoldsData ? RegisterSet::untracked() : RegisterSet();
}

/// Scalar arithmetic may keep a vector's other lanes, and vzeroupper, whose
/// results are implicit, keeps the lower ones.
static void addResult(const Target &X, const MachineInstr &MI, MCRegister R,
                      bool IsExplicit, Flow &F) {
  F.Results |= holderOf(X, MI, R);
  if (X.isVector(R)
          ? IsExplicit && X.traits(MI.getOpcode()).Time == Timing::Invariant
          : X.kindOf(R) >= RegisterKind::Doubleword || R == X.Reg.EFLAGS)
    F.Replaced |= X.setOf(R);
}

Flow flowOf(const Target &X, const MachineInstr &MI) {
  const OpcodeTraits &Traits = X.traits(MI.getOpcode());
  Flow F;
  for (auto [I, Operand] : enumerate(MI.explicit_operands())) {
    if (!Operand.isReg())
      continue;
    if (Operand.isDef())
      addResult(X, MI, Operand.getReg(), true, F);
    else if (Traits.AddressIndex && I - *Traits.AddressIndex < 5)
      F.Address |= holderOf(X, MI, Operand.getReg());
    else
      F.Inputs |= holderOf(X, MI, Operand.getReg());
  }
  // A push of memory has an address operand, and uses the stack pointer too.
  RegisterSet Stack = X.setOf(X.Reg.RSP);
  for (MCRegister R : MI.getDesc().implicit_uses())
    (Traits.Memory == Access::Stack || X.setOf(R) == Stack ? F.Address
                                                           : F.Inputs) |=
        holderOf(X, MI, R);
  for (MCRegister R : MI.getDesc().implicit_defs())
    addResult(X, MI, R, false, F);
  // An opcode's description may lack some implicit operands, such as the flags
  // that fcmov reads.
  for (const MachineOperand &Operand : MI.implicit_operands())
    if (Operand.isReg())
      (Operand.isDef() ? F.Results : F.Inputs) |=
          holderOf(X, MI, Operand.getReg());
  if (Traits.IsX87) {
    F.Inputs |= RegisterSet::untracked();
    F.Results |= RegisterSet::untracked();
  }
  if (setsToImmediate(X, MI))
    F.Inputs = {};
  // The test in a guard is marked as reading the flags, but takes nothing from
  // them.
  if (MI.getOpcode() == X.Op.TEST64rr)
    F.Inputs -= RegisterSet::flags();
  if (Traits.Memory == Access::Stack) {
    // The stack pointer moves by the same amount whatever is pushed or popped.
    F.Results -= Stack;
    F.Replaced -= Stack;
  }
  return F;
}

std::vector<int64_t> weighBlocks(MachineFunction &MF) {
  constexpr int64_t Heaviest = 1 << 30;
  std::vector<int64_t> Weights(MF.getNumBlockIDs(), 1);
  if (MF.size() == 1)
    return Weights;
  BlockEstimates Known(MF);
  uint64_t Most = 0;
  for (const MachineBasicBlock &Block : MF)
    Most =
        std::max(Most, Known.Frequencies.getBlockFreq(&Block).getFrequency());
  for (const MachineBasicBlock &Block : MF)
    Weights[Block.getNumber()] +=
        int64_t(Known.Frequencies.getBlockFreq(&Block).getFrequency() /
                (Most / Heaviest + 1));
  return Weights;
}

} // namespace fenceline
