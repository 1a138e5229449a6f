// Chooses the opcodes for each operation that the passes write.

#include "X86/Builder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

static const MCInstrDesc &describe(const MachineBasicBlock &Block,
                                   unsigned Opcode) {
  return Block.getParent()->getSubtarget().getInstrInfo()->get(Opcode);
}

Builder::Builder(const Target &X, MachineBasicBlock &Block,
                 MachineBasicBlock::iterator Before)
    : X(X), Block(Block), Before(Before), Location(Block.findDebugLoc(Before)) {
}

Builder Builder::before(const Target &X, MachineInstr &MI) {
  return {X, *MI.getParent(), MI.getIterator()};
}

Builder Builder::after(const Target &X, MachineInstr &MI) {
  // The unwind directives after MI have to stay with it, and so does the mark
  // where longjmp lands after a call of setjmp.
  auto Next = std::next(MI.getIterator());
  for (auto At = Next; At != MI.getParent()->end(); ++At)
    if (At->isCFIInstruction() || At->getOpcode() == X.Op.ENDBR64)
      Next = std::next(At);
    else if (!At->isDebugInstr())
      break;
  Builder B(X, *MI.getParent(), Next);
  B.Location = MI.getDebugLoc();
  return B;
}

Builder Builder::atStart(const Target &X, MachineBasicBlock &Block) {
  return {X, Block, firstInsertionPoint(X, Block)};
}

Builder Builder::atEnd(const Target &X, MachineBasicBlock &Block,
                       const MachineInstr &Cause) {
  Builder B(X, Block, Block.end());
  B.Location = Cause.getDebugLoc();
  return B;
}

MachineInstrBuilder Builder::emit(unsigned Opcode) const {
  return BuildMI(Block, Before, Location, describe(Block, Opcode));
}

MachineInstrBuilder Builder::emit(unsigned Opcode, Register Result) const {
  return BuildMI(Block, Before, Location, describe(Block, Opcode), Result);
}

void Builder::fence() const { emit(X.Op.LFENCE); }

void Builder::copy(MCRegister To, MCRegister From) const {
  emit(X.Op.MOV64rr, To).addReg(From);
}

void Builder::setTo(MCRegister To, int32_t Value) const {
  if (Value < 0)
    emit(X.Op.MOV64ri32, To).addImm(Value);
  else
    emit(X.Op.MOV32ri, X.resize(To, RegisterKind::Doubleword))
        .addImm(Value)
        .addReg(To, RegState::ImplicitDefine);
}

void Builder::clear(MCRegister R) const {
  if (X.isVector(R)) {
    MCRegister Low = X.resize(R, RegisterKind::XMM);
    emit(hasFeature(*Block.getParent(), "+avx") ? X.Op.VXORPSrr : X.Op.XORPSrr,
         Low)
        .addReg(Low, RegState::Undef)
        .addReg(Low, RegState::Undef);
    return;
  }
  MCRegister Low = X.resize(R, RegisterKind::Doubleword);
  emit(X.Op.XOR32rr, Low)
      .addReg(Low, RegState::Undef)
      .addReg(Low, RegState::Undef)
      .addReg(R, RegState::ImplicitDefine);
}

void Builder::load(MCRegister To, const Address &From) const {
  addAddress(emit(X.Op.MOV64rm, To), From);
}

void Builder::loadAddress(MCRegister To, const Address &Of) const {
  // A move takes no execution unit.
  if (X.kindOf(Of.Base) == RegisterKind::Quadword && Of.Base != X.Reg.RIP &&
      !Of.Index && Of.Displacement.isImm() && Of.Displacement.getImm() == 0)
    return copy(To, Of.Base);
  addAddress(emit(X.Op.LEA64r, To), Of);
}

void Builder::bitwiseOr(MCRegister To, MCRegister With) const {
  emit(X.Op.OR64rr, To).addReg(To).addReg(With);
}

void Builder::shiftRight(MCRegister To, MCRegister By) const {
  // Only the longer encoding can name APX's registers, %r16 to %r31.
  const TargetRegisterInfo &TRI =
      *Block.getParent()->getSubtarget().getRegisterInfo();
  emit(TRI.getEncodingValue(To) < 16 ? X.Op.SHRX64rr : X.Op.SHRX64rr_EVEX, To)
      .addReg(To)
      .addReg(By);
}

void Builder::moveIf(Condition C, MCRegister To, MCRegister From) const {
  emit(X.Op.CMOV64rr, To).addReg(To).addReg(From).addImm(uint8_t(C));
}

