// Finds what a text relies on in other files, and what hardening has changed in
// it that they could rely on: distances, the place of a fault, and %r11.
// Passes/Common/Reliances.cpp finds what C relies on.

#include "Asm/Marks.h"
#include "Analysis/Solver.h"
#include "Asm/Layout.h"
#include "Asm/Pointers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"
#include "llvm/Support/FormatVariadic.h"
#include <numeric>

using namespace llvm;

namespace fenceline::assembly {

using Code = ArrayRef<Statement *>;

static constexpr int64_t FarthestOffset = 0xffff;

/// If the slots of a table have kept their places, other files may still count
/// to them. The table's mark then has a *step*: the largest power of two, up to
/// this, that divides the distances of its slots.
static constexpr int64_t LargestStep = 16;

/// A \p Step of zero is for code in which no distance has been kept.
static std::string markForCounting(StringRef Symbol, int64_t Step = 0) {
  return ("__fenceline_another_file_counts_bytes_of_hardened." + Symbol +
          (Step ? ".step" + itostr(Step) : ""))
      .str();
}

SmallVector<std::string> marksForOffset(StringRef Symbol, int64_t Offset) {
  if (Offset <= 0 || Offset > FarthestOffset)
    return {};
  SmallVector<std::string> Marks = {markForCounting(Symbol)};
  for (int64_t Step = LargestStep; Offset % Step; Step /= 2)
    Marks.push_back(markForCounting(Symbol, Step));
  return Marks;
}

SmallVector<std::string> marksForIndex(StringRef Symbol, uint64_t Stride) {
  if (Stride <= 1 || Stride > LongestSlot)
    return {};
  return {markForCounting(Symbol)};
}

std::string markForFault(StringRef Symbol) {
  return ("__fenceline_a_handler_expects_a_fault_at_the_start_of_hardened." +
          Symbol)
      .str();
}

static std::string markForScratch(StringRef Symbol, ScratchUse When) {
  return ("__fenceline_a_caller_keeps_r11_which_is_lost_" +
          Twine(When == ScratchUse::OnShadowStack ? "on_a_shadow_stack_" : "") +
          "in_hardened." + Symbol)
      .str();
}

static std::string declare(StringRef Mark) {
  return formatv(".globl {0}\n.hidden {0}\n", Mark);
}

std::string relyInKernel(StringRef Mark) {
  return declare(Mark) + ".set " + Mark.str() + ", 1\n";
}

static bool isInstruction(const Statement *S) {
  return S->What == Kind::Instruction;
}

namespace {
class Marker {
public:
  Marker(Listing &L, const Policy &P);

  void markGrowth(Code Section,
                  const DenseMap<const Statement *, int64_t> &Steps);
  void markMovedFaults(Code Section);
  void markLostScratch(ArrayRef<std::vector<Statement *>> Sections);
  void markOffsets(const Statement &S);
  void markReliances(Code Section);

private:
  void offer(const Statement &Label,
             function_ref<std::string(StringRef)> MarkFor);
  void rely(ArrayRef<std::string> Marks);
  bool isImport(const MCSymbol *Symbol) const {
    return Symbol && Symbol->isUndefined() && !Defined.contains(Symbol);
  }
  bool ignoresDestination(const Statement &S) const;
  bool keepsScratchAt(Code Section, size_t Branch) const;

