// The fence-based form of each mitigation, for all that has no masks.
//
// Guarantee: nothing that an attacker can observe runs while a branch is
// unsettled (SLH) or while a branch, load or store is (SESES). At the minimal
// and LVI levels, an instruction waits only for the loads that it would reveal.
// Anything may be pending at a label that can be entered, so only a branch that
// leaves our code needs a fence on its way. Assumes that code is entered at
// labels, after calls and at the slots that Layout.h finds. Leaves open: call
// depth, which no fence protects.
//
//     jb    1f                     lfence
//     ret                          jb    1f
//   1:                             lfence; shlq $0, (%rsp); lfence; ret
//     movq  (%rdi), %rax         1:
//     addq  $8, %rdi               lfence
//     movq  (%rax), %rax           movq  (%rdi), %rax
//                                  addq  $8, %rdi
//                                  lfence      # SESES only
//                                  movq  (%rax), %rax
//
// One pass over the statements has the Rewriter replace those that need it, and
// tells Fences what each does. The planner of compiled code places the fences.
//
// No fence goes straight after a prefix or sti, inside a sequence that finds a
// thread-local variable, or into the stub that returns from a signal.

#include "Asm/Fences.h"
#include "Asm/Graph.h"
#include "Asm/Landings.h"
#include "Asm/Rewriter.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {

struct SectionState {
  /// The statements that must stay joined to the next instruction: prefixes,
  /// and labels that give its exact address.
  SmallVector<Statement *> Joined;
  /// The linker rewrites the sequence that finds a thread-local variable.
  bool IsInTLSSequence = false;
  /// Unwinders know the stub that returns from a signal by its exact bytes.
  bool IsInSignalReturn = false;
  /// Whether no way leads here, as after a return.
  bool IsDead = false;
  /// A named label (Landings.h) that stands at the next instruction. Of
  /// several, it is the likeliest to be meant as that instruction's exact
  /// address.
  const Statement *Named = nullptr;
  /// The last instruction, if control can run on from it to here.
  Statement *Last = nullptr;
};

class Protector {
public:
  Protector(Listing &L, const Policy &P, ArrayRef<ComputedLayout> Fixed);
  void run();

private:
  bool isEntry(const MCSymbol *Label) const;
  bool isFencedOnArrival(const MCSymbol *Target) const;

  Statement &firstPart(Statement &S) const {
    return State->Joined.empty() ? S : *State->Joined.front();
  }
  FenceSite before(Statement &S) const {
    return FenceSite::before(firstPart(S));
  }
  void prepend(Statement &S, const Twine &Text);
  void replace(Statement &S, std::optional<std::string> Text);

  void protectData(Statement &S);
  void protectConditional(Statement &S);
  void protectIndirect(Statement &S, Transfer Kind);
  void protectReturn(Statement &S);
  void protectInstruction(Statement &S);
  bool keepsAtLabel(Statement &S);
  void warnOfCallDepth(const Statement &S);
  void visitInstruction(Statement &S);
  void visitEntry(const Statement &S);
  void visit(Statement &S);
  void settleBehindLast();

  /// An instruction at a named label, with the first of its prefixes.
  struct AtLabel {
    const Statement *Label, *First, *Instruction;
  };

  Listing &L;
  const Policy &P;
  Fences Fencer;
  Rewriter Rewrites;
  std::vector<SectionState> Sections;
  SectionState *State = nullptr;
  /// The prefixes of the instruction in hand, and those that are joined to it.
  Prefixes Prefixed;
  /// See Landings.h for pinned labels, and Fences.h for closed ones.
  DenseSet<const MCSymbol *> Pinned, Closed;
  std::vector<AtLabel> MayBeDisplaced;
  bool HasWarnedOfDepth = false;
};

} // namespace

Protector::Protector(Listing &L, const Policy &P,
                     ArrayRef<ComputedLayout> Fixed)
    : L(L), P(P), Fencer(L, P), Rewrites(L, P), Sections(L.Sections.size()),
      Pinned(findPinnedLabels(L)) {
  // Where branches count, nearly every label has one pending all the same.
  if (Fencer.coversLoads() && !Fencer.coversBranches())
    Closed = findClosedLabels(L, Fixed);
}

bool Protector::isEntry(const MCSymbol *Label) const {
  SymbolFacts Facts = L.factsOf(Label);
  return L.From.Within != Scope::File || Facts.IsGlobal || Facts.Uses ||
         Facts.Type == SymbolType::Function;
}

