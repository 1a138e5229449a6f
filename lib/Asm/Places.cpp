// A label that anything but a direct branch names may mean one of two things.
//
//   1: movl (%rdi), %eax          jmpq *.Lcases(,%rdi,8)
//      .pushsection faults      .Lcase:
//      .quad 1b, .Lrecover         movl (%rsi), %eax
//
// On the left it marks an instruction, and a handler compares it with the
// address of a fault: a fence has to go before the label. On the right control
// arrives at it, and a fence has to go after it. This file says which is meant,
// from how the label is named and how else it is reached. Where it cannot tell,
// the instruction stays at its label and is protected in a way that serves
// both, or the build stops.

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {
/// All that bears on one label.
struct Evidence {
  /// Whether an instruction or an alias names it, whether a table does, and
  /// whether it is one end of a distance.
  bool IsTaken = false, IsListed = false, IsMeasured = false;
  /// Whether an instruction names such a table, and whether another file can.
  bool TableIsTaken = false, TableIsVisible = false;
  /// Whether control also runs into it, and does so from a call or a trap.
  bool IsFallenInto = false, IsReturnAddress = false;
  /// Whether a label of another kind stands at the same place.
  bool SharesWithFunction = false, SharesWithVisible = false;
  bool FunctionJumps = false;
  /// Whether a table names the last bytes of the instruction before it.
  bool IsCountedBack = false;
  /// The other label of a distance that starts at it.
  const MCSymbol *End = nullptr;
};
using AllEvidence = DenseMap<const MCSymbol *, Evidence>;
} // namespace

static void addDistances(const Listing &L, const MCExpr &Value,
                         SmallVectorImpl<Distance> &Found) {
  if (const auto *Unary = dyn_cast<MCUnaryExpr>(&Value))
    return addDistances(L, *Unary->getSubExpr(), Found);
  const auto *Binary = dyn_cast<MCBinaryExpr>(&Value);
  if (!Binary)
    return;
  const auto *To = dyn_cast<MCSymbolRefExpr>(Binary->getLHS());
  const auto *From = dyn_cast<MCSymbolRefExpr>(Binary->getRHS());
  if (Binary->getOpcode() == MCBinaryExpr::Sub && To && From &&
      L.factsOf(&To->getSymbol()).IsDefined &&
      L.factsOf(&From->getSymbol()).IsDefined)
    return Found.push_back({&From->getSymbol(), &To->getSymbol()});
  addDistances(L, *Binary->getLHS(), Found);
  addDistances(L, *Binary->getRHS(), Found);
}

SmallVector<Distance, 1> distancesIn(const Listing &L, const Statement &S) {
  SmallVector<Distance, 1> Found;
  if (!L.Sections[S.Section].DescribesCode && S.What != Kind::Padding)
    for (const MCExpr *Value : S.Values)
      addDistances(L, *Value, Found);
  return Found;
}

SmallVector<Tail, 1> tailsIn(const Listing &L, const Statement &S) {
  constexpr int64_t LongestInstruction = 15;
  SmallVector<Tail, 1> Found;
  if (!S.isData() || L.Sections[S.Section].DescribesCode)
    return Found;
  for (const MCExpr *Expression : S.Values)
    if (MCValue Value; Expression->evaluateAsRelocatable(Value, nullptr) &&
                       L.factsOf(Value.getAddSym()).IsDefined &&
                       !L.factsOf(Value.getSubSym()).IsDefined &&
                       Value.getConstant() < 0 &&
                       Value.getConstant() >= -LongestInstruction)
      Found.push_back({Value.getAddSym(), -Value.getConstant()});
  return Found;
}