  Listing &L;
  const Policy &P;
  DenseSet<const MCSymbol *> Defined;
  const Statement *FirstLabel = nullptr;
};
} // namespace

Marker::Marker(Listing &L, const Policy &P) : L(L), P(P) {
  for (const Statement &S : reverse(L.Statements)) {
    Defined.insert(S.Subject);
    if (S.What == Kind::Label)
      FirstLabel = &S;
  }
}

/// Defines the mark that says that the code at \p Label has changed. If only
/// the same C file can name the label, the mark is local, and it is the
/// assembler that reports the duplicate.
void Marker::offer(const Statement &Label,
                   function_ref<std::string(StringRef)> MarkFor) {
  SymbolFacts Facts = L.factsOf(Label.Subject);
  StringRef Name = Label.Subject->getName();
  bool IsGlobal = Facts.IsGlobal;
  if (&Label == FirstLabel && !L.From.Owner.empty()) {
    Name = L.From.Owner;
    IsGlobal = L.From.OwnerIsGlobal;
  } else if (!L.isVisible(Label.Subject) || (!IsGlobal && Name.contains('.'))) {
    return;
  }
  // The linker may take another file's copy.
  if (Facts.IsWeak || L.Sections[Label.Section].IsInGroup)
    return;
  // Two copies of one file may meet once objcopy has renamed their functions.
  // lld lets equal values pass only if they are not zero.
  std::string Mark = L.spell(MarkFor(Name));
  L.Appendices.insert((IsGlobal ? declare(Mark) : "") + ".equiv " + Mark +
                      ", 2\n");
  L.HasChanged = true;
}

void Marker::rely(ArrayRef<std::string> Marks) {
  for (const std::string &Mark : Marks) {
    std::string Name = L.spell(Mark);
    L.Appendices.insert(
        P.Kernel.isKernel()
            ? relyInKernel(Name)
            : formatv(".pushsection {1}, \"aG\", @progbits, {0}, comdat\n"
                      "{2}{0}:\n.popsection\n",
                      Name, L.spell(".rodata." + Mark), declare(Name))
                  .str());
    L.HasChanged = true;
  }
}

/// \p Steps has the first statement of each table whose slots are kept.
void Marker::markGrowth(Code Section,
                        const DenseMap<const Statement *, int64_t> &Steps) {
  bool Grows = false;
  int64_t Step = 0;
  for (const Statement *S : reverse(Section)) {
    Grows = !S->isData() && !S->EndsFunction && (Grows || S->hasGrown());
    if (isInstruction(S))
      Step = Steps.lookup(S);
    if (Grows && S->What == Kind::Label && Step != 1)
      offer(*S, [Step](StringRef Name) { return markForCounting(Name, Step); });
  }
}

void Marker::markMovedFaults(Code Section) {
  const Target &X = L.MC.X;
  bool MayFault = false, HasMoved = false;
  for (const Statement *S : reverse(Section)) {
    const OpcodeTraits &Traits = S->Facts.Traits;
    if (S->What == Kind::Label && MayFault && HasMoved) {
      offer(*S, markForFault);
    } else if (S->isData() ||
               (isInstruction(S) && S->Facts.Kind != Transfer::Prefix)) {
      MayFault = Traits.Divides != Divider::None ||
                 ((Traits.Loads || Traits.Stores) &&
                  !(S->Facts.AddressedBy == X.setOf(X.Reg.RSP)));
      HasMoved = S->IsRewritten;
    }
    HasMoved |= !S->Before.empty();
  }
}

/// A function loses %r11 if one of its branches takes it, or if it calls or
/// jumps to such code in the same text.
void Marker::markLostScratch(ArrayRef<std::vector<Statement *>> Sections) {
  struct Function {
    SmallVector<const Statement *> Labels;
    ScratchUse Loses = ScratchUse::Never;
  };
  std::vector<Function> Functions;
  DenseMap<const MCSymbol *, SmallVector<size_t>> Callers;
  for (Code Section : Sections) {
    Functions.emplace_back();
    bool RunsOn = true;
    for (const Statement *S : Section) {
      if (S->What == Kind::Label && !RunsOn &&
          (L.startsFunction(*S) || L.isVisible(S->Subject))) {
        Functions.emplace_back();
        RunsOn = true;
      }
      Function &F = Functions.back();
      if (S->What == Kind::Label)
        F.Labels.push_back(S);
      if (S->Target)
        Callers[S->Target].push_back(Functions.size() - 1);
      F.Loses = std::max(F.Loses, S->TakesScratch);
      if (isInstruction(S) || S->EndsFunction)
        RunsOn = !S->EndsFunction && reachAfter(S->Facts.Kind) != Reach::Never;
    }
  }
  Solver<size_t> Work;
  Work.scheduleAll(seq(Functions.size()));
  Work.run([&](size_t N) {
    const Function &Callee = Functions[N];
    for (const Statement *Label : Callee.Labels)
      for (size_t Caller : Callers.lookup(Label->Subject))
        if (Functions[Caller].Loses < Callee.Loses) {
          Functions[Caller].Loses = Callee.Loses;
          Work.schedule(Caller);
        }
  });
  for (const Function &F : Functions)
    for (const Statement *Label : F.Labels)
      if (F.Loses != ScratchUse::Never)
        offer(*Label,
              [&F](StringRef Name) { return markForScratch(Name, F.Loses); });
}

void Marker::markOffsets(const Statement &S) {
  if (S.IsLeftAlone || L.Sections[S.Section].DescribesCode ||
      StringRef(S.Relocation).contains("got"))
    return;
  for (const MCExpr *Expression : S.Values)
    if (MCValue Value;
        Expression->evaluateAsRelocatable(Value, nullptr) &&
        isImport(Value.getAddSym()) &&
        // The number may place the other end of a distance, as in `f-.+4`.
        !Value.getSubSym())
      rely(marksForOffset(Value.getAddSym()->getName(), Value.getConstant()));
}

/// Whether \p S reads its destination only in form, as `sbb %r11, %r11`,
/// `or $-1, %r11` and `bsf %rax, %r11` do.
bool Marker::ignoresDestination(const Statement &S) const {
  StringRef Name = L.MC.MII->getName(S.Inst.getOpcode());
  StringRef Family = Name.take_while(isUpper);
  if (S.Inst.getNumOperands() != 3 || S.Facts.Traits.Loads ||
      !S.Inst.getOperand(0).isReg())
    return false;
  const MCOperand &Source = S.Inst.getOperand(2);
  if (Source.isImm())
    return (Family == "AND" && Source.getImm() == 0) ||
           (Family == "OR" && Source.getImm() == -1);
  return Source.isReg() && (Source.getReg() == S.Inst.getOperand(0).getReg()
                                ? is_contained({"XOR", "SUB", "SBB"}, Family)
                                : is_contained({"BSF", "BSR"}, Family) &&
                                      !(L.MC.X.setOf(Source.getReg()) &
                                        L.MC.X.setOf(L.MC.X.Reg.R11)));
}

/// Whether the code reads %r11 after the branch has returned, or has just set
/// it for nothing else than the branch's target.
bool Marker::keepsScratchAt(Code Section, size_t Branch) const {
  constexpr size_t Horizon = 128;
  RegisterSet Scratch = L.MC.X.setOf(L.MC.X.Reg.R11);
  auto Matters = [Scratch](const Statement *S) {
    return isInstruction(S) && (reachAfter(S->Facts.Kind) != Reach::Always ||
                                ((S->Facts.Needs | S->Facts.Writes) & Scratch));
  };
  auto Needs = [&](const Statement *S) {
    return isInstruction(S) && (S->Facts.Needs & S->Facts.Names & Scratch) &&
           !ignoresDestination(*S);
  };
  Code After = Section.drop_front(Branch + 1).take_front(Horizon);
  // A label straight after the call may be there because it never returns.
  if (const auto *Next = find_if(After, Matters);
      Section[Branch]->Facts.Kind == Transfer::Call && Next != After.end() &&
      Needs(*Next) &&
      none_of(After.take_until(isInstruction),
              [](const Statement *S) { return S->What == Kind::Label; }))
    return true;
  auto Before = reverse(Section.take_front(Branch).take_back(Horizon));
  auto Last = find_if(Before, [&](const Statement *S) {
    return Matters(S) || S->Facts.isDirectBranch();
  });
  // A pop into %r11 may be there only to drop a word from the stack.
  if (Last == Before.end() || (*Last)->Facts.StackStep != 0 ||
      !((*Last)->Facts.Writes & (*Last)->Facts.Names & Scratch))
    return false;
  // A zero that the rest of the function does not read is there to wipe a
  // secret.
  return (*Last)->Facts.Needs || !ignoresDestination(**Last) ||
         any_of(After.take_until([this](const Statement *S) {
           return L.startsFunction(*S);
         }),
                Needs);
}

void Marker::markReliances(Code Section) {
  for (auto [N, S] : enumerate(Section)) {
    if (!isInstruction(S) || S->IsLeftAlone || S->Uses.size() != 1 ||
        !isImport(S->Uses[0]))
      continue;
    StringRef Import = S->Uses[0]->getName();
    Transfer Kind = S->Facts.Kind;
    if (Kind == Transfer::None) {
      if (PointerFate Fate = followPointer(L, Section, N);
          Fate.Branch && !Fate.IsAccessed)
        rely(marksForIndex(Import, Fate.Stride));
    } else if (Kind != Transfer::ConditionalJump &&
               keepsScratchAt(Section, N)) {
      rely(markForScratch(Import, ScratchUse::Always));
      if (L.mayHaveShadowStack())
        rely(markForScratch(Import, ScratchUse::OnShadowStack));
    }
  }
}

void markForLinker(Listing &L, const Policy &P,
                   ArrayRef<ComputedLayout> Layouts) {
  if (L.From.Within == Scope::Function)
    return;
  DenseMap<const Statement *, int64_t> Steps;
  for (const ComputedLayout &Layout : Layouts) {
    int64_t Step = LargestStep;
    for (ComputedLayout::Slot Slot : Layout.Slots)
      Step = std::gcd(Step, Slot.Offset);
    for (ComputedLayout::Slot Slot : Layout.Slots)
      if (Slot.Offset == 0)
        Steps[Slot.First] = Step;
  }
  Marker Marks(L, P);
  std::vector<std::vector<Statement *>> Sections = L.bySection();
  for (Code Section : Sections) {
    Marks.markGrowth(Section, Steps);
    Marks.markMovedFaults(Section);
  }
  Marks.markLostScratch(Sections);
  // LTO would keep each copy of a group that comes from the text of a C file.
  if (L.From.Within != Scope::File)
    return;
  for (Code Section : Sections)
    Marks.markReliances(Section);
  for (const Statement &S : L.Statements)
    Marks.markOffsets(S);
}

} // namespace fenceline::assembly
