// Works out the facts of an MCInst from its opcode and its operands.

#include "X86/Assembly.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace fenceline {

namespace {
/// MCInst's flags, from a header that LLVM does not install.
enum InstructionFlag : uint8_t {
  HasRepeatNotEqual = 4,
  HasRepeat = 8,
  HasNoTrack = 32
};
} // namespace

void Prefixes::add(const Prefixes &More) {
  Repeats = More.Repeats == Repeat::Never ? Repeats : More.Repeats;
  NoTrack |= More.NoTrack;
  HasOthers |= More.HasOthers;
}

std::optional<Prefixes> decodePrefixes(StringRef Bytes) {
  Prefixes Found;
  for (char Byte : Bytes) {
    bool IsREX = (Byte & 0xf0) == 0x40;
    if (Byte == '\xf3')
      Found.Repeats = Repeat::WhileEqual;
    else if (Byte == '\xf2')
      Found.Repeats = Repeat::WhileDifferent;
    else if (Byte == '\x3e')
      Found.NoTrack = true;
    else if (IsREX ||
             StringRef("\x26\x2e\x36\x64\x65\x66\x67\xf0").contains(Byte))
      Found.HasOthers = true;
    else
      return std::nullopt;
  }
  return Found;
}

static Prefixes prefixesOf(StringRef Name, unsigned Flags) {
  Prefixes Found;
  if (Name == "REP_PREFIX" || (Flags & HasRepeat))
    Found.Repeats = Repeat::WhileEqual;
  else if (Name == "REPNE_PREFIX" || (Flags & HasRepeatNotEqual))
    Found.Repeats = Repeat::WhileDifferent;
  else if (Name == "DS_PREFIX" || Name.ends_with("_NT") || (Flags & HasNoTrack))
    Found.NoTrack = true;
  else
    Found.HasOthers = Name.ends_with("_PREFIX");
  return Found;
}

Reach reachAfter(Transfer Kind) {
  switch (Kind) {
  case Transfer::Jump:
  case Transfer::IndirectJump:
  case Transfer::Return:
  case Transfer::Stop:
    return Reach::Never;
  case Transfer::Call:
  case Transfer::IndirectCall:
  case Transfer::System:
  case Transfer::Far:
    return Reach::IfItReturns;
  default:
    return Reach::Always;
  }
}

static Sum sumOf(const Target &X, StringRef Family, const MCInst &Inst) {
  if (Family == "SUB" || Family == "DEC")
    return Sum::Difference;
  if (Family != "LEA")
    return Family == "ADD" || Family == "INC" ? Sum::Total : Sum::Nothing;
  const MCOperand &Base = Inst.getOperand(1), &Index = Inst.getOperand(3);
  if (!Index.getReg() && (!Base.getReg() || Base.getReg() == X.Reg.RIP))
    return Sum::Nothing;
  const MCOperand &Displacement = Inst.getOperand(4);
  return Displacement.isImm() && Displacement.getImm() < 0 ? Sum::Difference
                                                           : Sum::Total;
}

static void describeRole(const Target &X, StringRef Name, const MCInst &Inst,
                         InstructionFacts &Facts) {
  constexpr int64_t SignalReturn = 15;
  StringRef Family = Name.take_while(isUpper);
  Facts.Sums = sumOf(X, Family, Inst);
  Facts.IsCopy = (Family == "MOV" || Family == "CMOV") && Name.contains("rr");
  Facts.IsTrap = is_contained({"TRAP", "INT3", "HLT"}, Name) || Family == "UD";
  Facts.IsFiller = Facts.IsTrap || Family.starts_with("NOOP");
  Facts.IsInert =
      is_contained({"CLAC", "CLI", "PUSHF64", "RDTSC", "RDTSCP", "STAC"}, Name);
  Facts.IsLandingMark = Name == "ENDBR64";
  Facts.IsSystemCall = Name == "SYSCALL";
  Facts.TestsCount = Name == "JRCXZ";
  Facts.PreparesSignalReturn = (Name == "MOV64ri32" || Name == "MOV32ri") &&
                               Facts.Writes == X.setOf(X.Reg.RAX) &&
                               Inst.getOperand(1).isImm() &&
                               Inst.getOperand(1).getImm() == SignalReturn;
}

