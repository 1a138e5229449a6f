// Turns LLVM's MCInst into an Instruction, operand by operand.

#include "Audit/Instructions/Decoder.h"
#include "Audit/Instructions/Opcodes.h"
#include "Internals/Releases.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr StringLiteral GeneralNames[] = {
    "RAX", "RCX", "RDX", "RBX", "RSP", "RBP", "RSI", "RDI", "R8",  "R9",  "R10",
    "R11", "R12", "R13", "R14", "R15", "R16", "R17", "R18", "R19", "R20", "R21",
    "R22", "R23", "R24", "R25", "R26", "R27", "R28", "R29", "R30", "R31"};

namespace {
struct RegisterInfo {
  Reg Whole = NoReg;
  uint8_t Width = 0;
  Segment Seg = Segment::None;
  bool IsHighByte = false;
  bool IsFlags = false;
  bool IsUnderstood = true;
};

/// LLVM's tables and ours. Immutable once built, so threads share it.
struct Tables {
  Triple TheTriple{"x86_64-unknown-linux-gnu"};
  const Target *TheTarget;
  std::unique_ptr<MCRegisterInfo> MRI;
  MCTargetOptions Options;
  std::unique_ptr<MCAsmInfo> MAI;
  std::unique_ptr<MCSubtargetInfo> STI;
  std::unique_ptr<MCInstrInfo> MII;
  std::vector<RegisterInfo> Registers;
  std::vector<OpcodeInfo> Opcodes;

  Tables();
  RegisterInfo describeRegister(MCRegister R) const;
};

/// LLVM's disassembler keeps state, so each thread has its own.
struct Disassembler {
  MCContext Context;
  std::unique_ptr<MCDisassembler> Reader;
  std::unique_ptr<MCInstPrinter> Printer, IntelPrinter;
  const MCSubtargetInfo &STI;
  /// By opcode. Zero until it is asked for.
  mutable std::vector<uint16_t> AccessSizes;

  explicit Disassembler(const Tables &T)
      : Context(T.TheTriple, forContext(*T.MAI), forContext(*T.MRI),
                forContext(*T.STI)),
        Reader(T.TheTarget->createMCDisassembler(*T.STI, Context)),
        Printer(T.TheTarget->createMCInstPrinter(T.TheTriple, 0, *T.MAI, *T.MII,
                                                 *T.MRI)),
        IntelPrinter(T.TheTarget->createMCInstPrinter(T.TheTriple, 1, *T.MAI,
                                                      *T.MII, *T.MRI)),
        STI(*T.STI), AccessSizes(T.Opcodes.size()) {
    Printer->setPrintBranchImmAsAddress(true);
  }

  uint16_t accessSizeOf(const MCInst &MI) const;

  /// Returns the size, or zero.
  uint64_t read(MCInst &MI, ArrayRef<uint8_t> Bytes, uint64_t Address) const {
    // LLVM lacks Zhaoxin's `rep xsha512`. `rep xsha256` has the same effects.
    if (toStringRef(Bytes).starts_with("\xf3\x0f\xa6\xe0"))
      Bytes = arrayRefFromStringRef("\xf3\x0f\xa6\xd0");
    uint64_t Size = 0;
    return Reader->getInstruction(MI, Size, Bytes.take_front(15), Address,
                                  nulls()) == MCDisassembler::Success
               ? Size
               : 0;
  }
};

class Lowering {
public:
  Lowering(const Tables &T, const MCInst &MI, Instruction &I)
      : T(T), MI(MI), Desc(T.MII->get(MI.getOpcode())),
        Info(T.Opcodes[MI.getOpcode()]), I(I) {}

  bool run(ArrayRef<uint8_t> Bytes);

private:
  const RegisterInfo &registerAt(unsigned N) const {
    return T.Registers[MI.getOperand(N).getReg().id()];
  }
  void addRegister(const RegisterInfo &R, bool IsWritten);
  void addAddress();
  void addOperands();
  void assignRoles();
  void applyIdiom();
  System findSystemEffect() const;

  const Tables &T;
  const MCInst &MI;
  const MCInstrDesc &Desc;
  const OpcodeInfo &Info;
  Instruction &I;
  SmallVector<Reg, 6> Operands;
  RegSet WideReads = 0;
  bool HasHighByte = false;
  bool IsUnderstood = true;
};
} // namespace

Tables::Tables() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86Disassembler();
  std::string Problem;
  TheTarget = TargetRegistry::lookupTarget(TheTriple, Problem);
  MRI.reset(TheTarget->createMCRegInfo(forFactory(TheTriple)));
  MAI.reset(TheTarget->createMCAsmInfo(*MRI, forFactory(TheTriple), Options));
  STI.reset(TheTarget->createMCSubtargetInfo(forFactory(TheTriple), "", ""));
  MII.reset(TheTarget->createMCInstrInfo());
  Registers.emplace_back();
  for (unsigned R = 1; R != MRI->getNumRegs(); ++R)
    Registers.push_back(describeRegister(R));
  for (unsigned Opcode = 0; Opcode != MII->getNumOpcodes(); ++Opcode)
    Opcodes.push_back(describeOpcode(MII->getName(Opcode), MII->get(Opcode)));
}

