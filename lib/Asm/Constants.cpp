// Constants in a code section are instructions to a mispredicted branch, and
// nothing can be proven of them. So they go to .rodata, wherever it is certain
// that the code finds them by their labels and not by their place. A *gap* is
// all that lies between two instructions, and its *island* is the part that
// would move: the data, with its labels and its alignment.
//
// An island stays if it holds a symbol, lies in a function's unwind range, is
// measured from outside or by a label at its end, has a global or tabled label
// that is no @object, or adjoins code as a boot header or a trap's details do.
// A jump table of .long or .quad moves even from inside its function, if it
// lists local labels, as they are or counted from the table.

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

using Range = MutableArrayRef<Statement>;
/// The statements that name each symbol.
using Mentions = DenseMap<const MCSymbol *, SmallVector<const Statement *, 1>>;
using Rows = DenseSet<const Statement *>;

static bool isContent(const Statement &S) { return S.isData(); }

/// Whether \p S only says something of a symbol, as .type does, and so may
/// stand anywhere.
static bool declaresSymbol(const Statement &S) {
  return is_contained({".globl", ".global", ".hidden", ".type"}, S.Directive);
}

/// A gap lies in one section, so such a directive in it changes nothing.
static bool selectsSection(const Statement &S) {
  return S.Directive == ".text" || S.Directive == ".section";
}

/// Whether \p S sets a symbol to a number, such as the counter of a `.rept`.
static bool setsNumber(const Statement &S) {
  return S.What == Kind::Directive && S.Subject && !S.EndsFunction &&
         S.Uses.empty();
}

static DenseSet<const MCSymbol *> labelsIn(Range Statements) {
  DenseSet<const MCSymbol *> Labels;
  for (const Statement &S : Statements)
    if (S.What == Kind::Label)
      Labels.insert(S.Subject);
  return Labels;
}

/// The data in \p Gap, with the labels and the alignment that lead up to it,
/// and the symbols at either end that are set to distances within it.
static Range findIsland(const Listing &L, Range Gap) {
  DenseSet<const MCSymbol *> Labels = labelsIn(Gap);
  auto SetsDistance = [&](const Statement &S) {
    return S.What == Kind::Directive && S.Subject && S.Uses.size() > 1 &&
           all_of(S.Uses, [&](const MCSymbol *Symbol) {
             return Labels.contains(Symbol) || L.factsOf(Symbol).IsHere;
           });
  };
  Statement *First = find_if(Gap, isContent);
  Statement *End = find_if(reverse(Gap), isContent).base();
  for (Kind Leading : {Kind::Label, Kind::Padding})
    while (First != Gap.begin() &&
           (First[-1].What == Leading || declaresSymbol(First[-1]) ||
            setsNumber(First[-1]) || SetsDistance(First[-1])))
      --First;
  End = std::find_if_not(End, Gap.end(), SetsDistance);
  return {First, End};
}

/// Whether \p Symbol is a local label inside a function, as the targets of a
/// jump table are.
static bool isInnerLabel(const Listing &L, const MCSymbol *Symbol) {
  SymbolFacts Label = L.factsOf(Symbol);
  return Label.IsDefined && Label.Type == SymbolType::None && !Label.IsHere &&
         !L.isVisible(Symbol);
}

/// Whether \p S has only labels or distances to labels, in words that are wide
/// enough to reach another section.
static bool listsLabels(const Listing &L, const Statement &S) {
  return is_contained({".long", ".int", ".4byte", ".quad", ".8byte"},
                      S.Directive) &&
         !S.Values.empty() && all_of(S.Values, [&L](const MCExpr *Value) {
           MCValue Sum;
           return Value->evaluateAsRelocatable(Sum, nullptr) &&
                  isInnerLabel(L, Sum.getAddSym()) && !Sum.getConstant();
         });
}

