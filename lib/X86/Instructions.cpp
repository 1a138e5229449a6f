// Reads addresses, transfers and conditions from a MachineInstr's operands.

#include "X86/Instructions.h"
#include "X86/Missing.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace fenceline {

namespace {
enum AddressOperand : uint8_t {
  BaseOperand,
  ScaleOperand,
  IndexOperand,
  DisplacementOperand,
  SegmentOperand
};
} // namespace

Address Address::read(const MachineInstr &MI, unsigned First) {
  auto RegisterAt = [&](unsigned I) {
    return MI.getOperand(First + I).getReg().asMCReg();
  };
  return {RegisterAt(BaseOperand), MI.getOperand(First + DisplacementOperand),
          RegisterAt(IndexOperand),
          unsigned(MI.getOperand(First + ScaleOperand).getImm()),
          RegisterAt(SegmentOperand)};
}

void Address::write(MachineInstr &MI, unsigned First) const {
  auto SetRegister = [&](unsigned I, MCRegister R) {
    MI.getOperand(First + I).ChangeToRegister(R, /*isDef=*/false);
  };
  SetRegister(BaseOperand, Base);
  SetRegister(IndexOperand, Index);
  SetRegister(SegmentOperand, Segment);
  MI.getOperand(First + ScaleOperand).setImm(Scale);
  // A symbolic displacement can only be the one that is already there.
  if (Displacement.isImm())
    MI.getOperand(First + DisplacementOperand)
        .ChangeToImmediate(Displacement.getImm());
}

std::optional<Address> addressOf(const Target &X, const MachineInstr &MI) {
  if (std::optional<uint8_t> First = X.traits(MI.getOpcode()).AddressIndex)
    return Address::read(MI, *First);
  return std::nullopt;
}

bool emitsNoCode(const MachineInstr &MI) {
  if (MI.isInlineAsm())
    return StringRef(MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName())
        .trim()
        .empty();
  return MI.isMetaInstruction();
}

Transfer transferOf(const Target &X, const MachineInstr &MI) {
  if (emitsNoCode(MI))
    return Transfer::None;
  unsigned Opcode = MI.getOpcode();
  if (MI.isInlineAsm() || Opcode == X.Op.KCFI_CHECK)
    return Transfer::Hidden;
  if (Opcode == X.Op.TLS_addr64 || Opcode == X.Op.TLS_base_addr64 ||
      Opcode == X.Op.TLS_desc64)
    return Transfer::TLSCall;
  if (Opcode == X.Op.TAILJMPd64_CC)
    return Transfer::ConditionalTailCall;
  Transfer Kind = X.traits(Opcode).Transfers;
  // A tail call through %r10 is a jump that keeps the call's register mask.
  if (Kind == Transfer::IndirectJump &&
      any_of(MI.operands(), std::mem_fn(&MachineOperand::isRegMask)))
    return Transfer::IndirectTailCall;
  // xbegin has no condition that a pass could follow.
  if (Kind == Transfer::ConditionalJump && Opcode != X.Op.JCC_1)
    return Transfer::Hidden;
  if (Kind <= Transfer::Hidden)
    return Kind;
  const MCInstrDesc &Desc = MI.getDesc();
  if (Desc.isReturn())
    return Transfer::Return;
  return Desc.isBranch() || Desc.isCall() ? Transfer::Hidden : Transfer::None;
}

/// The compiler never reads a flag or a lane that the last write has left as it
/// was, so for its code such a write replaces the register. The exceptions are
/// scalar arithmetic, which may keep a vector's other lanes on purpose, and
/// vzeroupper, whose results are implicit.
static RegisterSet replacedForCompiler(const Target &X, const MachineInstr &MI,
                                       const InstructionView &View) {
  RegisterSet Replaced = View.Writes & RegisterSet::flags();
  if (View.Traits.Time == Timing::Invariant)
    for (const MachineOperand &Result : MI.explicit_operands())
      if (Result.isReg() && Result.isDef() && X.isVector(Result.getReg()))
        Replaced |= X.setOf(Result.getReg());
  return Replaced;
}

InstructionView viewOf(const Target &X, const MachineInstr &MI) {
  // Segments, %rip and the control words are reserved, and hold no data.
  auto HoldsData = [&MI](MCRegister R) {
    return !MI.getMF()->getRegInfo().isReserved(R);
  };
  SmallVector<MCRegister, 12> Operands;
  for (const MachineOperand &Operand : MI.explicit_operands())
    Operands.push_back(Operand.isReg() ? Operand.getReg().asMCReg()
                                       : MCRegister());
  InstructionView View = viewOf(X, MI.getDesc(), Operands, HoldsData);
  View.Kind = transferOf(X, MI);
  View.Replaces |= replacedForCompiler(X, MI, View);
  // Passes add operands that the opcode lacks, such as a call's arguments.
  bool IsConstant = setsToImmediate(X, MI) ||
                    (View.Traits.CancelsEqualInputs && !View.Inputs);
  for (const MachineOperand &Operand : MI.implicit_operands()) {
    if (!Operand.isReg() || !Operand.getReg() ||
        (IsConstant && Operand.isUse()))
      continue;
    RegisterSet Set = X.setOf(Operand.getReg());
    if (!Set && HoldsData(Operand.getReg()))
      Set = RegisterSet::untracked();
    (Operand.isDef() ? View.Writes : View.Inputs) |= Set;
  }
  // A guard's test only claims to read the flags.
  if (MI.getOpcode() == X.Op.TEST64rr)
    View.Inputs -= RegisterSet::flags();
  if (View.Traits.Memory == Access::Stack)
    View.Writes -= X.setOf(X.Reg.RSP);
  return View;
}

