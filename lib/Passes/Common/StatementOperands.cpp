// LLVM fills in the operands only in the assembly printer, which is too late
// for a plan. This does the same for the common forms. What it gives is only
// ever read: the statement itself is still printed by LLVM.

#include "Passes/Common/StatementOperands.h"
#include "Asm/Harden.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace fenceline {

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
  StringRef Rest = MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName();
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
    // Any name would do, but it may have to be a number.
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