/// The lines of jump tables, but not those in a function that has a label at
/// its end or a visible one inside: a copy of that needs its table.
static Rows findTableRows(Listing &L, const Mentions &Named) {
  auto NeedsPlace = [&L](const Statement *S) {
    return !S->EndsFunction && !L.Sections[S->Section].DescribesCode;
  };
  Rows Found;
  for (ArrayRef<Statement *> Section : L.bySection()) {
    SmallVector<const Statement *> InFunction;
    bool IsAtEnd = true, MayBeCopied = false;
    for (const Statement *S : reverse(Section))
      if (L.startsFunction(*S)) {
        if (!MayBeCopied)
          Found.insert_range(InFunction);
        InFunction.clear();
        IsAtEnd = true;
        MayBeCopied = false;
      } else if (S->What == Kind::Label) {
        MayBeCopied |= IsAtEnd && any_of(Named.lookup(S->Subject), NeedsPlace);
        MayBeCopied |= L.isVisible(S->Subject) &&
                       L.factsOf(S->Subject).Type != SymbolType::Object;
      } else if (S->What == Kind::Instruction || S->isData()) {
        IsAtEnd = false;
        if (listsLabels(L, *S))
          InFunction.push_back(S);
      }
  }
  return Found;
}

namespace {
/// Decides whether anything depends on where an island lies.
class Ties {
public:
  Ties(const Listing &L, const Mentions &Named, const Rows &Tables,
       Range Island)
      : L(L), Named(Named), Tables(Tables), Island(Island),
        Labels(labelsIn(Island)) {}

  bool hasLabel(const MCSymbol *Symbol) const {
    return Labels.contains(Symbol);
  }
  bool canMove(const Statement &S) const {
    return S.What == Kind::Label ? canMoveLabel(S.Subject) : canMoveOther(S);
  }
  /// Whether \p S is a line of a jump table whose entries are addresses, or
  /// distances from a label of the island.
  bool isRow(const Statement &S) const;
  /// Whether \p Symbol is there only as a target of such lines and of branches.
  bool isOnlyTarget(const MCSymbol *Symbol) const;

private:
  bool isWithin(const MCSymbol *Symbol, const Statement &In) const;
  bool measuresWithin(const Statement &S) const;
  bool canMoveLabel(const MCSymbol *Symbol) const;
  bool canMoveOther(const Statement &S) const;

  const Listing &L;
  const Mentions &Named;
  const Rows &Tables;
  Range Island;
  DenseSet<const MCSymbol *> Labels;
};
} // namespace

bool Ties::isWithin(const MCSymbol *Symbol, const Statement &In) const {
  return hasLabel(Symbol) || (Symbol && L.factsOf(Symbol).IsHere &&
                              &In >= Island.begin() && &In < Island.end());
}

bool Ties::isRow(const Statement &S) const {
  return &S >= Island.begin() && &S < Island.end() && Tables.contains(&S) &&
         all_of(
             S.Values,
             [&](const MCExpr *Value) {
               MCValue Sum;
               return Value->evaluateAsRelocatable(Sum, nullptr) &&
                      !hasLabel(Sum.getAddSym()) &&
                      (!Sum.getSubSym() || isWithin(Sum.getSubSym(), S));
             });
}

bool Ties::isOnlyTarget(const MCSymbol *Symbol) const {
  return isInnerLabel(L, Symbol) &&
         all_of(Named.lookup(Symbol), [this](const Statement *S) {
           return S->Facts.isDirectBranch() || Tables.contains(S) ||
                  L.Sections[S->Section].DescribesCode;
         });
}

/// Whether \p S sets a symbol to a distance within the island, as `.Lsecond = .
/// - .Lconstants` does. That holds wherever the island goes.
bool Ties::measuresWithin(const Statement &S) const {
  auto IsWithin = [&](const MCSymbol *Symbol) { return isWithin(Symbol, S); };
  if (S.What == Kind::Instruction)
    return S.Uses.size() > 1 && all_of(S.Uses, IsWithin);
  return !S.Values.empty() && all_of(S.Values, [&](const MCExpr *Value) {
    MCValue Sum;
    return Value->evaluateAsRelocatable(Sum, nullptr) &&
           IsWithin(Sum.getAddSym()) && IsWithin(Sum.getSubSym());
  });
}

