// LLVM fills in the operands only in the assembly printer, which is too late
// for a plan. This does the same for the common forms. The result is only
// summarised, never assembled: LLVM still prints the statement itself.

#include "Passes/Common/StatementOperands.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace fenceline {

using assembly::Protection;

StringRef templateOf(const MachineInstr &MI) {
  return MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName();
}

void setTemplate(MachineInstr &MI, const Twine &Text) {
  MI.getOperand(InlineAsm::MIOp_AsmString)
      .ChangeToES(MI.getMF()->createExternalSymbolName(Text.str()));
}

/// A protection is kept as one more operand, a symbol that the text never uses.
/// So LLVM copies and compares it with the instruction, and MIR shows it.
static constexpr std::pair<Protection, const char *> ProtectionNames[] = {
    {Protection::Covered, "fenceline.covered"},
    {Protection::CoveredInLine, "fenceline.covered-in-line"},
    {Protection::SharesState, "fenceline.shares-state"}};

Protection protectionOf(const MachineInstr &MI) {
  for (const MachineOperand &Operand :
       drop_begin(MI.operands(), InlineAsm::MIOp_FirstOperand))
    for (auto [Kind, Name] : ProtectionNames)
      if (Operand.isSymbol() && StringRef(Operand.getSymbolName()) == Name)
        return Kind;
  return Protection::Separate;
}

void setProtection(MachineInstr &MI, Protection Chosen) {
  assert(protectionOf(MI) == Protection::Separate && "it is chosen once");
  const auto *Named = find_if(
      ProtectionNames, [Chosen](auto &Entry) { return Entry.first == Chosen; });
  assert(Named != std::end(ProtectionNames) && "this one is never recorded");
  // The source location and implicit registers have to follow every operand.
  SmallVector<MachineOperand> Rest;
  for (unsigned I = MI.getNumOperands() - 1;
       I >= InlineAsm::MIOp_FirstOperand && MI.findInlineAsmFlagIdx(I) < 0;
       --I) {
    Rest.push_back(MI.getOperand(I));
    MI.removeOperand(I);
  }
  MachineInstrBuilder New(*MI.getMF(), MI);
  New.addImm(InlineAsm::Flag(InlineAsm::Kind::Imm, 1))
      .addExternalSymbol(Named->second);
  for (const MachineOperand &Operand : reverse(Rest))
    New.add(Operand);
}

StatementOperands::StatementOperands(const Target &X, const MachineInstr &MI)
    : X(X), MI(MI) {
  unsigned I = InlineAsm::MIOp_FirstOperand;
  while (I < MI.getNumOperands() && MI.getOperand(I).isImm()) {
    Groups.push_back(I);
    InlineAsm::Flag Group(MI.getOperand(I).getImm());
    if (Group.isMemKind())
      Addresses.push_back(I + 1);
    for (unsigned N = 1; N <= Group.getNumOperandRegisters(); ++N) {
      const MachineOperand &Operand = MI.getOperand(I + N);
      if (!Operand.isReg() || Operand.isUndef())
        continue;
      assert(!Operand.getReg().isVirtual() && "it has no register yet");
      RegisterSet Set = X.setOf(Operand.getReg());
      (Operand.isDef() ? Changeable : Given) |= Set;
      if (Operand.isDef() && !Operand.isDead() && !Group.isClobberKind())
        Expected |= Set;
    }
    I += Group.getNumOperandRegisters() + 1;
  }
}

/// `Other` if \p Modifier gives no width.
static RegisterKind widthOf(StringRef Modifier) {
  return StringSwitch<RegisterKind>(Modifier)
      .Case("b", RegisterKind::Byte)
      .Case("w", RegisterKind::Word)
      .Case("k", RegisterKind::Doubleword)
      .Case("q", RegisterKind::Quadword)
      .Default(RegisterKind::Other);
}

static bool keepsForm(StringRef Modifier) {
  return Modifier.empty() || widthOf(Modifier) != RegisterKind::Other;
}

std::optional<std::string>
StatementOperands::spellRegister(MCRegister R, StringRef Modifier) const {
  if (!X.isGeneral(R) || !keepsForm(Modifier))
    return std::nullopt;
  if (!Modifier.empty())
    R = X.resize(R, widthOf(Modifier));
  if (!R)
    return std::nullopt;
  const TargetRegisterInfo &Names =
      *MI.getMF()->getSubtarget().getRegisterInfo();
  return "%" + StringRef(Names.getName(R)).lower();
}

std::optional<std::string> StatementOperands::spell(unsigned Number,
                                                    StringRef Modifier) const {
  if (Number >= Groups.size())
    return std::nullopt;
  InlineAsm::Flag Group(MI.getOperand(Groups[Number]).getImm());
  const MachineOperand &Operand = MI.getOperand(Groups[Number] + 1);
  if (Group.isMemKind() && keepsForm(Modifier))
    return assembly::standInForAddress(Groups[Number] + 1);
  if (Group.getNumOperandRegisters() != 1)
    return std::nullopt;
  if (Operand.isReg())
    return spellRegister(Operand.getReg(), Modifier);
  if (Operand.isMBB())
    return assembly::standInForLabel();
  if (!Operand.isImm() && !Operand.isGlobal())
    return std::nullopt;
  std::string Value =
      Operand.isImm() ? itostr(Operand.getImm()) : "fenceline_any_symbol";
  if (keepsForm(Modifier))
    return "$" + Value;
  return is_contained({"a", "c", "P"}, Modifier) ? std::optional(Value)
                                                 : std::nullopt;
}

std::optional<std::string> StatementOperands::fillIn() const {
  if (MI.getInlineAsmDialect() != InlineAsm::AD_ATT)
    return std::nullopt;
  std::string Text;
  StringRef Rest = templateOf(MI);
  while (true) {
    StringRef Literal = Rest.take_until([](char C) { return C == '$'; });
    Text += Literal;
    Rest = Rest.drop_front(Literal.size());
    if (!Rest.consume_front("$"))
      return Text;
    if (Rest.consume_front("$")) {
      Text += '$';
      continue;
    }
    // The printer will choose a unique number. Any number reads the same.
    if (Rest.consume_front("{:uid}")) {
      Text += "98760";
      continue;
    }
    bool HasBraces = Rest.consume_front("{");
    unsigned Number = 0;
    StringRef Modifier;
    if (Rest.consumeInteger(10, Number))
      return std::nullopt;
    if (HasBraces)
      std::tie(Modifier, Rest) = Rest.split('}');
    Modifier.consume_front(":");
    std::optional<std::string> Spelt = spell(Number, Modifier);
    if (!Spelt)
      return std::nullopt;
    Text += *Spelt;
  }
}

} // namespace fenceline