/// The linker may replace a global or an ifunc by a plain function.
bool Protector::isFencedOnArrival(const MCSymbol *Target) const {
  SymbolFacts Facts = L.factsOf(Target);
  return Facts.IsHere || (Facts.IsDefined && !Facts.IsGlobal &&
                          !Facts.IsIFunc && !Pinned.contains(Target));
}

void Protector::prepend(Statement &S, const Twine &Text) {
  firstPart(S).Before += Text.str();
  L.HasChanged = true;
}

/// Replaces the instruction, and its prefixes with it.
void Protector::replace(Statement &S, std::optional<std::string> Text) {
  if (!Text)
    return;
  bool CountsFromItself = !S.Facts.isDirectBranch() && S.Facts.Relative.isImm();
  if (Prefixed.HasOthers || CountsFromItself ||
      any_of(State->Joined,
             [](const Statement *Part) { return Part->What == Kind::Label; }))
    return L.refuse(S,
                    "this has to be rewritten, but a prefix or a table "
                    "depends on its exact form",
                    "simplify it");
  S.Text = std::move(*Text);
  S.IsRewritten = true;
  for (Statement *Prefix : State->Joined)
    Prefix->Text.clear();
  L.HasChanged = true;
}

void Protector::protectData(Statement &S) {
  InstructionView Step = S.Facts;
  if (P.SESES.coversWrongPaths() && Step.Traits.Divides != Divider::None &&
      Step.Traits.Loads) {
    Fencer.settleAll(before(S));
    replace(S, Rewrites.splitDivision(S));
    return Fencer.addWritten(Transfer::Fence);
  }
  // A prefix in bytes may have changed which registers it uses.
  if (Prefixed.HasOthers) {
    Step.Inputs = Step.Writes = RegisterSet::all();
    Step.Replaces = {};
    if (Step.Traits.Memory != Access::None)
      Step.AddressedBy = RegisterSet::all();
  }
  Fencer.add(Step, before(S));
  if (S.Facts.StringComparison.empty() || Prefixed.Repeats == Repeat::Never)
    return;
  if (Fencer.coversLoads()) {
    replace(S, Rewrites.unrollComparison(S, Prefixed.Repeats));
    Fencer.addWritten(Transfer::Fence);
  }
  // The processor may guess that the loop goes on, and read past its end.
  Fencer.addWritten(Transfer::ConditionalJump);
}

/// A jump gets a detour if its taken side needs code of its own, or if its
/// target may have moved out of reach.
void Protector::protectConditional(Statement &S) {
  bool Leaves = (Fencer.coversBranches() || Fencer.coversLoads()) &&
                !isFencedOnArrival(S.Target);
  bool MayFallShort = S.Facts.Kind == Transfer::ShortJump &&
                      !L.factsOf(S.Target).IsHere &&
                      (Fencer.coversBranches() || P.needsEveryIndirectBranch());
  bool GoesToNext = S.LastOperand == 0 && !S.Target;
  bool NeedsDetour = !GoesToNext && (Leaves || MayFallShort || S.NeedsGOT);
  std::optional<FenceSite> OnDetour;
  if (NeedsDetour && S.LastOperand == 0) {
    L.refuse(S, "this branch needs a detour", "write it as a mnemonic");
  } else if (NeedsDetour) {
    std::optional<std::string> Jump =
        S.NeedsGOT ? Rewrites.branchThrough(S, Transfer::IndirectJump, Prefixed)
                   : "jmp " + S.lastOperand().str();
    S.Text = S.Text.substr(0, S.LastOperand) + "98761f; jmp 98762f; 98761: ";
    if (Leaves || S.NeedsGOT)
      OnDetour = FenceSite::within(S, S.Text.size());
    S.Text += Jump.value_or("") + "; 98762:";
    S.IsRewritten = L.HasChanged = true;
  }
  Fencer.addJump(S.Facts, before(S), S.Target, OnDetour);
}

void Protector::protectIndirect(Statement &S, Transfer Kind) {
  // Every level of SESES fences these, whatever is pending.
  if (S.Facts.TargetRegister && P.SESES.isOn()) {
    prepend(S, "lfence; ");
    Fencer.addWritten(Transfer::Fence);
  }
  InstructionView Step = S.Facts;
  Step.Kind = Kind;
  Fencer.add(Step, before(S));
  if (!P.needsEveryIndirectBranch())
    return;
  if (State->IsInTLSSequence)
    L.refuse(S, "the linker rewrites this call, so it cannot be hardened",
             "reach the variable through @tlsdesc or @gottpoff");
  else if (S.Relocation == "tlscall")
    replace(S, Rewrites.callDescriptor(S, Prefixed));
  else if (!S.Facts.TargetRegister || P.Indirect.isOn())
    replace(S, Rewrites.branchThrough(S, Kind, Prefixed));
}