static uint8_t generalWidth(StringRef Name) {
  if (Name.starts_with("R"))
    return Name.ends_with("B")   ? 1
           : Name.ends_with("W") ? 2
           : Name.ends_with("D") ? 4
                                 : 8;
  if (Name.starts_with("E"))
    return 4;
  return Name.ends_with("L") || Name.ends_with("H") ? 1 : 2;
}

RegisterInfo Tables::describeRegister(MCRegister R) const {
  StringRef Name = MRI->getName(R);
  for (MCRegister Super : MRI->superregs_inclusive(R))
    if (const auto *Found = find(GeneralNames, MRI->getName(Super));
        Found != std::end(GeneralNames))
      return {Reg(Found - GeneralNames), generalWidth(Name), Segment::None,
              Name.ends_with("H")};

  RegisterInfo Info;
  StringRef Stem = Name.take_until(isDigit);
  unsigned Number = 0;
  bool IsNumbered = !Name.drop_front(Stem.size()).getAsInteger(10, Number);
  if (IsNumbered && is_contained({"XMM", "YMM", "ZMM"}, Stem))
    return {Reg(FirstVector + Number), uint8_t(16 << (Stem[0] - 'X'))};
  if (IsNumbered && Stem == "K")
    return {Reg(FirstMask + Number), 8};
  if (is_contained({"ST", "MM", "FP", "FPSW"}, Stem))
    return {X87, 8};
  if (Name == "RIP")
    return {RIP, 8};
  Info.IsFlags = Name == "EFLAGS";
  Info.Seg = Name == "FS"   ? Segment::FS
             : Name == "GS" ? Segment::GS
                            : Segment::None;
  // The registers of AMX, and pairs of masks.
  Info.IsUnderstood = !is_contained({"TMM", "K", "EIP"}, Stem);
  return Info;
}

static const Tables &tables() {
  static const Tables T;
  return T;
}

static const Disassembler &disassembler() {
  // Never destroyed: worker threads may outlive the tables.
  static thread_local const Disassembler *D = new Disassembler(tables());
  return *D;
}

/// The registers do not tell: vcvtpd2ps reads 32 bytes to fill 16. LLVM shows
/// the type of a memory operand only in Intel's syntax, as in `ymmword ptr`.
uint16_t Disassembler::accessSizeOf(const MCInst &MI) const {
  uint16_t &Size = AccessSizes[MI.getOpcode()];
  if (Size)
    return Size;
  std::string Text;
  raw_string_ostream OS(Text);
  IntelPrinter->printInst(&MI, 0, "", STI, OS);
  StringRef Before = StringRef(Text).split(" ptr ").first;
  return Size = StringSwitch<uint16_t>(
                    Before.substr(Before.find_last_of(" \t") + 1))
                    .Case("byte", 1)
                    .Case("word", 2)
                    .Case("dword", 4)
                    .Case("qword", 8)
                    .Case("tbyte", 10)
                    .Case("xmmword", 16)
                    .Case("ymmword", 32)
                    .Case("zmmword", 64)
                    .Default(LargestAccess);
}

void Lowering::addRegister(const RegisterInfo &R, bool IsWritten) {
  RegSet Set = R.IsFlags ? FlagRegs : setOf(R.Whole);
  IsUnderstood &= R.IsUnderstood;
  HasHighByte |= R.IsHighByte;
  if (IsWritten ? Info.ClearsUpperPart : R.Width > 16)
    Set = withUppers(Set);
  if (!IsWritten) {
    I.Reads |= Set;
    if (R.Width != 1 || R.IsHighByte)
      WideReads |= Set;
    return;
  }
  I.Writes |= Set;
  if (R.Whole == X87 || (isGeneral(R.Whole) && R.Width < 4))
    I.Keeps |= Set;
}

void Lowering::addAddress() {
  unsigned At = Info.AddressAt;
  // The form with a bare offset has only a displacement and a segment.
  bool IsFull = Info.AddressOperands >= 5;
  unsigned DisplacementAt = IsFull ? At + 3 : At;
  if (DisplacementAt + 1 >= MI.getNumOperands() ||
      !MI.getOperand(DisplacementAt).isImm()) {
    I.Operation = Op::Opaque;
    return;
  }
  I.Displacement = MI.getOperand(DisplacementAt).getImm();
  I.Seg = registerAt(DisplacementAt + 1).Seg;
  if (!IsFull)
    return;
  const RegisterInfo &Base = registerAt(At), &Index = registerAt(At + 2);
  IsUnderstood &= Base.IsUnderstood && Index.IsUnderstood;
  I.Base = Base.Whole;
  I.Index = Index.Whole;
  I.Scale = MI.getOperand(At + 1).getImm();
  I.HasShortAddress = Base.Width == 4 || Index.Width == 4;
  if (isVector(I.Index))
    I.SourceWidth = Index.Width;
  if (I.Base == RIP)
    I.Displacement = uint64_t(I.Displacement) + I.end();
}

