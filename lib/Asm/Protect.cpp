// The fence-based form of each mitigation, for all that has no masks.
//
// Guarantee: nothing that an attacker can observe runs while a branch is
// unsettled (SLH) or while a branch, load or store is (SESES). At the minimal
// level, an access waits only for the loads that its address depends on. One
// pass over each section tracks what is unsettled. Anything may be at a label
// that can be entered, so only a branch that leaves our code needs a fence on
// its way. Assumes that code is entered at labels, after calls and at the slots
// that Layout.h finds. Leaves open: call depth, which no fence protects.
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

#include "Asm/Room.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {

/// What has happened since the last fence.
struct Unsettled {
  bool Branch = true, Load = true, Store = true;
  /// The registers that may depend on those loads.
  RegisterSet Loaded = RegisterSet::all();

  static Unsettled nothing() { return {false, false, false, {}}; }
};

struct SectionState {
  Unsettled Open;
  /// The statements that must stay joined to the next instruction: prefixes,
  /// and labels that give its exact address.
  SmallVector<Statement *> Joined;
  /// The linker rewrites the sequence that finds a thread-local variable.
  bool IsInTLSSequence = false;
  /// Unwinders know the stub that returns from a signal by its exact bytes.
  bool IsInSignalReturn = false;
  /// Whether no way leads here, as after a return.
  bool IsDead = false;
  /// The least clear of the named labels that stand at the next instruction.
  const Statement *Named = nullptr;
  /// The last instruction, if control can run off the end of the text from it.
  Statement *Last = nullptr;
};

class Protector {
public:
  Protector(Listing &L, const Policy &P);
  void run();

private:
  void findPinnedLabels();
  void findScratchUses();
  bool isEntry(const MCSymbol *Label) const;
  bool isFencedOnArrival(const MCSymbol *Target) const;
  bool canUseScratch(const Statement &S) const;
  bool isScratchDead(const Statement &S) const;

  std::string fenceIf(bool Needed);
  std::string settleValues();
  std::string settleAll();
  std::string settleIfLoaded(RegisterSet Registers);
  std::string loadOperand(const Statement &S, StringRef Operand,
                          StringRef Into);

  void visitInstruction(Statement &S);
  void keepAtLabel(Statement &S);
  void fenceEnd(SectionState &Section);
  void prepend(Statement &S, const Twine &Text);
  void replace(Statement &S, const Twine &Text);
  void protectData(Statement &S);
  void splitDivision(Statement &S);
  void unrollComparison(Statement &S);
  void protectConditional(Statement &S);
  std::string branchThrough(Statement &S, Transfer Kind);
  void protectIndirect(Statement &S, Transfer Kind);
  void protectReturn(Statement &S);
  void warnOfCallDepth(const Statement &S);

  Listing &L;
  const Policy &P;
  const Target &X;
  bool FencesLoads, FencesBranches;
  std::vector<SectionState> Sections;
  SectionState *State = nullptr;
  /// Those of the instruction in hand, with any that are joined to it.
  Prefixes Prefixed;
  /// The *pinned* labels, which must stay directly before their instructions.
  DenseSet<const MCSymbol *> Pinned;
  /// The functions that name %r11; null stands for the code before the first.
  DenseSet<const MCSymbol *> UsingScratch;
  const MCSymbol *Function = nullptr;
  bool HasWarnedOfDepth = false;
};

} // namespace

Protector::Protector(Listing &L, const Policy &P)
    : L(L), P(P), X(L.MC.X), FencesLoads(P.SESES.coversData()),
      FencesBranches(P.SESES.coversWrongPaths() || P.SLH.isOn()),
      Sections(L.Sections.size()) {}

void Protector::findPinnedLabels() {
  std::vector<bool> FollowsPrefix(L.Sections.size());
  for (const Statement &S : L.Statements) {
    if (S.What == Kind::Instruction)
      FollowsPrefix[S.Section] = S.Facts.Kind == Transfer::Prefix;
    if (S.What != Kind::Label)
      continue;
    if (FollowsPrefix[S.Section] || L.factsOf(S.Subject).Lands == Landing::Mark)
      Pinned.insert(S.Subject);
  }
}