void Protector::protectReturn(Statement &S) {
  Fencer.add(S.Facts, before(S));
  if (!P.SESES.isOn())
    return;
  // A jump to a pinned label must not miss this.
  while (!State->Joined.empty() && State->Joined.front()->Subject)
    State->Joined.erase(State->Joined.begin());
  prepend(S, inATT(S, "shlq $0, (%rsp)") + "; lfence; ");
}

void Protector::warnOfCallDepth(const Statement &S) {
  Transfer Kind = S.Facts.Kind;
  SymbolFacts Callee = L.factsOf(S.Target);
  // The compiler counts the frame around an `asm` statement.
  bool IsUncounted =
      L.From.Within == Scope::Function
          ? Kind == Transfer::Return
          : Kind == Transfer::IndirectCall ||
                (Kind == Transfer::Call && !Callee.IsDefined && !Callee.IsHere);
  if (P.CallDepth.isOn() && IsUncounted &&
      !std::exchange(HasWarnedOfDepth, true))
    L.report(Severity::Warning, S,
             "call depth is not tracked in assembly, so a return of this "
             "function may find the return stack empty; write it in C");
}

void Protector::protectInstruction(Statement &S) {
  // Whoever jumps to a pinned label has fenced, and so must we.
  if (any_of(State->Joined, [](auto *Part) { return Part->Subject; }))
    Fencer.settleAll(before(S));

  Transfer Kind = S.Facts.Kind;
  assert(Kind != Transfer::Prefix && "a prefix is joined to its instruction");
  if (Kind == Transfer::None && S.startsTLSSequence()) {
    State->IsInTLSSequence = true;
    return Fencer.settleAll(before(S));
  }
  if (Kind == Transfer::None)
    return protectData(S);
  if (isConditional(Kind))
    return protectConditional(S);
  if (Kind == Transfer::Far && P.needsEveryIndirectBranch())
    L.report(Severity::Warning, S, "a far transfer is only fenced");

  if (isIndirect(Kind)) {
    protectIndirect(S, Kind);
  } else if (S.NeedsGOT) {
    protectIndirect(S, Kind == Transfer::Call ? Transfer::IndirectCall
                                              : Transfer::IndirectJump);
  } else if (Kind == Transfer::Return) {
    protectReturn(S);
  } else if (Kind == Transfer::Jump) {
    if (S.LeadsToMasks || !isFencedOnArrival(S.Target))
      Fencer.settleAll(before(S));
    Fencer.addJump(S.Facts, before(S), S.Target);
  } else if (S.Facts.IsSystemCall && State->IsInSignalReturn) {
    // rt_sigreturn takes no register, and nothing runs past it.
    Fencer.enterFromAnywhere();
  } else {
    Fencer.add(S.Facts, before(S));
  }
  State->IsInTLSSequence &= Kind == Transfer::Fence || Kind == Transfer::Unmask;
}

/// Protects \p S with nothing in front of it, if it is at a named label and can
/// do without. Otherwise notes that it may lose its place there.
bool Protector::keepsAtLabel(Statement &S) {
  if (!State->Named)
    return false;
  FenceAtLabel Where = chooseFenceAt(L, P, *State->Named, S);
  if (Where == FenceAtLabel::InFront || !Fencer.startsFromAnywhere()) {
    MayBeDisplaced.push_back({State->Named, &firstPart(S), &S});
    return false;
  }
  Fencer.dropSteps();
  if (Where == FenceAtLabel::Behind) {
    S.After = "; lfence";
    L.HasChanged = true;
    Fencer.addWritten(Transfer::Fence);
  }
  return true;
}

void Protector::visitInstruction(Statement &S) {
  Prefixed = S.Facts.Prefixed;
  for (const Statement *Part : State->Joined)
    Prefixed.add(Part->Facts.Prefixed);
  warnOfCallDepth(S);
  if (S.IsMasked)
    Fencer.enterFenced();
  if (!keepsAtLabel(S))
    protectInstruction(S);
  State->Joined.clear();
  State->Named = nullptr;
  State->IsDead = reachAfter(S.Facts.Kind) == Reach::Never;
  State->IsInSignalReturn = S.Facts.PreparesSignalReturn;
  State->Last = State->IsDead ? nullptr : &S;
  if (State->IsDead)
    Fencer.enterFromAnywhere();
  if (S.LeadsToMasks)
    settleBehindLast();
}