void Lowering::addOperands() {
  unsigned Count = I.Operation == Op::String ? 0 : MI.getNumOperands();
  if (Info.HasCondition)
    I.Condition = MI.getOperand(--Count).getImm();
  for (unsigned N = 0; N < Count; ++N) {
    const MCOperand &Operand = MI.getOperand(N);
    if (Info.AddressOperands && N == Info.AddressAt) {
      addAddress();
      Operands.push_back(Mem);
      N += Info.AddressOperands - 1;
    } else if (Info.MayKeepResult && N == 1 && Count > 2) {
      I.Keeps |= setOf(Operands[0]);
    } else if (Operand.isReg()) {
      addRegister(registerAt(N), N < Desc.getNumDefs());
      Operands.push_back(registerAt(N).Whole);
    } else if (Operand.isImm()) {
      I.Immediate = Operand.getImm();
      Operands.push_back(Imm);
    }
  }
  for (MCRegister R : Desc.implicit_uses())
    addRegister(T.Registers[R.id()], false);
  for (MCRegister R : Desc.implicit_defs())
    addRegister(T.Registers[R.id()], true);
}

static RegSet flagsReadBy(uint8_t Condition) {
  constexpr uint8_t Below = 1, BelowOrEqual = 3;
  return Condition / 2 == Below          ? setOf(Carry)
         : Condition / 2 == BelowOrEqual ? FlagRegs
                                         : setOf(Status);
}

void Lowering::assignRoles() {
  auto At = [this](unsigned N) -> Reg {
    return N < Operands.size() ? Operands[N] : Reg(NoReg);
  };
  if (Info.Counts && I.Operation != Op::Other) {
    Operands.push_back(Imm);
    I.Immediate = 1;
  }
  switch (I.Operation) {
  case Op::ShiftLeft:
  case Op::ShiftRight:
  case Op::ShiftRightSigned:
    if (Operands.size() == (At(0) == Mem ? 1 : 2)) {
      Operands.push_back(Imm);
      I.Immediate = 1;
    }
    if (Operands.back() == Imm && I.Immediate % (I.Width == 8 ? 64 : 32) == 0)
      I.Writes &= ~FlagRegs;
    [[fallthrough]];
  case Op::Add:
  case Op::Subtract:
  case Op::And:
  case Op::Or:
  case Op::Xor:
  case Op::MoveIf:
    if (Operands.size() == 1)
      Operands.insert(Operands.begin(), RAX);
    I.Result = Info.IsComparison ? Reg(NoReg) : At(0);
    I.A = At(Operands.size() - 2);
    I.B = Operands.back();
    return;
  case Op::SignExtend:
    I.Result = Operands.empty() ? Reg(RAX) : At(0);
    I.A = Operands.empty() ? Reg(RAX) : At(1);
    return;
  case Op::Push:
    I.A = At(0);
    I.B = At(1);
    return;
  case Op::Lea:
    I.Reads |= WideReads |= setOf(I.Base, I.Index);
    [[fallthrough]];
  default:
    if (I.Transfer != Control::Next) {
      I.A = At(0);
      return;
    }
    I.Result = At(0);
    I.A = At(1);
    I.B = At(2);
    if (isVector(I.Result))
      I.Width = registerAt(0).Width;
  }
}

void Lowering::applyIdiom() {
  if (Info.WithItself == Idiom::None || Operands.size() != 3 ||
      Operands[1] != Operands[2] || HasHighByte)
    return;
  I.Reads &= ~withUppers(setOf(Operands[1]));
  if (isVector(I.Result)) {
    I.Operation = Op::Broadcast;
    I.A = Imm;
    I.B = NoReg;
    I.Immediate = Info.WithItself == Idiom::Ones ? -1 : 0;
  } else if (Info.WithItself == Idiom::Zero) {
    I.Operation = Op::And;
    I.A = I.B = Imm;
  } else {
    I.Reads &= ~setOf(Status);
    if (I.Width == 8)
      I.Operation = Op::SpreadCarry;
  }
}