void Builder::maskLanes(MCRegister To, MCRegister From, MCRegister Mask,
                        MCRegister Scratch) const {
  RegisterKind Width = X.kindOf(From);
  MCRegister Lanes = X.resize(Scratch, Width);
  unsigned Or = X.Op.VPORrr;
  if (Width == RegisterKind::ZMM) {
    emit(X.Op.VPBROADCASTQrZrr, Lanes).addReg(Mask);
    Or = X.Op.VPORQZrr;
  } else if (!hasFeature(*Block.getParent(), "+avx")) {
    emit(X.Op.MOV64toPQIrr, Scratch).addReg(Mask);
    emit(X.Op.PUNPCKLQDQrr, Lanes).addReg(Scratch).addReg(Scratch);
    // Without AVX there are no gathers, so To and From are the same.
    Or = X.Op.PORrr;
  } else if (Width == RegisterKind::XMM) {
    emit(X.Op.VMOV64toPQIrr, Scratch).addReg(Mask);
    emit(X.Op.VPUNPCKLQDQrr, Lanes).addReg(Scratch).addReg(Scratch);
  } else {
    emit(X.Op.VMOV64toPQIrr, Scratch).addReg(Mask);
    emit(X.Op.VPBROADCASTQYrr, Lanes).addReg(Scratch);
    Or = X.Op.VPORYrr;
  }
  emit(Or, To).addReg(From).addReg(Lanes);
}

void Builder::loadExtended(MCRegister To, const Address &From,
                           RegisterKind Width) const {
  if (Width == RegisterKind::Quadword)
    return load(To, From);
  unsigned Opcode = Width == RegisterKind::Byte   ? X.Op.MOVZX32rm8
                    : Width == RegisterKind::Word ? X.Op.MOVZX32rm16
                                                  : X.Op.MOV32rm;
  addAddress(emit(Opcode, X.resize(To, RegisterKind::Doubleword)), From)
      .addReg(To, RegState::ImplicitDefine);
}

void Builder::jump(MachineBasicBlock &To) const {
  emit(X.Op.JMP_1).addMBB(&To);
}

void Builder::jumpIf(Condition C, MachineBasicBlock &To) const {
  emit(X.Op.JCC_1).addMBB(&To).addImm(uint8_t(C));
}

const MachineInstrBuilder &addAddress(const MachineInstrBuilder &MIB,
                                      const Address &A) {
  return MIB.addReg(A.Base)
      .addImm(A.Scale)
      .addReg(A.Index)
      .add(A.Displacement)
      .addReg(A.Segment);
}

MachineBasicBlock::iterator firstInsertionPoint(const Target &X,
                                                MachineBasicBlock &Block) {
  auto Point = Block.begin();
  // The unwinder arrives at the label, and skips any pop of the x87 stack that
  // LLVM has put before it.
  if (Block.isEHPad())
    if (auto Label = find_if(Block, std::mem_fn(&MachineInstr::isEHLabel));
        Label != Block.end())
      Point = std::next(Label);
  for (MachineInstr &MI : make_range(Point, Block.end())) {
    bool StaysFirst = MI.isCFIInstruction() ||
                      is_contained<unsigned>(
                          {X.Op.ENDBR64, TargetOpcode::PATCHABLE_FUNCTION_ENTER,
                           TargetOpcode::PATCHABLE_OP},
                          MI.getOpcode());
    if (StaysFirst)
      Point = std::next(MI.getIterator());
    else if (!MI.isDebugInstr())
      break;
  }
  return Point;
}

unsigned nearTailJump(const Target &X, const MachineFunction &MF) {
  // In the large code model, LLVM 23 prints TAILJMPd64 as APX's jmpabs on any
  // CPU.
  return MF.getTarget().getCodeModel() == CodeModel::Large ? X.Op.TAILJMPd
                                                           : X.Op.TAILJMPd64;
}

void retarget(MachineInstr &MI, unsigned Opcode,
              const MachineOperand &NewTarget) {
  SmallVector<MachineOperand> Kept(
      drop_begin(MI.operands(), MI.getDesc().getNumOperands()));
  while (MI.getNumOperands() != 0)
    MI.removeOperand(MI.getNumOperands() - 1);
  const MCInstrDesc &Desc = describe(*MI.getParent(), Opcode);
  if (!Desc.isCall() && MI.shouldUpdateAdditionalCallInfo())
    MI.getMF()->eraseAdditionalCallInfo(&MI);
  MI.setDesc(Desc);
  MI.dropMemRefs(*MI.getMF());
  MI.addOperand(NewTarget);
  for (const MachineOperand &Operand : Kept)
    MI.addOperand(Operand);
}

} // namespace fenceline