void Protector::findScratchUses() {
  const MCSymbol *Owner = nullptr;
  for (const Statement &S : L.Statements)
    if (L.startsFunction(S))
      Owner = S.Subject;
    else if (S.Facts.Names & X.setOf(X.Reg.R11))
      UsingScratch.insert(Owner);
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

/// The ABI passes nothing in %r11, but the functions of one file may. A call
/// through a pointer or to an import is taken to leave the file.
bool Protector::canUseScratch(const Statement &S) const {
  bool Leaves = S.Facts.Kind == Transfer::IndirectCall || S.NeedsGOT ||
                StringRef(S.Relocation).starts_with("gotpcrel");
  return L.From.SparesScratch && S.LastOperand != 0 &&
         (Leaves && Function ? !UsingScratch.contains(Function)
                             : UsingScratch.empty());
}

/// Whether no file may keep a value in %r11 here. The compiler leaves it free
/// around a statement, and the ABI lets the PLT destroy it. A thunk that pushed
/// the GOT's entry would not do for the latter: a static program may get here
/// before it has relocated itself, and linkers make only a load direct.
bool Protector::isScratchDead(const Statement &S) const {
  return canUseScratch(S) && (L.From.Within == Scope::Function || S.NeedsGOT ||
                              StringRef(S.Relocation).starts_with("gotpcrel"));
}

std::string Protector::fenceIf(bool Needed) {
  if (!Needed)
    return "";
  State->Open = Unsettled::nothing();
  return "lfence; ";
}

/// For an instruction that reveals its operands.
std::string Protector::settleValues() {
  return fenceIf((FencesBranches && State->Open.Branch) ||
                 (FencesLoads && State->Open.Load));
}

/// For an instruction that reveals no more than \p Registers.
std::string Protector::settleIfLoaded(RegisterSet Registers) {
  return fenceIf((FencesBranches && State->Open.Branch) ||
                 (FencesLoads && (State->Open.Loaded & Registers)));
}

/// For an access, or a way out of our code.
std::string Protector::settleAll() {
  return FencesLoads && State->Open.Store ? fenceIf(true) : settleValues();
}

static StringRef lastOperand(const Statement &S) {
  return StringRef(S.Text).substr(S.LastOperand);
}

/// \p Operand is spelt in the statement's own syntax.
std::string Protector::loadOperand(const Statement &S, StringRef Operand,
                                   StringRef Into) {
  std::string Text = settleAll();
  State->Open.Load = true;
  return (S.IsIntel ? Text + "mov " + Into + ", " + Operand + "; "
                    : Text + "mov " + Operand + ", %" + Into + "; ")
      .str();
}

void Protector::prepend(Statement &S, const Twine &Text) {
  std::string Added = Text.str();
  Statement &First = State->Joined.empty() ? S : *State->Joined.front();
  First.Before += Added;
  L.HasChanged |= !Added.empty();
}

/// Replaces the instruction, and its prefixes with it.
void Protector::replace(Statement &S, const Twine &Text) {
  bool CountsFromItself = !S.Facts.isDirectBranch() && S.Facts.Relative.isImm();
  if (Prefixed.HasOthers || CountsFromItself ||
      any_of(State->Joined,
             [](const Statement *Part) { return Part->What == Kind::Label; }))
    return L.refuse(S,
                    "this has to be rewritten, but a prefix or a table "
                    "depends on its exact form",
                    "simplify it");
  S.Text = Text.str();
  S.IsRewritten = true;
  for (Statement *Prefix : State->Joined)
    Prefix->Text.clear();
  L.HasChanged = true;
}

void Protector::splitDivision(Statement &S) {
  MCRegister Free = isScratchDead(S) || (S.Dead & X.setOf(X.Reg.R11))
                        ? X.Reg.R11
                        : findDead(X, RegisterSet::allGeneral() - S.Dead);
  if (S.Facts.DivisorKind == RegisterKind::Other || S.LastOperand == 0 ||
      (!Free && !addressBelow(L, S, 0)))
    return L.refuse(
        S, "this divides by a value that it loads, so no fence fits between",
        "load the operand into a register first");
  std::string Scratch =
      L.nameOf(X.resize(Free ? Free : X.Reg.R11, S.Facts.DivisorKind));
  std::string Text, Restore;
  if (Free) {
    Text = loadOperand(S, lastOperand(S), Scratch);
  } else {
    // The register waits past the red zone.
    constexpr int64_t Depth = 136;
    Text = settleAll();
    Text += inATT(S, "leaq -128(%rsp), %rsp; pushq %r11; lfence; mov " +
                         *addressBelow(L, S, Depth) + ", %" + Scratch) +
            "; ";
    Restore = "; popq %r11; leaq 128(%rsp), %rsp; lfence";
  }
  Text += fenceIf(true);
  replace(S, Text + inATT(S, S.Facts.Division + " %" + Scratch + Restore));
}

/// Each value that `repe cmps` loads decides whether it loads another.
void Protector::unrollComparison(Statement &S) {
  std::string Text = settleAll();
  StringRef Leave = Prefixed.Repeats == Repeat::WhileEqual ? "jne" : "je";
  replace(S, Text + inATT(S, "98761: lfence; jrcxz 98762f; lfence; " +
                                 S.Facts.StringComparison +
                                 "; leaq -1(%rcx), %rcx; lfence; " + Leave +
                                 " 98762f; jmp 98761b; 98762:"));
  State->Open = {};
}

void Protector::protectData(Statement &S) {
  const OpcodeTraits &Traits = S.Facts.Traits;
  if (P.SESES.coversWrongPaths() && Traits.Divides != Divider::None &&
      Traits.Loads)
    return splitDivision(S);
  bool ComparesInLoop =
      !S.Facts.StringComparison.empty() && Prefixed.Repeats != Repeat::Never;
  if (FencesLoads && ComparesInLoop)
    return unrollComparison(S);
  Unsettled &Open = State->Open;
  bool Accesses = Traits.Loads || Traits.Stores;
  if (Accesses && P.SESES.Level == SESESLevel::Full)
    prepend(S, settleAll());
  else if (Traits.Memory == Access::Unknown ||
           (Accesses && Prefixed.HasOthers) ||
           (Traits.Time == Timing::Variable && P.SESES.coversWrongPaths()))
    prepend(S, settleValues());
  else if (Accesses)
    prepend(S, settleIfLoaded(S.Facts.AddressedBy));
  else if (Traits.Time == Timing::Variable)
    prepend(S, settleIfLoaded({}));
  // A prefix in bytes may have changed which registers it uses.
  if (Traits.Memory == Access::Unknown || Prefixed.HasOthers)
    Open.Loaded = RegisterSet::all();
  else if (Traits.Loads || (Open.Loaded & S.Facts.Needs))
    Open.Loaded |= S.Facts.Writes;
  else
    Open.Loaded -= S.Facts.Replaces;
  // The processor may guess that the loop goes on, and read past its end.
  Open.Branch |= ComparesInLoop;
  Open.Load |= Traits.Loads;
  Open.Store |= Traits.Stores;
}

void Protector::protectConditional(Statement &S) {
  bool NeedsFence =
      (FencesBranches || FencesLoads) && !isFencedOnArrival(S.Target);
  bool MayFallShort = S.Facts.Kind == Transfer::ShortJump &&
                      !L.factsOf(S.Target).IsHere &&
                      (FencesBranches || P.needsEveryIndirectBranch());
  bool GoesToNext = S.LastOperand == 0 && !S.Target;
  prepend(S, P.SESES.Level == SESESLevel::LVI && S.Facts.When
                 ? settleIfLoaded(RegisterSet::flags() | S.SettlesForNext)
                 : settleValues());
  State->Open.Branch = true;
  if (GoesToNext || !(NeedsFence || MayFallShort || S.NeedsGOT))
    return;
  if (S.LastOperand == 0)
    return L.refuse(S, "this branch needs a detour", "write it as a mnemonic");
  // The detour's fences do nothing for the other edge.
  SaveAndRestore Untaken(State->Open);
  std::string Detour =
      S.NeedsGOT ? branchThrough(S, Transfer::IndirectJump)
                 : fenceIf(NeedsFence) + "jmp " + lastOperand(S).str();
  S.Text = S.Text.substr(0, S.LastOperand) +
           "98761f; jmp 98762f; 98761: " + Detour + "; 98762:";
  S.IsRewritten = true;
  L.HasChanged = true;
}

/// The memory that holds the target of \p S: its operand, or its GOT entry.
static std::string targetSlot(const Statement &S) {
  if (!S.Facts.isDirectBranch())
    return lastOperand(S).str();
  std::string Entry =
      lastOperand(S).rsplit('@').first.trim("() \t").str() + "@GOTPCREL";
  return S.IsIntel ? "[rip + " + Entry + "]" : Entry + "(%rip)";
}

/// A protected branch to the target of \p S. Empty after an error.
std::string Protector::branchThrough(Statement &S, Transfer Kind) {
  MCRegister Register = S.Facts.TargetRegister;
  bool MayTakeScratch = P.SESES.isOn() && L.mayHaveShadowStack();
  if (!Register && !isScratchDead(S) && S.LastOperand != 0 &&
      (!MayTakeScratch || canUseScratch(S)))
    if (auto Branch = branchThroughMemory(L, P, Kind, S, Prefixed)) {
      S.UsesThunk = true;
      if (MayTakeScratch)
        S.TakesScratch = ScratchUse::OnShadowStack;
      return settleAll() + *Branch;
    }
  if (Register ? Register == X.Reg.RSP : !isScratchDead(S)) {
    L.refuse(S, "no register is known to be free for this branch's target",
             "load it into one first");
    return "";
  }
  if (!Register)
    S.TakesScratch = ScratchUse::Always;
  std::string Name = L.nameOf(Register ? Register : X.Reg.R11);
  std::string Text = Register ? "" : loadOperand(S, targetSlot(S), Name);
  Text += P.SESES.isOn() ? fenceIf(true) : settleAll();
  StringRef Mnemonic = Kind == Transfer::IndirectCall ? "call " : "jmp ";
  S.UsesThunk = P.Indirect.isOn();
  if (S.UsesThunk)
    return Text + Mnemonic.str() + requireRetpoline(L, P, Kind, Name, Prefixed);
  return Text + inATT(S, (Prefixed.NoTrack ? "notrack " : "") + Mnemonic +
                             "*%" + Name);
}

void Protector::protectIndirect(Statement &S, Transfer Kind) {
  if (!P.needsEveryIndirectBranch())
    return prepend(S, settleAll());
  if (State->IsInTLSSequence || S.Relocation == "tlscall")
    return L.refuse(S,
                    "the linker rewrites this call, so it cannot be hardened",
                    "reach the variable through @gottpoff");
  if (S.Facts.TargetRegister && !P.Indirect.isOn())
    return prepend(S, fenceIf(true));
  replace(S, branchThrough(S, Kind));
}

void Protector::protectReturn(Statement &S) {
  prepend(S, settleAll());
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

void Protector::visitInstruction(Statement &S) {
  Prefixed = S.Facts.Prefixed;
  for (const Statement *Part : State->Joined)
    Prefixed.add(Part->Facts.Prefixed);
  warnOfCallDepth(S);
  // Whoever jumps to a pinned label has fenced, and so must we.
  if (any_of(State->Joined, [](auto *Part) { return Part->Subject; }))
    prepend(S, settleAll());

  Transfer Kind = S.Facts.Kind;
  switch (Kind) {
  case Transfer::Prefix:
    break;
  case Transfer::Fence:
    State->Open = Unsettled::nothing();
    return;
  case Transfer::Unmask:
    return prepend(S, settleAll());
  case Transfer::None:
    if (S.startsTLSSequence()) {
      State->IsInTLSSequence = true;
      return prepend(S, settleAll());
    }
    return protectData(S);
  case Transfer::ConditionalJump:
  case Transfer::ShortJump:
    return protectConditional(S);
  case Transfer::Jump:
  case Transfer::Call:
    if (S.NeedsGOT) {
      protectIndirect(S, Kind == Transfer::Call ? Transfer::IndirectCall
                                                : Transfer::IndirectJump);
    } else if (Kind == Transfer::Call || S.LeadsToMasks ||
               !isFencedOnArrival(S.Target)) {
      prepend(S, settleAll());
    } else if (State->Open.Loaded & S.SettlesForNext) {
      prepend(S, fenceIf(true));
    }
    break;
  case Transfer::IndirectJump:
  case Transfer::IndirectCall:
    protectIndirect(S, Kind);
    break;
  case Transfer::Return:
    protectReturn(S);
    break;
  default:
    if (P.needsEveryIndirectBranch())
      L.report(Severity::Warning, S, "a far transfer is only fenced");
    [[fallthrough]];
  case Transfer::System:
  case Transfer::Stop:
    // rt_sigreturn takes no register, and nothing runs past it.
    if (!(S.Facts.IsSystemCall && State->IsInSignalReturn))
      prepend(S, settleAll());
    break;
  }
  State->IsInTLSSequence = false;
  State->Open = {};
}

/// \p S has been protected as if control arrived at its label. If that has put
/// something in its place, this finds another way, or makes sure that the label
/// was not meant to mark it.
void Protector::keepAtLabel(Statement &S) {
  Statement &First = State->Joined.empty() ? S : *State->Joined.front();
  if (First.Before.empty() && !S.hasGrown())
    return;
  const InstructionFacts &Facts = S.Facts;
  bool IsData = Facts.Kind == Transfer::None;
  bool IsOrdinary = IsData && Facts.Traits.Time == Timing::Invariant &&
                    Facts.Traits.Memory != Access::Unknown;
  // These can fault on the stack alone, which no handler waits for, and they
  // hold no target for a patcher to change.
  if (Facts.Kind == Transfer::Return || Facts.TargetRegister ||
      (IsData && Facts.Traits.Divides == Divider::None &&
       Facts.AddressedBy == X.setOf(X.Reg.RSP)))
    return;
  SymbolFacts Label = L.factsOf(State->Named->Subject);
  // At this level no register holds a secret, so one access reveals none as
  // long as nothing can use what it loads or stores. But no fence may come
  // between a system call and the end of its range.
  bool MayRunFirst =
      P.SLH.Level == SLHLevel::Loads && !FencesLoads &&
      ((Facts.IsSystemCall && !Label.StartsRange) ||
       (IsOrdinary && (Facts.Traits.Loads || Facts.Traits.Stores)));
  if (Facts.IsTrap || MayRunFirst) {
    First.Before.clear();
    S.After = MayRunFirst ? "; lfence" : "";
    State->Open = MayRunFirst ? Unsettled::nothing() : Unsettled();
    return;
  }
  if (Label.Lands == Landing::Unclear &&
      (Label.IsFallenInto || IsData || Facts.Kind == Transfer::System))
    L.refuse(*State->Named,
             "this label may stand for the exact address of the instruction on "
             "line " +
                 Twine(S.Where.Line) +
                 ", which needs protection in front of it",
             "if the label is only jumped to or called, say `.type LABEL, "
             "@function`");
}

/// For code that runs on into masks, or off the end of the text, where the
/// linker puts other code, as in `.init`.
void Protector::fenceEnd(SectionState &Section) {
  State = &Section;
  if (!State->Last || settleAll().empty())
    return;
  State->Last->After += "; lfence";
  L.HasChanged = true;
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
  findPinnedLabels();
  findScratchUses();
  if (L.From.StartsFenced && !Sections.empty())
    Sections.front().Open = Unsettled::nothing();
  for (Statement &S : L.Statements) {
    State = &Sections[S.Section];
    if (L.startsFunction(S))
      Function = S.Subject;
    if (S.What == Kind::Padding)
      State->Named = nullptr;
    if (S.What == Kind::Directive || S.What == Kind::Padding)
      continue;
    if (S.IsEntered)
      State->Open = {};
    // It only stops a CPU that runs straight on, and a fence would be dead
    // code.
    else if (S.Facts.IsTrap && State->IsDead && State->Joined.empty())
      continue;
    bool IsCode = L.isCode(S) && !S.isData();
    if (IsCode &&
        (Pinned.contains(S.Subject) || S.Facts.Kind == Transfer::Prefix)) {
      State->Joined.push_back(&S);
      if (L.factsOf(S.Subject).IsPatchSite)
        prepend(S, settleAll());
      State->Last = nullptr;
    } else if (S.IsMasked && !S.NeedsGOT) {
      *State = {};
      if (reachAfter(S.Facts.Kind) != Reach::Never && !L.From.sharesState())
        State->Last = &S;
    } else if (IsCode && S.What == Kind::Instruction) {
      if (S.IsMasked)
        State->Open = Unsettled::nothing();
      State->Open.Loaded -= S.IsGivenSettled;
      visitInstruction(S);
      if (State->Named)
        keepAtLabel(S);
      State->Joined.clear();
      State->Named = nullptr;
      State->IsDead = reachAfter(S.Facts.Kind) == Reach::Never;
      State->IsInSignalReturn = S.Facts.PreparesSignalReturn;
      State->Last = reachAfter(S.Facts.Kind) == Reach::Never ? nullptr : &S;
      if (S.LeadsToMasks || (S.Facts.Kind == Transfer::None &&
                             (State->Open.Loaded & S.SettlesForNext)))
        fenceEnd(*State);
    } else if (!IsCode || isEntry(S.Subject)) {
      const Statement *Named = IsCode ? State->Named : nullptr;
      *State = {};
      if (L.factsOf(S.Subject).StartsPatch)
        State->Open = Unsettled::nothing();
      Landing Lands = L.factsOf(S.Subject).Lands;
      bool IsLessClear =
          Lands > (Named ? L.factsOf(Named->Subject).Lands : Landing::Mark);
      State->Named = IsCode && IsLessClear ? &S : Named;
    }
  }
  if (L.From.Within != Scope::Function || L.From.sharesState())
    for (SectionState &Section : Sections)
      fenceEnd(Section);
  if (L.From.Protected == Protection::Misread || leavesStackUnsettled(L, P)) {
    L.Statements.emplace_back().Text = "lfence";
    L.HasChanged = true;
  }
}

void protect(Listing &L, const Policy &P) { Protector(L, P).run(); }

} // namespace fenceline::assembly
