// Hardened slots no longer fit their places. So a table of jumps takes those
// places, and the code follows it:
//
//   base: movzbl (%rsi), %eax      base: jmp 1f
//         ret                            .org base + 8
//         .balign 8                      jmp 2f
//         movzwl (%rsi), %eax      1:    lfence; movzbl (%rsi), %eax
//         ret                            ret
//                                  2:    lfence; movzwl (%rsi), %eax
//                                        ret

#include "Asm/Layout.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

/// Local labels from this number on are ours.
static constexpr unsigned FirstLabel = 98800;

static void putJumpsInPlace(const ComputedLayout &Layout) {
  std::string Table = utostr(FirstLabel) + ":";
  for (auto [N, Slot] : enumerate(Layout.Slots)) {
    std::string Label = utostr(FirstLabel + 1 + N);
    Table += " .org " + utostr(FirstLabel) + "b + " +
             itostr(Slot.Offset - Layout.Slots[0].Offset) + ", 0xcc; " +
             (Slot.First->Facts.IsLandingMark ? "endbr64; " : "") + "jmp " +
             Label + "f;";
    Slot.First->Before.insert(0, Label + ": ");
  }
  Statement &First = *Layout.Slots[0].First;
  First.Before.insert(0, inATT(First, Table + " int3") + "; ");
  // These would now have to move backwards.
  for (Statement *S : Layout.Extent)
    if (S > &First && (S->Pads == Pad::ToAddress || S->Pads == Pad::ByCount))
      S->Text.clear();
}

static void keepLayout(Listing &L, const ComputedLayout &Layout) {
  auto Changed = find_if(Layout.Extent, std::mem_fn(&Statement::hasGrown));
  if (Changed == Layout.Extent.end())
    return;
  if (!Layout.Slots.empty())
    return putJumpsInPlace(Layout);
  L.refuse(*Layout.Base,
           "the code here is entered at computed addresses, which hardening "
           "line " +
               Twine((*Changed)->Where.Line) + " would move",
           "jump through a table of labels");
}

/// `label + 4` in a table, an immediate or an alias, and `label - 4` in a
/// table.
static void
refuseCountedBytes(Listing &L, const Statement &S,
                   const DenseSet<const MCSymbol *> &Growing,
                   const DenseMap<const MCSymbol *, int64_t> &Lost) {
  auto CountsOn = [&](const MCExpr *Expression) {
    MCValue Value;
    return Expression->evaluateAsRelocatable(Value, nullptr) &&
           Growing.contains(Value.getAddSym()) && Value.getConstant() > 0 &&
           !L.factsOf(Value.getSubSym()).IsDefined;
  };
  auto CountsBack = [&](Tail T) { return T.Size < Lost.lookup(T.End); };
  if (any_of(S.Values, CountsOn) || any_of(tailsIn(L, S), CountsBack))
    L.refuse(S, "this address counts bytes of code, which hardening moves",
             "give the place a label");
}

/// Finds the labels that have lost the instruction that ran into them, and
/// notes how long that was.
static void findLostTails(ArrayRef<Statement *> Section,
                          DenseMap<const MCSymbol *, int64_t> &Lost) {
  int64_t Size = 0;
  for (const Statement *S : Section)
    if (S->What == Kind::Label && Size)
      Lost[S->Subject] = Size;
    else if (S->What != Kind::Directive && S->What != Kind::Label)
      Size = (S->IsRewritten || !S->After.empty()) &&
                     reachAfter(S->Facts.Kind) == Reach::Always
                 ? S->Size
                 : 0;
}

/// Code with a label at each end can be copied elsewhere, where a call of a
/// thunk would miss it.
static void refuseThunksInCopies(Listing &L, ArrayRef<Statement *> Section,
                                 const DenseSet<const MCSymbol *> &Starts,
                                 const DenseSet<const MCSymbol *> &Ends) {
  const Statement *Thunk = nullptr;
  bool HasStart = false, HasEnd = false;
  auto EndFunction = [&] {
    if (Thunk && HasEnd)
      L.refuse(*Thunk,
               "this code has a label at each end, so it may be copied, and a "
               "copy could not reach the thunk that this branch needs",
               "drop the label at its end");
    Thunk = nullptr;
    HasStart = HasEnd = false;
  };
  for (const Statement *S : Section) {
    if (L.startsFunction(*S) || (S->isData() && HasEnd))
      EndFunction();
    if (S->What == Kind::Label) {
      bool IsMarker = L.isVisible(S->Subject) && !L.startsFunction(*S);
      HasEnd |= Thunk && (IsMarker || Ends.contains(S->Subject));
      HasStart |= IsMarker || Starts.contains(S->Subject);
    } else if (S->What == Kind::Instruction) {
      HasEnd = false;
      if (S->UsesThunk && HasStart && !Thunk)
        Thunk = S;
    }
  }
  EndFunction();
}

void keepLayouts(Listing &L, ArrayRef<ComputedLayout> Layouts) {
  for (const ComputedLayout &Layout : Layouts)
    keepLayout(L, Layout);

  DenseSet<const MCSymbol *> Starts, Ends, Growing;
  for (const Statement &S : L.Statements)
    for (Distance D : distancesIn(L, S)) {
      Starts.insert(D.From);
      Ends.insert(D.To);
    }
  DenseMap<const MCSymbol *, int64_t> Lost;
  for (ArrayRef<Statement *> Section : L.bySection()) {
    findLostTails(Section, Lost);
    refuseThunksInCopies(L, Section, Starts, Ends);
    bool Grows = false;
    for (const Statement *S : reverse(Section)) {
      Grows = !S->isData() && (Grows || S->hasGrown());
      if (Grows && S->What == Kind::Label)
        Growing.insert(S->Subject);
    }
  }
  for (const Statement &S : L.Statements)
    if (!S.IsLeftAlone && !L.Sections[S.Section].DescribesCode &&
        S.What != Kind::Padding && !S.Facts.Relative.isValid())
      refuseCountedBytes(L, S, Growing, Lost);
}

} // namespace fenceline::assembly