/// For a label that control may arrive at, and for whatever is not our code.
void Protector::visitEntry(const Statement &S) {
  SymbolFacts Label = L.factsOf(S.Subject);
  if (Closed.contains(S.Subject) && S.What == Kind::Label)
    Fencer.enterAt(S.Subject, State->Last, State->IsDead);
  else if (Label.StartsPatch)
    Fencer.enterFenced();
  else
    Fencer.enterFromAnywhere();
  const Statement *Named = std::exchange(*State, {}).Named;
  if (!L.isCode(S) || S.isData())
    return;
  Landing Earlier = Named ? L.factsOf(Named->Subject).Lands : Landing::Mark;
  State->Named = Label.Lands > Earlier ? &S : Named;
}

void Protector::visit(Statement &S) {
  // A function that ends in a call of abort() must not return into the next.
  if (S.EndsFunction && State->Last &&
      is_contained({Transfer::Call, Transfer::IndirectCall},
                   State->Last->Facts.Kind))
    settleBehindLast();
  if (S.What == Kind::Padding)
    State->Named = nullptr;
  if (S.What == Kind::Directive || S.What == Kind::Padding)
    return;
  if (S.IsEntered)
    Fencer.enterFromAnywhere();
  // Such a trap only stops a CPU that runs straight on past a jump or a return.
  // A fence before it would be dead code.
  else if (S.Facts.IsTrap && State->IsDead && State->Joined.empty())
    return;

  bool IsCode = L.isCode(S) && !S.isData();
  if (IsCode &&
      (Pinned.contains(S.Subject) || S.Facts.Kind == Transfer::Prefix)) {
    assert(!Closed.contains(S.Subject) && "a pinned label is an entry");
    State->Joined.push_back(&S);
    if (L.factsOf(S.Subject).IsPatchSite)
      Fencer.settleAll(before(S));
    State->Last = nullptr;
  } else if (S.IsMasked && !S.NeedsGOT) {
    *State = {};
    Fencer.enterFromAnywhere();
    if (reachAfter(S.Facts.Kind) != Reach::Never && !L.From.sharesState())
      State->Last = &S;
  } else if (IsCode && S.What == Kind::Instruction) {
    visitInstruction(S);
  } else if (!IsCode || isEntry(S.Subject)) {
    visitEntry(S);
  }
}

/// For code that runs on into masks, or off the end of the text, where the
/// linker puts other code, as in `.init`.
void Protector::settleBehindLast() {
  if (State->Last)
    Fencer.settleAll(FenceSite::behind(*State->Last));
}

/// The fences of the compiled code around a statement are planned as if no load
/// or branch had a say in %rsp.
static bool leavesStackUnsettled(const Listing &L, const Policy &P) {
  return L.From.Within == Scope::Function && P.SESES.followsValues() &&
         any_of(L.Statements, [&L](const Statement &S) {
           return L.isCode(S) && S.Facts.Kind == Transfer::None &&
                  !S.Facts.StackStep;
         });
}

void Protector::run() {
  auto SwitchTo = [this](unsigned Section) {
    State = &Sections[Section];
    Fencer.switchTo(Section);
  };
  if (L.From.StartsFenced && !Sections.empty()) {
    SwitchTo(0);
    Fencer.enterFenced();
  }
  for (Statement &S : L.Statements) {
    SwitchTo(S.Section);
    if (L.startsFunction(S))
      Rewrites.enter(S.Subject);
    visit(S);
  }
  if (L.From.Within != Scope::Function || L.From.sharesState())
    for (unsigned Section = 0; Section != Sections.size(); ++Section) {
      SwitchTo(Section);
      settleBehindLast();
    }
  Fencer.write();

  for (auto [Label, First, S] : MayBeDisplaced)
    if (!First->Before.empty() || S->IsRewritten)
      checkDisplaced(L, *Label, *S);
  if (L.From.Protected == Protection::Misread || leavesStackUnsettled(L, P)) {
    L.Statements.emplace_back().Text = "lfence";
    L.HasChanged = true;
  }
}

void protect(Listing &L, const Policy &P, ArrayRef<ComputedLayout> Fixed) {
  Protector(L, P, Fixed).run();
}

} // namespace fenceline::assembly