bool Ties::canMoveLabel(const MCSymbol *Symbol) const {
  bool IsInTable = false;
  for (const Statement *S : Named.lookup(Symbol)) {
    if (measuresWithin(*S) || isRow(*S))
      continue;
    if (S->Uses.size() > 1)
      return false;
    IsInTable |=
        S->What != Kind::Instruction && !L.Sections[S->Section].DescribesCode;
  }
  SymbolFacts Label = L.factsOf(Symbol);
  // A label in a table may be the target of a jump.
  return Label.Type == SymbolType::Object ||
         (Label.Type == SymbolType::None && !L.isVisible(Symbol) &&
          !Label.has(Use::Branch) && !IsInTable);
}

bool Ties::canMoveOther(const Statement &S) const {
  if (S.IsLeftAlone)
    return false;
  if (!S.Uses.empty())
    return measuresWithin(S) || isRow(S);
  return S.What != Kind::Directive || declaresSymbol(S) || selectsSection(S) ||
         setsNumber(S) || hasLabel(S.Subject);
}

static bool isNamed(const Listing &L, Range Island) {
  return any_of(Island, [&L](const Statement &S) {
    SymbolFacts Label = L.factsOf(S.Subject);
    return Label.has(Use::Operand) || Label.Type == SymbolType::Object;
  });
}

/// Whether something may find the data by what precedes it: control that runs
/// into it, a return address, a trap's handler, or a loader that looks for a
/// header. \p Last is null if no instruction comes before \p Before.
static bool isTiedToPrevious(const Listing &L, const Statement *Last,
                             Range Before, Range Island, bool StartsSection) {
  auto IsPadding = [](const Statement &S) { return S.What == Kind::Padding; };
  bool IsAligned = any_of(Island.take_until(isContent), IsPadding);
  // An alignment that stays behind may be one that the data relies on.
  if (!IsAligned && ((!Last && !StartsSection) || any_of(Before, IsPadding)))
    return true;
  bool FollowsSize = any_of(
      Before, [](const Statement &S) { return S.EndsFunction && S.Subject; });
  if (!Last)
    return !FollowsSize && !isNamed(L, Island);
  switch (Last->Facts.Kind) {
  case Transfer::Return:
    return false;
  case Transfer::Jump:
  case Transfer::IndirectJump:
  case Transfer::Stop:
  case Transfer::System:
  case Transfer::Far:
    return !FollowsSize && !isNamed(L, Island);
  case Transfer::Call:
  case Transfer::IndirectCall:
    return !FollowsSize && !(IsAligned && isNamed(L, Island));
  default:
    return !FollowsSize;
  }
}

/// Whether something finds the data by what follows it: a label that marks its
/// end, a length, or a function that has it as a prefix.
static bool isTiedToNext(const Listing &L, Range Island, Range After,
                         bool CodeFollows,
                         function_ref<bool(const MCSymbol *)> IsCase) {
  bool IsOperand = any_of(Island, [&L](const Statement &S) {
    return L.factsOf(S.Subject).has(Use::Operand);
  });
  for (const Statement &S : After) {
    if (S.What == Kind::Padding)
      return false;
    if (S.What == Kind::Label && IsCase(S.Subject))
      CodeFollows = false;
    else if (S.What == Kind::Label)
      return !IsOperand || L.factsOf(S.Subject).Type != SymbolType::Function;
    else if (S.Subject && !S.Uses.empty())
      return true;
  }
  return CodeFollows;
}

