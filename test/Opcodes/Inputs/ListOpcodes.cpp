// Makes one instruction of each of LLVM's X86 opcodes, and prints a line of
// JSON for it: its bytes, LLVM's description, and what the passes, the
// assembler and the audit each take it for. It judges nothing.

#include "Audit/Instructions/Decoder.h"
#include "Internals/Releases.h"
#include "X86/Assembly.h"
#include "X86/Instructions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace fenceline;

namespace {

class Lister {
public:
  Lister(MachineFunction &MF, const TargetMachine &TM)
      : MF(MF), Block(*MF.CreateMachineBasicBlock()), STI(MF.getSubtarget()),
        TII(*STI.getInstrInfo()), MRI(referent(TM.getMCRegisterInfo())),
        X(TII, MRI),
        Encoder(TM.getTarget().createMCCodeEmitter(TII, MF.getContext())),
        Reader(TM.getTarget().createMCDisassembler(STI, MF.getContext())),
        Printer(TM.getTarget().createMCInstPrinter(
            TM.getTargetTriple(), /*Intel*/ 1, referent(TM.getMCAsmInfo()), TII,
            MRI)) {
    MF.push_back(&Block);
  }

  void list(unsigned Opcode, json::OStream &Out);

private:
  MCRegister pickRegister(const MCInst &Inst, unsigned Operand) const;
  MCInst instantiate(unsigned Opcode) const;
  void printDescription(const MCInstrDesc &Desc, json::OStream &Out) const;
  void printPasses(const MCInst &Inst, json::OStream &Out);
  void printAssembler(const MCInst &Inst, json::OStream &Out) const;

  MachineFunction &MF;
  MachineBasicBlock &Block;
  const TargetSubtargetInfo &STI;
  const TargetInstrInfo &TII;
  const MCRegisterInfo &MRI;
  fenceline::Target X;
  std::unique_ptr<MCCodeEmitter> Encoder;
  std::unique_ptr<MCDisassembler> Reader;
  std::unique_ptr<MCInstPrinter> Printer;
};

} // namespace

/// If it can, one that no other operand names and that no opcode implies.
MCRegister Lister::pickRegister(const MCInst &Inst, unsigned Operand) const {
  const MCInstrDesc &Desc = TII.get(Inst.getOpcode());
  const TargetRegisterClass &Class =
      *classOfOperand(MF, Desc.getOpcode(), Operand);
  bool IsInAddress =
      Desc.operands()[Operand].OperandType == MCOI::OPERAND_MEMORY;
  if (IsInAddress && Class.contains(X.Reg.FS))
    return {};
  auto IsFree = [&](MCRegister R) {
    return none_of(Inst, [&](const MCOperand &Other) {
      return Other.isReg() && Other.getReg() &&
             MRI.regsOverlap(Other.getReg(), R);
    });
  };
  for (unsigned Lowest : {8, 2, 0})
    for (MCRegister R : Class)
      if (unsigned Number = MRI.getEncodingValue(R);
          Number >= Lowest && Number < 16 && IsFree(R))
        return R;
  return Class.getRegister(0);
}

MCInst Lister::instantiate(unsigned Opcode) const {
  const MCInstrDesc &Desc = TII.get(Opcode);
  MCInst Inst;
  Inst.setOpcode(Opcode);
  for (unsigned I = 0; I != Desc.getNumOperands(); ++I)
    if (int Tied = Desc.getOperandConstraint(I, MCOI::TIED_TO); Tied >= 0)
      Inst.addOperand(Inst.getOperand(Tied));
    else if (classOfOperand(MF, Desc.getOpcode(), I))
      Inst.addOperand(MCOperand::createReg(pickRegister(Inst, I)));
    else // Good as a scale, a count, a condition and a rounding mode.
      Inst.addOperand(MCOperand::createImm(2));
  return Inst;
}

static uint64_t bitsOf(RegisterSet Set) {
  uint64_t Bits = 0;
  for (unsigned Member : Set)
    Bits |= uint64_t(1) << Member;
  return Bits;
}

template <typename Enum>
static StringRef nameOf(Enum Value, ArrayRef<StringRef> Names) {
  return Names[unsigned(Value)];
}

static void printView(const InstructionView &View, json::OStream &Out) {
  const OpcodeTraits &Traits = View.Traits;
  Out.attribute("memory",
                nameOf(Traits.Memory, {"none", "operand", "stack", "unknown"}));
  Out.attribute("loads", Traits.Loads);
  Out.attribute("stores", Traits.Stores);
  Out.attribute("variable", Traits.Time == Timing::Variable);
  Out.attribute("divides", Traits.Divides != Divider::None);
  Out.attribute(
      "control",
      nameOf(View.Kind, {"none", "branch", "jump", "indirect", "call",
                         "indirect", "return", "call", "branch", "indirect",
                         "unknown", "unknown", "unknown", "none", "none",
                         "branch", "unknown", "stop", "unknown"}));
  Out.attribute("reads", bitsOf(View.Inputs));
  Out.attribute("address", bitsOf(View.AddressedBy));
  Out.attribute("writes", bitsOf(View.Writes));
  Out.attribute("replaces", bitsOf(View.Replaces));
}

void Lister::printDescription(const MCInstrDesc &Desc,
                              json::OStream &Out) const {
  Out.attribute("loads", Desc.mayLoad());
  Out.attribute("stores", Desc.mayStore());
  Out.attribute("transfers", Desc.isBranch() || Desc.isCall() ||
                                 Desc.isReturn() || Desc.isIndirectBranch());
  Out.attribute("floating", Desc.mayRaiseFPException());
}