static void findNames(const Listing &L, AllEvidence &All) {
  // The labels that the table in hand may be known by.
  bool IsTaken = false, IsVisible = false;
  unsigned Section = 0;
  for (const Statement &S : L.Statements) {
    if (std::exchange(Section, S.Section) != Section ||
        S.What == Kind::Instruction)
      IsTaken = IsVisible = false;
    if (S.What == Kind::Label &&
        (L.factsOf(S.Subject).has(Use::Operand) || L.isVisible(S.Subject))) {
      IsTaken = L.factsOf(S.Subject).has(Use::Operand);
      IsVisible = L.isVisible(S.Subject);
    }
    if (L.Sections[S.Section].DescribesCode || S.Facts.isDirectBranch() ||
        S.What == Kind::Padding)
      continue;
    for (Tail T : tailsIn(L, S))
      All[T.End].IsCountedBack = true;
    SmallDenseSet<const MCSymbol *, 4> Measured;
    for (Distance D : distancesIn(L, S)) {
      Measured.insert_range(ArrayRef({D.From, D.To}));
      All[D.From].End = D.To;
    }
    for (const MCSymbol *Symbol : S.Uses) {
      Evidence &E = All[Symbol];
      if (Measured.contains(Symbol)) {
        E.IsMeasured = true;
      } else if (S.isData()) {
        E.IsListed = true;
        E.TableIsTaken |= IsTaken;
        E.TableIsVisible |= IsVisible;
      } else {
        E.IsTaken = true;
      }
    }
  }
}

/// Whether \p Label starts a patch: code whose place and length a table gives,
/// and that nothing runs into. A patch runs where it is copied to, so it does
/// not run on into the code after it.
static bool startsCopy(const Listing &L, const MCSymbol *Label,
                       const Evidence &E) {
  SymbolFacts Facts = L.factsOf(Label);
  return E.IsListed && E.End && !E.IsFallenInto && !L.isVisible(Label) &&
         !Facts.has(Use::Branch) && Facts.Type != SymbolType::Function;
}

static void findWaysIn(const Listing &L, ArrayRef<Statement *> Section,
                       AllEvidence &All) {
  Reach Continues = Reach::Never;
  if (L.From.Within == Scope::Function && Section.front()->Section == 0)
    Continues = Reach::Always;
  SmallVector<const MCSymbol *> AtPlace, InFunction;
  bool Jumps = false;
  const MCSymbol *EndOfCopy = nullptr;
  auto EndPlace = [&] {
    for (const MCSymbol *Label : AtPlace)
      for (const MCSymbol *Other : ArrayRef(AtPlace).take_front(16)) {
        All[Label].SharesWithFunction |=
            L.factsOf(Other).Type == SymbolType::Function;
        All[Label].SharesWithVisible |= L.isVisible(Other);
      }
    AtPlace.clear();
  };
  auto EndFunction = [&] {
    for (const MCSymbol *Label : std::exchange(InFunction, {}))
      All[Label].FunctionJumps = Jumps;
    Jumps = false;
  };
  for (const Statement *S : Section) {
    if (L.startsFunction(*S))
      EndFunction();
    if (S->What == Kind::Label) {
      if (S->Subject == EndOfCopy)
        Continues = Reach::Never;
      Evidence &E = All[S->Subject];
      E.IsFallenInto = Continues != Reach::Never;
      E.IsReturnAddress = Continues == Reach::IfItReturns;
      if (startsCopy(L, S->Subject, E))
        EndOfCopy = E.End;
      AtPlace.push_back(S->Subject);
      InFunction.push_back(S->Subject);
    } else if (S->What == Kind::Instruction || S->isData()) {
      Continues = S->isData() ? Reach::Never : reachAfter(S->Facts.Kind);
      Jumps |= S->Facts.Kind == Transfer::IndirectJump;
      EndPlace();
    } else if (S->EndsFunction ||
               (S->What == Kind::Padding && Continues == Reach::IfItReturns)) {
      Continues = Reach::Never;
    }
  }
  EndPlace();
  EndFunction();
}