static void describeDivision(StringRef Name, InstructionFacts &Facts) {
  Facts.Division = Name.take_while(isUpper).lower();
  Facts.DivisorKind = StringSwitch<RegisterKind>(Name.drop_while(isUpper))
                          .Case("8m", RegisterKind::Byte)
                          .Case("16m", RegisterKind::Word)
                          .Case("32m", RegisterKind::Doubleword)
                          .Case("64m", RegisterKind::Quadword)
                          .Default(RegisterKind::Other);
}

/// An address's base comes three operands before its displacement.
static MCOperand relativeOperand(const Target &X, const MCInst &Inst) {
  for (unsigned I = 0; I + 3 < Inst.size(); ++I)
    if (Inst.getOperand(I).isReg() && Inst.getOperand(I).getReg() == X.Reg.RIP)
      return Inst.getOperand(I + 3);
  return {};
}

/// Whether each flag is set, or left undefined. A shift by zero sets none.
static bool setsEveryFlag(StringRef Family, const MCInst &Inst) {
  if (is_contained({"SAR", "SHL", "SHR"}, Family))
    return Inst.size() == 3 && Inst.getOperand(2).isImm() &&
           Inst.getOperand(2).getImm() % 32 != 0;
  return is_contained(
      {"ADD", "AND", "CMP", "IMUL", "MUL", "NEG", "OR", "SUB", "TEST", "XOR"},
      Family);
}

/// Assembly may read any flag that an instruction has left alone, and may run
/// on a CPU that takes lzcnt and tzcnt for bit scans, which can keep their
/// result. What an unknown instruction keeps is unknown too.
static void describeRegisters(const Target &X, StringRef Name,
                              const MCInstrDesc &Desc, const MCInst &Inst,
                              InstructionFacts &Facts) {
  auto HoldsData = [&X](MCRegister R) { return R != X.Reg.RIP; };
  SmallVector<MCRegister, 12> Operands;
  for (const MCOperand &Operand : Inst) {
    MCRegister R = Operand.isReg() ? Operand.getReg() : MCRegister();
    Operands.push_back(R);
    if (R && HoldsData(R))
      Facts.Names |= X.setOf(R) ? X.setOf(R) : RegisterSet::untracked();
  }
  static_cast<InstructionView &>(Facts) = viewOf(X, Desc, Operands, HoldsData);
  Facts.Needs = Facts.Inputs | Facts.AddressedBy;

  StringRef Family = Name.take_while(isUpper);
  if (Facts.Kind != Transfer::None || Facts.isUnknown() ||
      Family.ends_with("ZCNT"))
    Facts.Replaces = {};
  else if (setsEveryFlag(Family, Inst))
    Facts.Replaces |= Facts.Writes & RegisterSet::flags();
  Facts.Counts = Family == "INC" || Family == "DEC";
}

static void describeAdvance(const Target &X, StringRef Name, const MCInst &Inst,
                            InstructionFacts &Facts) {
  auto IsSmall = [&Inst](unsigned I) {
    return Inst.getOperand(I).isImm() && isInt<16>(Inst.getOperand(I).getImm());
  };
  Name.consume_back("_REV");
  if (is_contained({"MOV64rr", "INC64r", "DEC64r"}, Name) ||
      (is_contained({"ADD64ri8", "ADD64ri32", "SUB64ri8", "SUB64ri32"}, Name) &&
       IsSmall(2)) ||
      (Name == "LEA64r" && !Inst.getOperand(3).getReg() && IsSmall(4) &&
       X.kindOf(Inst.getOperand(1).getReg()) == RegisterKind::Quadword))
    Facts.Advances = X.setOf(Inst.getOperand(1).getReg());
  if (Facts.Advances && (Name == "MOV64rr" || Name == "LEA64r"))
    Facts.Displacement = Name == "LEA64r" ? Inst.getOperand(4).getImm() : 0;
  Facts.Aligns = is_contained({"AND64ri8", "AND64ri32"}, Name) && IsSmall(2) &&
                 isPowerOf2_64(-Inst.getOperand(2).getImm());
}