MachineInstr *soleConditionalJump(const Target &X, MachineBasicBlock &Block) {
  auto Jump = Block.getFirstTerminator();
  if (Jump == Block.end() || Jump->getOpcode() != X.Op.JCC_1)
    return nullptr;
  MachineBasicBlock *Other = Block.getNextNode();
  for (const MachineInstr &MI : drop_begin(Block.terminators()))
    if (MI.getOpcode() == X.Op.JMP_1)
      Other = MI.getOperand(0).getMBB();
    else if (!MI.isDebugInstr())
      return nullptr;
  return Block.isSuccessor(Other) && Other != Jump->getOperand(0).getMBB()
             ? &*Jump
             : nullptr;
}

bool isNoTrack(const Target &X, const MachineInstr &MI) {
  return is_contained(
      {X.Op.JMP64r_NT, X.Op.JMP64m_NT, X.Op.CALL64r_NT, X.Op.CALL64m_NT},
      MI.getOpcode());
}

static bool movesConstant(const Target &X, const MachineInstr &MI) {
  return is_contained(
      {X.Op.MOV32ri, X.Op.MOV32ri64, X.Op.MOV64ri, X.Op.MOV64ri32},
      MI.getOpcode());
}

bool setsToImmediate(const Target &X, const MachineInstr &MI) {
  if (MI.getOpcode() == X.Op.XOR32rr)
    return MI.getOperand(1).getReg() == MI.getOperand(2).getReg();
  return movesConstant(X, MI) && MI.getOperand(1).isImm();
}

bool setsToSymbol(const Target &X, const MachineInstr &MI) {
  if (MI.getOpcode() == X.Op.MOV64rm)
    return isGOTEntry(*MI.getMF(), Address::read(MI, 1));
  return movesConstant(X, MI) && !MI.getOperand(1).isImm();
}

std::optional<uint32_t> greatestResult(const Target &X,
                                       const MachineInstr &MI) {
  StringRef Name =
      MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode());
  if (usesHighByte(X, MI))
    return std::nullopt;
  if (Name.starts_with("MOVZX32r"))
    return Name.ends_with("16") ? UINT16_MAX : UINT8_MAX;
  if (MI.getNumExplicitOperands() != 3 || !MI.getOperand(2).isImm())
    return std::nullopt;
  int64_t Number = MI.getOperand(2).getImm();
  if (is_contained({"AND32ri", "AND32ri8", "AND64ri8", "AND64ri32"}, Name) &&
      Number >= 0)
    return Number;
  if ((Name == "SHR32ri" && Number < 32) ||
      (Name == "SHR64ri" && Number >= 32 && Number < 64))
    return UINT32_MAX >> Number % 32;
  return std::nullopt;
}

bool usesHighByte(const Target &X, const MachineInstr &MI) {
  // These forms allow a high byte, and so forbid %r8 to %r15 even if they name
  // none.
  return MI.getMF()
             ->getSubtarget()
             .getInstrInfo()
             ->getName(MI.getOpcode())
             .ends_with("_NOREX") ||
         any_of(MI.explicit_operands(), [&X](const MachineOperand &Operand) {
           return Operand.isReg() &&
                  X.kindOf(Operand.getReg()) == RegisterKind::HighByte;
         });
}

std::optional<RegisterKind> comparedWidth(const Target &X,
                                          const MachineInstr &MI) {
  if (!MI.isCompare() || !X.traits(MI.getOpcode()).AddressIndex ||
      MI.getNumExplicitDefs() != 0 || usesHighByte(X, MI))
    return std::nullopt;
  const TargetInstrInfo &TII = *MI.getMF()->getSubtarget().getInstrInfo();
  StringRef Name = TII.getName(MI.getOpcode());
  if ((!Name.consume_front("CMP") && !Name.consume_front("TEST")) ||
      !TII.getOpcodeAfterMemoryUnfold(MI.getOpcode(), true, false))
    return std::nullopt;
  return StringSwitch<std::optional<RegisterKind>>(Name)
      .StartsWith("8", RegisterKind::Byte)
      .StartsWith("16", RegisterKind::Word)
      .StartsWith("32", RegisterKind::Doubleword)
      .StartsWith("64", RegisterKind::Quadword)
      .Default(std::nullopt);
}

bool canMaskLanes(const Target &X, const MachineInstr &MI, MCRegister Vector) {
  if (X.kindOf(Vector) == RegisterKind::ZMM)
    return true;
  return X.setOf(Vector) && (X.kindOf(Vector) == RegisterKind::XMM ||
                             hasFeature(*MI.getMF(), "+avx2"));
}

Condition wrongCondition(const MachineInstr &Jump,
                         const MachineBasicBlock &To) {
  Condition When = conditionOf(Jump);
  return Jump.getOperand(0).getMBB() == &To ? opposite(When) : When;
}

Condition conditionOf(const MachineInstr &MI) {
  return Condition(MI.getOperand(MI.getDesc().getNumOperands() - 1).getImm());
}

unsigned operandFlag(const MachineFunction &MF, StringRef Name) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  for (auto [Flag, FlagName] :
       TII.getSerializableDirectMachineOperandTargetFlags())
    if (Name == FlagName)
      return Flag;
  reportMissing(Name);
}

bool isGOTEntry(const MachineFunction &MF, const Address &A) {
  unsigned Flag = A.Displacement.getTargetFlags();
  return Flag != 0 && (Flag == operandFlag(MF, "x86-gotpcrel") ||
                       Flag == operandFlag(MF, "x86-gottpoff"));
}

bool hasFeature(const MachineFunction &MF, StringRef Feature) {
  return MF.getSubtarget().checkFeatures(Feature);
}

} // namespace fenceline