/// \p Gap is all that lies between two instructions of one section. If nothing
/// comes before it, \p StartAlignment is that of the section, and otherwise 0.
/// \p IsUnwound says that its data lies in a function's unwind range.
static void moveIsland(Listing &L, const Statement *Last, Range Gap,
                       int64_t StartAlignment, bool CodeFollows, bool IsUnwound,
                       const Mentions &Named, const Rows &Tables) {
  if (none_of(Gap, isContent))
    return;
  Range Island = findIsland(L, Gap);
  Range After(Island.end(), Gap.end());
  Ties Check(L, Named, Tables, Island);
  bool IsTable =
      any_of(Island, [&](const Statement &S) { return Check.isRow(S); });
  auto IsCase = [&](const MCSymbol *Label) {
    return IsTable && Check.isOnlyTarget(Label);
  };
  if ((IsUnwound && !IsTable) || (IsTable && !isNamed(L, Island)) ||
      !all_of(Island, [&](const Statement &S) { return Check.canMove(S); }) ||
      isTiedToPrevious(L, Last, {Gap.begin(), Island.begin()}, Island,
                       StartAlignment != 0) ||
      isTiedToNext(L, Island, After, CodeFollows, IsCase))
    return;
  for (Statement &S : Island)
    S.IsMoved = !selectsSection(S);
  if (StartAlignment)
    Island.front().Before = ".balign " + itostr(StartAlignment) + "; ";
  // Each `.size LABEL, . - LABEL` goes with its label.
  for (Statement &S : After)
    S.IsMoved = S.What == Kind::Directive && Check.hasLabel(S.Subject);
  L.HasChanged = true;
}

static void moveIslands(Listing &L) {
  Mentions Named;
  std::vector<unsigned> Visits(L.Sections.size());
  std::vector<int64_t> Alignments(L.Sections.size(), 4);
  for (auto [N, S] : enumerate(L.Statements)) {
    for (const MCSymbol *Symbol : S.Uses)
      Named[Symbol].push_back(&S);
    if (S.Pads == Pad::ToAlignment)
      Alignments[S.Section] = std::max(Alignments[S.Section], S.Size);
    Visits[S.Section] += N == 0 || L.Statements[N - 1].Section != S.Section;
  }

  Rows Tables = findTableRows(L, Named);
  bool IsInFunction = false;
  const Statement *Last = nullptr;
  for (Range Rest = L.Statements; !Rest.empty();) {
    unsigned Section = Rest.front().Section;
    Range Gap = Rest.take_while([Section](const Statement &S) {
      return S.Section == Section && S.What != Kind::Instruction;
    });
    Rest = Rest.drop_front(Gap.size());
    bool HasInstruction = !Rest.empty() && Rest.front().Section == Section;
    if (HasInstruction)
      Rest = Rest.drop_front();
    else
      --Visits[Section];

    bool IsInside = false;
    for (const Statement &S : Gap) {
      if (StringRef(S.Directive).starts_with(".cfi_"))
        IsInFunction = S.Directive != ".cfi_endproc";
      IsInside |= IsInFunction && S.isData();
    }
    if (L.Sections[Section].IsOrdinaryText)
      moveIsland(L, Last, Gap, Alignments[Section], Visits[Section] != 0,
                 IsInside, Named, Tables);
    if (HasInstruction || any_of(Gap, isContent))
      Alignments[Section] = 0;
    Last = HasInstruction ? Gap.end() : nullptr;
  }
}

void moveConstants(Listing &L) {
  if (L.From.Within == Scope::File || L.From.Within == Scope::Module)
    moveIslands(L);
  for (ArrayRef<Statement *> Section : L.bySection()) {
    bool HasWarned = false;
    for (const Statement *S : Section) {
      HasWarned = S->IsReported || (HasWarned && S->What != Kind::Instruction);
      // Zeros are what linkers fill gaps with.
      bool IsFiller =
          S->What == Kind::Numbers &&
          S->OtherBytes.find_first_not_of('\0') == std::string::npos;
      if (S->isData() && L.isCode(*S) && !IsFiller &&
          !std::exchange(HasWarned, true))
        L.report(
            Severity::Warning, *S,
            "this data stays among the code, since its place may matter, "
            "and the audit will report it; move it to .rodata if it can go");
    }
  }
}

} // namespace fenceline::assembly
