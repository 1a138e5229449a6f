// Chooses the cheapest protection that fits each `asm` statement. This comes
// after LLVM's last optimisation, so nothing moves or removes what is lifted.
//
// - A simple statement (Asm/Simple.cpp) is lifted, if it is in AT&T syntax and
//   uses only the general registers that it declares. That takes optimised
//   code, and masks or a level of SESES that follows values.
// - Under SLH without SESES, a straight statement (Asm/Straight.cpp) needs no
//   fence after it. It needs none before it either, if each access is through
//   an operand or a register that it has not changed.
// - There too, one that branches only within itself shares the state. It must
//   not push, pop or give a result in the flags.

#include "Analysis/Liveness.h"
#include "Passes/Common/InlineAssembly.h"
#include "Passes/Common/StatementOperands.h"
#include "X86/Builder.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace fenceline {

using assembly::Protection;
using assembly::SimpleInstruction;
using assembly::StraightCode;

namespace {
class StatementPlanner {
public:
  StatementPlanner(const Context &C, MachineInstr &MI, bool MayLift)
      : C(C), X(C.X), MI(MI), Declared(X, MI),
        // Only the printer knows the number that is unique to the statement.
        MayLift(MayLift && !isGoto() && !templateOf(MI).contains("{:uid}")),
        MayModel(C.P.SLH.isOn() && !C.P.SESES.isOn() && !C.isNaked()) {}
  Protection run();

private:
  bool isGoto() const { return MI.getOpcode() == TargetOpcode::INLINEASM_BR; }
  assembly::StatementSummary read() const;
  Protection choose(const assembly::StatementSummary &Summary) const;
  bool canLift(ArrayRef<SimpleInstruction> Code) const;
  bool canShareState() const;
  void lift(ArrayRef<SimpleInstruction> Code);
  void shareState();
  void keepEarlierFlags();
  StatementModel model(const StraightCode &Code) const;

  const Context &C;
  const Target &X;
  MachineInstr &MI;
  StatementOperands Declared;
  /// Whether the plans can take a simple statement, and a straight one.
  bool MayLift, MayModel;
};
} // namespace

assembly::StatementSummary StatementPlanner::read() const {
  // Only Linux's tables say how control comes to a label of `asm goto`.
  bool IsOfUse = MayLift || (MayModel && (!isGoto() || C.P.Kernel.IsLinux));
  std::optional<std::string> Text = IsOfUse ? Declared.fillIn() : std::nullopt;
  if (!Text)
    return {};
  assembly::StatementSummary Summary = threadHardener().summarize(*Text, C.P);
  // Text that stays can still be found Misread. Lifting cannot be undone.
  if (C.Statements.Macros.mayBeUsedIn(*Text))
    Summary.Simple.clear();
  return Summary;
}

/// The instructions may use only the flags and general registers that the
/// statement declares, and must write each of its outputs.
bool StatementPlanner::canLift(ArrayRef<SimpleInstruction> Code) const {
  constexpr RegisterSet Ordinary =
      RegisterSet::allGeneral() | RegisterSet::flags();
  RegisterSet Known = Declared.Given;
  for (const SimpleInstruction &I : Code) {
    if (!(Known & Ordinary).contains(I.Facts.Needs) ||
        !((Declared.Changeable & Ordinary) - frameRegisters(X, C.MF))
             .contains(I.Facts.Writes))
      return false;
    Known |= I.Facts.Writes;
  }
  return !Code.empty() && Known.contains(Declared.Expected);
}

/// Handing the state back changes the flags, so they must hold no result.
bool StatementPlanner::canShareState() const {
  RegisterSet Live = MI.getNextNode() ? liveBefore(X, *MI.getNextNode())
                                      : liveOut(X, *MI.getParent());
  return C.State.SLHState && !isGoto() && !(Live & RegisterSet::flags());
}

Protection
StatementPlanner::choose(const assembly::StatementSummary &Summary) const {
  if (MayLift && canLift(Summary.Simple))
    return Protection::Lifted;
  if (!MayModel || !Summary.Straight)
    return Protection::Separate;
  if (Summary.Straight->Branches)
    return canShareState() ? Protection::SharesState : Protection::Separate;
  return Summary.Straight->HasOutOfLinePart ? Protection::CoveredInLine
                                            : Protection::Covered;
}

void StatementPlanner::lift(ArrayRef<SimpleInstruction> Code) {
  RegisterSet Written;
  for (const auto &[Inst, Facts, StandsInFor] : Code) {
    MachineInstrBuilder New = Builder::before(X, MI).emit(Inst.getOpcode());
    for (unsigned N = 0; N != Inst.size(); ++N) {
      const MCOperand &Operand = Inst.getOperand(N);
      if (StandsInFor && N == Facts.Traits.AddressIndex) {
        addAddress(New, Address::read(MI, *StandsInFor));
        N += 4;
      } else if (Operand.isImm()) {
        New.addImm(Operand.getImm());
      } else if (N < New->getDesc().getNumDefs()) {
        New.addDef(Operand.getReg());
      } else {
        RegisterSet Set = X.setOf(Operand.getReg());
        New.addReg(Operand.getReg(),
                   getUndefRegState(!Facts.Needs.contains(Set)));
      }
    }
    // To LLVM, inc and bt overwrite all the flags. A use keeps alive those that
    // they leave alone.
    if ((Facts.Writes - Facts.Replaces - Facts.Needs) & Written &
        RegisterSet::flags())
      New.addReg(X.Reg.EFLAGS, RegState::Implicit);
    Written |= Facts.Writes;
  }
  // An empty statement stays, since no load may be moved across it.
  while (MI.getNumOperands() != InlineAsm::MIOp_FirstOperand)
    MI.removeOperand(MI.getNumOperands() - 1);
  setTemplate(MI, "");
}

