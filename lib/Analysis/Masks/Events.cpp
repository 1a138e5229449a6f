// Merges a block's instructions with the edits that are planned for it, and
// marks each place between them where one more mask would fit. A mask waits for
// the state, and so does all that is computed from its result. The later it
// stands, the less that is:
//
//     movl (%rsi), %eax            # a mask here would cost three cycles more
//     shrl $7, %eax
//     andl $255, %eax
//     addq %rdx, %rax              # than one here
//     movq (%rax), %rcx

#include "Analysis/Masks/Events.h"
#include "Analysis/Liveness.h"

using namespace llvm;

namespace fenceline {

using Action = MaskEdit::Action;

static constexpr RegisterSet Maskable =
    RegisterSet::allGeneral() | RegisterSet::flags();

bool passesSecretsOn(const Target &X, const MaskRules &Rules,
                     const InstructionView &View) {
  return View.Traits.Time == Timing::Invariant && !View.Traits.Stores &&
         View.Traits.Memory != Access::Stack &&
         (Maskable - Rules.Frame - X.setOf(Rules.State)).contains(View.Writes);
}

static RegisterFlow overwriting(RegisterSet R) { return {{}, {}, R, R}; }

static MaskEvent eventOf(const Target &X, const MaskEdit &Edit) {
  MaskEvent Event = {Edit.Position};
  RegisterSet R = X.setOf(Edit.Reg);
  switch (Edit.What) {
  case Action::Fence:
    Event.Moves = overwriting(Maskable);
    break;
  case Action::Mask:
    Event.Awaited = R;
    [[fallthrough]];
  case Action::Clear:
    Event.Moves = overwriting(R | RegisterSet::flags());
    break;
  case Action::Shift:
    // A shift leaves the top bit, so it cannot stand for a mask of a secret.
    Event.Revealed = R;
    break;
  case Action::ComputeAddress:
    Event.Moves = overwriting(R);
    Event.Moves.Inputs = X.setOf(Edit.Where.Base) | X.setOf(Edit.Where.Index);
    break;
  default:
    break;
  }
  return Event;
}

/// `asm goto` leaves from the middle of its block, but the cut follows flows
/// only from the end.
static bool jumpsFromMiddle(const Target &X, const MachineInstr &MI) {
  return MI.getOpcode() == TargetOpcode::INLINEASM_BR &&
         any_of(make_range(std::next(MI.getIterator()),
                           MI.getParent()->instr_end()),
                [&X](const MachineInstr &Later) {
                  return !emitsNoCode(Later) && Later.getOpcode() != X.Op.JMP_1;
                });
}

static MaskEvent eventOf(const Target &X, const MaskRules &Rules,
                         MachineInstr &MI) {
  MaskEvent Event = {&MI};
  if (const StatementModel *Model = Rules.modelOf(MI)) {
    Event.Revealed =
        jumpsFromMiddle(X, MI) ? Maskable : Model->Reads & Maskable;
    Event.Moves = overwriting(Model->Replaces);
    return Event;
  }
  if (MI.getOpcode() == X.Op.LFENCE) {
    Event.Moves = overwriting(Maskable);
    return Event;
  }
  // An `or` that is marked as reading the flags is a mask that Edges.cpp has
  // put inside a guard.
  if (MI.getOpcode() == X.Op.OR64rr && MI.readsRegister(X.Reg.EFLAGS, nullptr))
    return eventOf(X, {Action::Mask, &MI, MI.getOperand(0).getReg()});
  InstructionView View = viewOf(X, MI);
  switch (View.Kind) {
  case Transfer::None:
    break;
  case Transfer::Jump:
    return Event;
  case Transfer::ConditionalJump:
    Event.Revealed = View.revealed();
    Event.MayGuard = Rules.MayGuard && Rules.MayGuard(MI);
    Event.Awaited = RegisterSet::flags();
    return Event;
  default:
    // Dead registers too: a mispredicted return or jump could bring them to
    // code that takes them for harmless, and a callee may push them.
    Event.Revealed = View.revealed() & RegisterSet::allGeneral();
    Event.Moves = overwriting(Maskable);
    return Event;
  }

  Event.Moves = View;
  if (passesSecretsOn(X, Rules, View))
    return Event;
  Event.Moves.Inputs = {};
  // Where there are secrets the state is all ones, and stays so whatever the
  // flags are.
  if (Event.Moves.Writes == X.setOf(Rules.State) &&
      MI.getOpcode() == X.Op.CMOV64rm)
    Event.Awaited = RegisterSet::flags();
  else
    Event.Revealed = View.Inputs;
  return Event;
}

std::vector<MaskEvent> listMaskEvents(const Target &X, const MaskRules &Rules,
                                      MachineBasicBlock &Block,
                                      const MaskPlan &Plan) {
  SmallVector<std::pair<MachineInstr *, RegisterSet>, 32> Steps;
  RegisterSet Live = liveOut(X, Block);
  Steps.emplace_back(nullptr, Live);
  for (MachineInstr &MI : reverse(Block))
    if (!MI.isDebugInstr() && !MI.isPosition()) {
      Live = effectsOf(X, MI).liveBefore(Live);
      Steps.emplace_back(&MI, Live);
    }

  std::vector<MaskEvent> Events;
  ArrayRef<MaskEdit> Edits = Plan.Edits;
  ArrayRef<MaskSource> Sources = Plan.Sources;
  bool IsPastBranch = false;
  for (auto [MI, LiveBefore] : reverse(Steps)) {
    // An indirect branch has to land on its endbr64.
    if (!IsPastBranch && !(MI && MI->getOpcode() == X.Op.ENDBR64)) {
      MaskEvent &Room = Events.emplace_back(MaskEvent{MI});
      Room.HasRoomBefore = true;
      Room.Live = LiveBefore;
    }
    std::optional<RegisterSet> Redirected;
    for (; !Edits.empty() && Edits[0].Position == MI;
         Edits = Edits.drop_front())
      if (Edits[0].What == Action::Redirect)
        Redirected = X.setOf(Edits[0].Where.Base);
      else
        Events.push_back(eventOf(X, Edits[0]));
    if (!MI || emitsNoCode(*MI))
      continue;
    MaskEvent &Event = Events.emplace_back(eventOf(X, Rules, *MI));
    Event.Revealed |= Redirected.value_or(Event.Moves.AddressedBy);
    if (!Sources.empty() && Sources[0].Load == MI)
      Event.Source = &Sources.consume_front();
    IsPastBranch |=
        MI->isTerminator() || (MI->getOpcode() == TargetOpcode::INLINEASM_BR &&
                               !jumpsFromMiddle(X, *MI));
  }
  assert(Edits.empty() && Sources.empty() && "the plan is out of order");
  return Events;
}

std::vector<MaskDelays> findMaskDelays(ArrayRef<MaskEvent> Events) {
  // Delays are capped. Far into a stretch of arithmetic, the last branch lies
  // long back, so the state is ready and a mask does not wait for it.
  static constexpr int8_t Longest = 4;
  std::vector<MaskDelays> Before(Events.size());
  constexpr int8_t NothingWaits = -1;
  MaskDelays Now;
  Now.fill(NothingWaits);
  auto Raise = [&Now](RegisterSet Registers, int8_t Delay) {
    for (unsigned R : Registers)
      Now[R] = std::max(Now[R], std::min(Delay, Longest));
  };
  for (auto [Event, Delays] : zip(reverse(Events), reverse(Before))) {
    int8_t Onward = NothingWaits;
    for (unsigned R : Event.Moves.Writes)
      Onward = std::max(Onward, Now[R]);
    for (unsigned R : Event.Moves.Replaces)
      Now[R] = NothingWaits;
    // A move is done by renaming. Nearly all else takes one cycle.
    if (Onward != NothingWaits && Event.Moves.Inputs)
      Raise(Event.Moves.Inputs, int8_t(Onward + !Event.MI->isMoveReg()));
    Raise(Event.Revealed, 0);
    Raise(Event.Awaited, 1);
    transform(Now, Delays.begin(),
              [](int8_t Delay) { return std::max<int8_t>(Delay, 0); });
  }
  return Before;
}

} // namespace fenceline