void Lister::printPasses(const MCInst &Inst, json::OStream &Out) {
  MachineInstrBuilder MI = BuildMI(&Block, {}, TII.get(Inst.getOpcode()));
  for (auto [I, Operand] : enumerate(Inst))
    if (Operand.isImm())
      MI.addImm(Operand.getImm());
    else if (I < MI->getDesc().getNumDefs())
      MI.addDef(Operand.getReg());
    else
      MI.addUse(Operand.getReg());
  printView(viewOf(X, *MI), Out);
  MI->eraseFromParent();
}

void Lister::printAssembler(const MCInst &Inst, json::OStream &Out) const {
  InstructionFacts Facts = describe(X, TII, Inst);
  printView(Facts, Out);
  Out.attribute("compares_strings", !Facts.StringComparison.empty());
}

/// Leaves out APX's registers, which no instance here names, to fit in 64 bits.
static uint64_t auditBits(audit::RegSet Set) {
  // The reference has no name for the upper part of a vector.
  Set &= ~audit::UpperRegs;
  return uint16_t(Set) | uint64_t(Set >> audit::FirstVector) << audit::R16;
}

static void printAudit(const audit::Instruction &I, json::OStream &Out) {
  using audit::Op;
  bool Pops = I.Operation == Op::Pop || I.Operation == Op::Leave;
  bool Pushes = I.Operation == Op::Push;
  Out.attribute("memory", I.Operation == Op::Opaque ? "unknown"
                          : Pops || Pushes          ? "stack"
                          : I.accessesMemory()      ? "operand"
                                                    : "none");
  Out.attribute("loads", I.Loads || Pops);
  Out.attribute("stores", I.Stores || Pushes);
  Out.attribute("access_size", I.AccessSize);
  Out.attribute("float_pushes", I.FloatPushes);
  Out.attribute("variable", I.IsVariableTime);
  Out.attribute("control",
                nameOf(I.Transfer, {"none", "jump", "branch", "call", "return",
                                    "stop", "indirect", "indirect", "stop"}));
  Out.attribute("reads", auditBits(I.Reads));
  Out.attribute("address", auditBits(I.addressRegs()));
  Out.attribute("writes", auditBits(I.Writes));
  Out.attribute("replaces", auditBits(I.replaces()));
}

void Lister::list(unsigned Opcode, json::OStream &Out) {
  MCInst Inst = instantiate(Opcode);
  Out.attribute("name", TII.getName(Opcode));
  Out.attributeObject("llvm", [&] { printDescription(TII.get(Opcode), Out); });
  Out.attributeObject("passes", [&] { printPasses(Inst, Out); });

  // X86's form is zero for an opcode that has no encoding of its own. The raw
  // form has no place for a register, so those too are lowered first.
  constexpr uint64_t FormMask = 127, RawForm = 1;
  uint64_t Form = TII.get(Opcode).TSFlags & FormMask;
  if (!Form ||
      (Form == RawForm && any_of(Inst, std::mem_fn(&MCOperand::isReg))))
    return;
  SmallString<16> Code;
  SmallVector<MCFixup> Fixups;
  Encoder->encodeInstruction(Inst, Code, Fixups, STI);
  ArrayRef<uint8_t> Bytes = arrayRefFromStringRef(Code);
  Out.attribute("bytes", toHex(Code));
  MCInst Read;
  uint64_t Size = 0;
  // What does not come back whole has a lock prefix or is not for 64-bit mode.
  if (Reader->getInstruction(Read, Size, Bytes, 0, nulls()) !=
          MCDisassembler::Success ||
      Size != Bytes.size() ||
      TII.getName(Read.getOpcode()).ends_with("_PREFIX"))
    return;
  std::string Text;
  raw_string_ostream TextOut(Text);
  Printer->printInst(&Read, 0, "", STI, TextOut);
  Out.attribute("text", Text);
  Out.attributeObject("assembler", [&] { printAssembler(Read, Out); });
  if (std::optional<audit::Instruction> I = audit::decode(Bytes, 0))
    Out.attributeObject("audit", [&] { printAudit(*I, Out); });
}

int main() {
  InitializeNativeTarget();
  InitializeNativeTargetDisassembler();
  Triple Linux("x86_64-unknown-linux-gnu");
  std::string Problem;
  std::unique_ptr<TargetMachine> TM(
      TargetRegistry::lookupTarget(Linux, Problem)
          ->createTargetMachine(Linux, "diamondrapids", "", {}, {}));
  LLVMContext Context;
  Module M("", Context);
  M.setDataLayout(TM->createDataLayout());
  Function *F =
      Function::Create(FunctionType::get(Type::getVoidTy(Context), {}),
                       Function::ExternalLinkage, "f", M);
  MachineModuleInfo Machine(TM.get());
  MachineFunction &MF = Machine.getOrCreateMachineFunction(*F);
  MF.getRegInfo().freezeReservedRegs();

  Lister L(MF, *TM);
  for (unsigned Opcode = TargetOpcode::GENERIC_OP_END + 1;
       Opcode != TM->getMCInstrInfo()->getNumOpcodes(); ++Opcode) {
    json::OStream Out(outs());
    Out.object([&] { L.list(Opcode, Out); });
    outs() << "\n";
  }
}