void StatementPlanner::shareState() {
  // The move gives a loop at the very start a block before it, for its first
  // masks. Assembly keeps the state in the sign of %r10, and compiled masks
  // need it in every bit.
  setTemplate(MI, "movq %r10, %r10\n" + templateOf(MI) + "\nsarq $$63, %r10");
  MachineInstrBuilder(C.MF, MI)
      .addReg(X.Reg.R10, RegState::Implicit)
      .addReg(X.Reg.R10, RegState::ImplicitDefine)
      .addReg(X.Reg.EFLAGS, RegState::ImplicitDefine | RegState::Dead);
}

/// A statement may count on the flags of the one before it, although no rule
/// lets it. Once they look live, no mask is put between the two.
void StatementPlanner::keepEarlierFlags() {
  MachineInstr *Earlier = MI.getPrevNode();
  while (Earlier && !(effectsOf(X, *Earlier).Writes & RegisterSet::flags()))
    Earlier = Earlier->getPrevNode();
  if (Earlier && Earlier->isInlineAsm()) {
    Earlier->clearRegisterDeads(X.Reg.EFLAGS);
    MachineInstrBuilder(C.MF, MI).addReg(X.Reg.EFLAGS, RegState::Implicit);
  }
}

static bool areEqual(const Address &A, const Address &B) {
  return A.sumsSameRegisters(B) && A.Segment == B.Segment &&
         A.Displacement.isIdenticalTo(B.Displacement);
}

StatementModel StatementPlanner::model(const StraightCode &Code) const {
  // Masks take registers that look free, so the statement must declare its own.
  RegisterSet General = RegisterSet::allGeneral() - X.setOf(X.Reg.RSP);
  bool DeclaresAll =
      (Declared.Given | Declared.Changeable).contains(Code.Needs & General) &&
      Declared.Changeable.contains(Code.Writes & General);
  StatementModel Model;
  Model.NeedsFence =
      !Code.HasKnownAccesses || !DeclaresAll ||
      (Code.HasVariableTime && C.P.SLH.Level == SLHLevel::Strong);
  Model.Reads = Code.Needs | (Code.Branches ? Declared.Given : RegisterSet());
  Model.Replaces = Code.Replaces;
  Model.CanRedirect = true;
  for (const StraightCode::Pointer &P : Code.Accesses) {
    Address A = P.StandsInFor
                    ? Address::read(MI, *P.StandsInFor)
                    : Address{P.Base, MachineOperand::CreateImm(P.Offset)};
    Model.CanRedirect &=
        P.StandsInFor && all_of(Declared.Addresses, [&](unsigned First) {
          return areEqual(A, Address::read(MI, First));
        });
    if (P.Segment)
      A.Segment = P.Segment;
    if (none_of(Model.Addresses, [&A](auto &Old) { return areEqual(A, Old); }))
      Model.Addresses.push_back(A);
  }
  return Model;
}

Protection StatementPlanner::run() {
  assembly::StatementSummary Summary = read();
  Protection Chosen = choose(Summary);
  if (Chosen == Protection::Lifted) {
    lift(Summary.Simple);
    return Chosen;
  }
  if (MayModel && (Chosen == Protection::Separate ||
                   (Summary.Straight->Needs & RegisterSet::flags())))
    keepEarlierFlags();
  if (Chosen == Protection::Separate)
    return Chosen;
  C.Statements.Models[&MI] = model(*Summary.Straight);
  if (Chosen == Protection::SharesState)
    shareState();
  setProtection(MI, Chosen);
  return Chosen;
}

void planStatements(const Context &C) {
  bool Lifts = (C.P.SLH.masks() || C.P.SESES.followsValues()) && !C.isNaked() &&
               !C.MF.getFunction().hasOptNone();
  for (MachineBasicBlock &Block : C.MF) {
    // A statement that stays may count on the flags of an earlier one. If the
    // earlier one were lifted, a mask could come between the two.
    bool MayLift = Lifts;
    for (MachineInstr &MI : make_early_inc_range(reverse(Block)))
      if (MI.isInlineAsm() && !emitsNoCode(MI))
        MayLift &= StatementPlanner(C, MI, MayLift).run() == Protection::Lifted;
  }
}

StatementModels takeStatementModels(const Context &C) {
  StatementModels Models =
      std::exchange(C.Statements.Models, StatementModels());
  for (const MachineBasicBlock &Block : C.MF)
    for ([[maybe_unused]] const MachineInstr &MI : Block)
      assert(
          Models.contains(&MI) ==
              (MI.isInlineAsm() && protectionOf(MI) != Protection::Separate) &&
          "a step has copied or replaced a statement since it was planned");
  return Models;
}

} // namespace fenceline