System Lowering::findSystemEffect() const {
  StringRef Name = T.MII->getName(MI.getOpcode());
  if (Name == "MOV64cr" &&
      StringRef(T.MRI->getName(MI.getOperand(0).getReg())) == "CR3")
    return System::WriteCR3;
  return StringSwitch<System>(Name)
      .Case("SWAPGS", System::SwapGS)
      .Case("IRET64", System::Iret64)
      .Case("SYSCALL", System::Syscall)
      .Case("RDPKRUr", System::ReadKeyRights)
      .Case("WRPKRUr", System::WriteKeyRights)
      .StartsWith("XRSTOR", System::RestoreParts)
      .StartsWith("FXRSTOR", System::RestoreLegacyParts)
      .Case("STMXCSR", System::MoveFloatMode)
      .Case("LDMXCSR", System::MoveFloatMode)
      .Case("FNSTCW16m", System::MoveFloatMode)
      .Case("FNSTSWm", System::StoreFloatStatus)
      .Case("NOT32r", System::Complement)
      .Case("FLDENVm", System::MoveFloatMode)
      .Default(System::None);
}

static bool hasRepeatPrefix(ArrayRef<uint8_t> Bytes) {
  return is_contained(Bytes, 0xf2) || is_contained(Bytes, 0xf3);
}

bool Lowering::run(ArrayRef<uint8_t> Bytes) {
  I.Operation = Info.Operation;
  I.Transfer = Info.Transfer;
  if (I.Operation == Op::Other || I.Operation == Op::Opaque)
    I.Effect = findSystemEffect();
  if (I.Operation == Op::Nop || I.Operation == Op::Fence ||
      I.Transfer == Control::Trap || I.Transfer == Control::LeaveKernel)
    return true;
  if (!Info.IsUnderstood)
    return false;
  I.Width = Info.Width;
  I.SourceWidth = Info.SourceWidth;
  I.Loads = Info.Loads;
  I.Stores = Info.Stores;
  I.IsVariableTime = Info.IsVariableTime;
  I.Divides = Info.Divides;
  addOperands();
  I.Reads |= WideReads |= Info.Reads;
  if (Info.ReadsResult)
    I.Reads |= WideReads |= withUppers(setOf(Operands[0]));
  I.Writes = (I.Writes | Info.Writes) & ~Info.Spares;
  I.Keeps |= Info.Keeps;
  I.FloatPushes = Info.FloatPushes;
  if (I.accessesMemory())
    I.AccessSize =
        Info.AccessSize ? Info.AccessSize : disassembler().accessSizeOf(MI);
  if (I.Condition != NoCondition)
    I.Reads = (I.Reads & ~FlagRegs) | flagsReadBy(I.Condition);
  assignRoles();
  applyIdiom();
  if (Info.IsUnaryScalar && Operands.size() > 2 && isVector(Operands[1]) &&
      !is_contained(drop_begin(Operands, 2), Operands[1]))
    I.Copied = Operands[1];
  if (HasHighByte && I.Operation != Op::Opaque)
    I.Operation = Op::Other;
  if (I.Operation == Op::String && hasRepeatPrefix(Bytes)) {
    I.IsVariableTime = true;
    I.Reads |= WideReads |= setOf(RCX);
    I.Writes |= setOf(RCX);
  }
  if (I.Transfer != Control::Next) {
    I.Reads &= I.A == RSP ? AllRegs : ~setOf(RSP);
    if (I.A == Imm && I.Transfer != Control::Return)
      I.Immediate = uint64_t(I.Immediate) + I.end();
  }
  I.ByteReads = I.Reads & ~WideReads & GeneralRegs;
  return IsUnderstood;
}

std::optional<Instruction> decode(ArrayRef<uint8_t> Bytes, uint64_t Address) {
  MCInst MI;
  Instruction I;
  I.Address = Address;
  I.Size = disassembler().read(MI, Bytes, Address);
  if (!I.Size || !Lowering(tables(), MI, I).run(Bytes.take_front(I.Size)))
    return std::nullopt;
  return I;
}

std::string disassemble(ArrayRef<uint8_t> Bytes, uint64_t Address) {
  MCInst MI;
  uint64_t Size = disassembler().read(MI, Bytes, Address);
  if (!Size)
    return "(invalid)";
  std::string Text;
  raw_string_ostream OS(Text);
  // An x86 branch counts from its end.
  disassembler().Printer->printInst(&MI, Address + Size, "", *tables().STI, OS);
  SmallVector<StringRef> Words;
  SplitString(Text, Words);
  return join(Words, " ");
}

std::string registerName(Reg R) {
  if (isGeneral(R))
    return "%" + GeneralNames[R].lower();
  if (isVector(R))
    return "%xmm" + utostr(R - FirstVector);
  if (R >= FirstUpper)
    return "%ymm" + utostr(R - FirstUpper);
  if (R >= FirstMask)
    return "%k" + utostr(R - FirstMask);
  return R == X87 ? "%st" : "the flags";
}

} // namespace fenceline::audit
