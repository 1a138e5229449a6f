// Turns each simple `asm` statement into the instructions that it holds, so
// that the plans for masks and fences see them as they see compiled code. This
// comes after LLVM's last optimisation, so nothing moves or removes them.
//
// A statement is simple if it has no label, directive or branch, takes the same
// time for all data, and uses only the general registers that it declares.

#include "Analysis/Liveness.h"
#include "Asm/Harden.h"
#include "Passes/Common/InlineAssembly.h"
#include "X86/Builder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

namespace {
class Lifter {
public:
  Lifter(const Context &C, MachineInstr &MI);
  /// Returns false, and changes nothing, if the statement is not simple.
  bool run();

private:
  std::optional<std::string> spell(unsigned Number, StringRef Modifier) const;
  std::optional<std::string> fillInOperands() const;
  bool keepsToDeclarations(ArrayRef<assembly::PlainInstruction> Code) const;
  void emit(const assembly::PlainInstruction &I, bool HasFlags) const;

  const Context &C;
  const Target &X;
  MachineInstr &MI;
  /// For each of the statement's operands, the index of its flag word.
  SmallVector<unsigned> Groups;
  RegisterSet Given, Changeable, Expected;
};
} // namespace

Lifter::Lifter(const Context &C, MachineInstr &MI) : C(C), X(C.X), MI(MI) {
  for (unsigned I = InlineAsm::MIOp_FirstOperand;
       I < MI.getNumOperands() && MI.getOperand(I).isImm();
       I +=
       InlineAsm::Flag(MI.getOperand(I).getImm()).getNumOperandRegisters() +
       1) {
    Groups.push_back(I);
    InlineAsm::Flag Group(MI.getOperand(I).getImm());
    for (unsigned N = 1; N <= Group.getNumOperandRegisters(); ++N) {
      const MachineOperand &Operand = MI.getOperand(I + N);
      if (!Operand.isReg() || Operand.isUndef())
        continue;
      RegisterSet Set = X.setOf(Operand.getReg());
      (Operand.isDef() ? Changeable : Given) |= Set;
      if (Operand.isDef() && !Operand.isDead() && !Group.isClobberKind())
        Expected |= Set;
    }
  }
}

std::optional<std::string> Lifter::spell(unsigned Number,
                                         StringRef Modifier) const {
  if (Number >= Groups.size())
    return std::nullopt;
  InlineAsm::Flag Group(MI.getOperand(Groups[Number]).getImm());
  const MachineOperand &Operand = MI.getOperand(Groups[Number] + 1);
  RegisterKind Width = StringSwitch<RegisterKind>(Modifier)
                           .Case("b", RegisterKind::Byte)
                           .Case("w", RegisterKind::Word)
                           .Case("k", RegisterKind::Doubleword)
                           .Case("q", RegisterKind::Quadword)
                           .Default(RegisterKind::Other);
  if (!Modifier.empty() && Width == RegisterKind::Other)
    return std::nullopt;
  if (Group.isMemKind())
    return assembly::standInForAddress(Groups[Number] + 1);
  if (Group.getNumOperandRegisters() != 1)
    return std::nullopt;
  if (Operand.isImm())
    return "$" + itostr(Operand.getImm());
  if (!Operand.isReg() || !X.isGeneral(Operand.getReg()))
    return std::nullopt;
  MCRegister R = Modifier.empty() ? Operand.getReg().asMCReg()
                                  : X.resize(Operand.getReg(), Width);
  if (!R)
    return std::nullopt;
  return "%" +
         StringRef(C.MF.getSubtarget().getRegisterInfo()->getName(R)).lower();
}

std::optional<std::string> Lifter::fillInOperands() const {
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

bool Lifter::keepsToDeclarations(
    ArrayRef<assembly::PlainInstruction> Code) const {
  constexpr RegisterSet Ordinary =
      RegisterSet::allGeneral() | RegisterSet::flags();
  RegisterSet Known = Given;
  for (const assembly::PlainInstruction &I : Code) {
    if (!(Known & Ordinary).contains(I.Facts.Needs) ||
        !((Changeable & Ordinary) - frameRegisters(X, C.MF))
             .contains(I.Facts.Writes))
      return false;
    Known |= I.Facts.Writes;
  }
  return Known.contains(Expected);
}

void Lifter::emit(const assembly::PlainInstruction &I, bool HasFlags) const {
  MachineInstrBuilder New = Builder::before(X, MI).emit(I.Inst.getOpcode());
  for (unsigned N = 0; N != I.Inst.size(); ++N) {
    const MCOperand &Operand = I.Inst.getOperand(N);
    if (I.StandsInFor && N == I.Facts.Traits.AddressIndex) {
      addAddress(New, Address::read(MI, *I.StandsInFor));
      N += 4;
    } else if (Operand.isImm()) {
      New.addImm(Operand.getImm());
    } else if (N < New->getDesc().getNumDefs()) {
      New.addDef(Operand.getReg());
    } else {
      RegisterSet Set = X.setOf(Operand.getReg());
      New.addReg(Operand.getReg(),
                 getUndefRegState(!I.Facts.Needs.contains(Set)));
    }
  }
  // LLVM takes inc or bt to end the life of the flags that they leave alone.
  if (HasFlags && ((I.Facts.Writes - I.Facts.Replaces - I.Facts.Needs) &
                   RegisterSet::flags()))
    New.addReg(X.Reg.EFLAGS, RegState::Implicit);
}

bool Lifter::run() {
  if (MI.getOpcode() != TargetOpcode::INLINEASM ||
      MI.getInlineAsmDialect() != InlineAsm::AD_ATT)
    return false;
  std::optional<std::string> Text = fillInOperands();
  auto Code = Text ? threadHardener().readPlain(*Text) : std::nullopt;
  if (!Code || !keepsToDeclarations(*Code))
    return false;
  bool HasFlags = false;
  for (const assembly::PlainInstruction &I : *Code) {
    emit(I, HasFlags);
    HasFlags |= I.Facts.Writes.contains(RegisterSet::flags());
  }
  // An empty statement stays, since no load may be moved across it.
  while (MI.getNumOperands() != InlineAsm::MIOp_FirstOperand)
    MI.removeOperand(MI.getNumOperands() - 1);
  MI.getOperand(InlineAsm::MIOp_AsmString).ChangeToES("");
  return true;
}

void liftSimpleAssembly(const Context &C) {
  bool HasPlans = C.P.SLH.masks() || C.P.SESES.followsValues();
  if (!HasPlans || C.isNaked() || C.MF.getFunction().hasOptNone())
    return;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : make_early_inc_range(reverse(Block))) {
      if (!MI.isInlineAsm() || emitsNoCode(MI))
        continue;
      // A macro can have an instruction's name. And a statement that stays may
      // count on the flags of an earlier one, which a mask would change.
      if (StringRef(C.MF.getFunction().getParent()->getModuleInlineAsm())
              .contains_insensitive(".macro") ||
          !Lifter(C, MI).run())
        break;
    }
}

} // namespace fenceline
