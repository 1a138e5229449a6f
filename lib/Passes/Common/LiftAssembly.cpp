// Turns each simple `asm` statement into the instructions that it holds, so
// that the plans for masks and fences see them as they see compiled code. This
// comes after LLVM's last optimisation, so nothing moves or removes them.
//
// A statement is simple if it has no label, directive or branch, takes the same
// time for all data, and uses only the general registers that it declares.

#include "Analysis/Liveness.h"
#include "Asm/Harden.h"
#include "Passes/Common/InlineAssembly.h"
#include "Passes/Common/StatementOperands.h"
#include "X86/Builder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

namespace {
class Lifter {
public:
  Lifter(const Context &C, MachineInstr &MI)
      : C(C), X(C.X), MI(MI), Declared(X, MI) {}
  /// Returns false, and changes nothing, if the statement is not simple.
  bool run();

private:
  bool keepsToDeclarations(ArrayRef<assembly::PlainInstruction> Code) const;
  void emit(const assembly::PlainInstruction &I, bool HasFlags) const;

  const Context &C;
  const Target &X;
  MachineInstr &MI;
  StatementOperands Declared;
};
} // namespace

bool Lifter::keepsToDeclarations(
    ArrayRef<assembly::PlainInstruction> Code) const {
  constexpr RegisterSet Ordinary =
      RegisterSet::allGeneral() | RegisterSet::flags();
  RegisterSet Known = Declared.Given;
  for (const assembly::PlainInstruction &I : Code) {
    if (!(Known & Ordinary).contains(I.Facts.Needs) ||
        !((Declared.Changeable & Ordinary) - frameRegisters(X, C.MF))
             .contains(I.Facts.Writes))
      return false;
    Known |= I.Facts.Writes;
  }
  return Known.contains(Declared.Expected);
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
  StringRef Template = MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName();
  // A number that is unique to the statement is not known yet.
  if (MI.getOpcode() != TargetOpcode::INLINEASM || Template.contains("{:uid}"))
    return false;
  std::optional<std::string> Text = Declared.fillIn();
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
      if (definesMacros(*C.MF.getFunction().getParent()) ||
          !Lifter(C, MI).run())
        break;
    }
}

} // namespace fenceline