static std::optional<int64_t> stackStepOf(const Target &X, StringRef Name,
                                          const MCInstrDesc &Desc,
                                          const MCInst &Inst,
                                          const InstructionFacts &Facts) {
  RegisterSet Stack = X.setOf(X.Reg.RSP);
  StringRef Family = Name.take_while(isUpper);
  int64_t Width = Name.contains("16") ? 2 : 8;
  bool IsPair = Name.drop_front(Family.size()).starts_with("2");
  bool PopsIntoItself = Desc.getNumDefs() != 0 && Facts.Names.contains(Stack);
  if (is_contained({"PUSH", "PUSHF", "PUSHP"}, Family))
    return IsPair ? -2 * Width : -Width;
  if (is_contained({"POP", "POPF", "POPP"}, Family) && !PopsIntoItself)
    return IsPair ? 2 * Width : Width;
  if (Family == "LEAVE" || Family == "ENTER")
    return std::nullopt;
  if (!Facts.Writes.contains(Stack))
    return 0;
  bool IsSum =
      is_contained({"ADD64ri8", "ADD64ri32", "SUB64ri8", "SUB64ri32"}, Name);
  if (!IsSum && (Name != "LEA64r" || Inst.getOperand(3).getReg()))
    return std::nullopt;
  const MCOperand &Step = Inst.getOperand(IsSum ? 2 : 4);
  if (!Step.isImm() || Inst.getOperand(1).getReg() != X.Reg.RSP)
    return std::nullopt;
  return Family == "SUB" ? -Step.getImm() : Step.getImm();
}

static bool hasOddAddress(const Target &X, const MCInst &Inst, unsigned First) {
  MCRegister Segment = Inst.getOperand(First + 4).getReg();
  return any_of(std::array{First, First + 2}, [&](unsigned I) {
    MCRegister R = Inst.getOperand(I).getReg();
    return R && R != X.Reg.RIP &&
           (Segment || X.kindOf(R) != RegisterKind::Quadword);
  });
}

InstructionFacts describe(const Target &X, const MCInstrInfo &MII,
                          const MCInst &Inst) {
  StringRef Name = MII.getName(Inst.getOpcode());
  const MCInstrDesc &Desc = MII.get(Inst.getOpcode());
  bool IsRelative = !Desc.operands().empty() &&
                    Desc.operands()[0].OperandType == MCOI::OPERAND_PCREL;
  InstructionFacts Facts;
  describeRegisters(X, Name, Desc, Inst, Facts);
  Facts.Prefixed = prefixesOf(Name, Inst.getFlags());
  Facts.Relative = IsRelative ? Inst.getOperand(0) : relativeOperand(X, Inst);
  if (Inst.size() == 1 && Inst.getOperand(0).isReg())
    Facts.TargetRegister = Inst.getOperand(0).getReg();
  if (Name.size() == 5 &&
      (Name.starts_with("CMPS") || Name.starts_with("SCAS")))
    Facts.StringComparison = Name.lower();
  if (Facts.Traits.Divides == Divider::Integer && Facts.Traits.Loads)
    describeDivision(Name, Facts);
  describeRole(X, Name, Inst, Facts);
  describeAdvance(X, Name, Inst, Facts);
  Facts.StackStep = stackStepOf(X, Name, Desc, Inst, Facts);
  if (std::optional<unsigned> First = Facts.Traits.AddressIndex) {
    Facts.HasOddAddress = hasOddAddress(X, Inst, *First);
    if (X.isGeneral(Inst.getOperand(*First).getReg()) && !Facts.HasOddAddress &&
        !Inst.getOperand(*First + 2).getReg() &&
        Inst.getOperand(*First + 3).isImm())
      Facts.Displacement = Inst.getOperand(*First + 3).getImm();
  }
  if (Name.starts_with("JCC_"))
    Facts.When = Condition(Inst.getOperand(1).getImm());
  // A segment, or 32-bit addresses.
  if (!Facts.StringComparison.empty())
    Facts.Prefixed.HasOthers |= any_of(Inst, [&X](const MCOperand &Operand) {
      return Operand.isReg() &&
             !is_contained({MCRegister(), X.Reg.RSI, X.Reg.RDI},
                           Operand.getReg());
    });
  return Facts;
}

} // namespace fenceline