/// Finds the pairs of labels around a system call. A signal handler tells
/// whether the call has been made by whether the thread stopped between them.
/// So a fence may follow the opening label, but not the call.
static void findRanges(Listing &L, ArrayRef<Statement *> Section) {
  const MCSymbol *Start = nullptr;
  bool FollowsSystemCall = false;
  for (const Statement *S : Section)
    if (S->What == Kind::Instruction) {
      FollowsSystemCall = S->Facts.IsSystemCall;
      if (reachAfter(S->Facts.Kind) == Reach::Never)
        Start = nullptr;
    } else if (S->What == Kind::Label && L.isVisible(S->Subject) &&
               !L.startsFunction(*S)) {
      if (Start && FollowsSystemCall)
        L.Symbols[Start].StartsRange = true;
      Start = FollowsSystemCall ? nullptr : S->Subject;
    }
}

static Landing judge(const Listing &L, const MCSymbol *Label, const Evidence &E,
                     bool TextJumps) {
  SymbolFacts Facts = L.factsOf(Label);
  bool IsVisible = L.isVisible(Label);
  if (Facts.IsKnownMark && !IsVisible)
    return Landing::Mark;
  if (Facts.Type == SymbolType::Function || Facts.StartsRange ||
      (E.IsCountedBack && E.IsFallenInto))
    return Landing::LikelyEntry;
  if (!IsVisible && !E.IsTaken && !E.IsListed)
    return E.IsMeasured ? Landing::LikelyEntry : Landing::Unnamed;

  bool HasOtherWayIn = E.IsFallenInto || E.SharesWithFunction;
  if (IsVisible)
    return HasOtherWayIn ? Landing::Unclear : Landing::LikelyEntry;
  HasOtherWayIn |= E.SharesWithVisible || Facts.has(Use::Branch);
  if (!HasOtherWayIn || (E.FunctionJumps && (E.IsTaken || E.TableIsTaken)))
    return Landing::LikelyEntry;
  bool MayBeJumpTable = TextJumps && (E.TableIsTaken || E.TableIsVisible);
  // A return address must not move away from its call either.
  return E.IsTaken || MayBeJumpTable || E.IsReturnAddress ? Landing::Unclear
                                                          : Landing::Mark;
}

/// Where one place has both an entry and a mark, the fence has to come after
/// the entry and before the mark. So this puts the marks last.
static void putMarksLast(Listing &L) {
  auto IsMark = [&L](const Statement &S) {
    return S.What == Kind::Label && L.factsOf(S.Subject).Lands == Landing::Mark;
  };
  for (auto First = L.Statements.begin(); First != L.Statements.end();) {
    auto End = std::find_if(First + 1, L.Statements.end(), [&](auto &S) {
      return S.Section != First->Section ||
             (S.What != Kind::Label && S.What != Kind::Directive);
    });
    auto Last =
        std::find_if(std::reverse_iterator(End), std::reverse_iterator(First),
                     [&](const Statement &S) {
                       return S.What == Kind::Label && !IsMark(S);
                     })
            .base();
    if (std::any_of(First, Last, IsMark))
      std::stable_partition(First, Last, std::not_fn(IsMark));
    First = End;
  }
}

void classifyLabels(Listing &L) {
  AllEvidence All;
  findNames(L, All);
  for (ArrayRef<Statement *> Section : L.bySection()) {
    findWaysIn(L, Section, All);
    findRanges(L, Section);
  }
  bool TextJumps = any_of(L.Statements, [](const Statement &S) {
    return S.Facts.Kind == Transfer::IndirectJump;
  });
  for (const Statement &S : L.Statements)
    if (S.What == Kind::Label && L.isCode(S)) {
      Evidence E = All.lookup(S.Subject);
      Landing Lands = judge(L, S.Subject, E, TextJumps);
      L.Symbols[S.Subject].Lands = Lands;
      L.Symbols[S.Subject].IsFallenInto = E.IsFallenInto;
    }
  putMarksLast(L);
}

} // namespace fenceline::assembly
