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
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

/// The numeric labels that this file adds start here, far from those that
/// people write.
static constexpr unsigned FirstLabel = 98800;

static constexpr int64_t JumpSize = 5, ShortJumpSize = 2, ShortReach = 127,
                         LandingMarkSize = 4;

using Slot = ComputedLayout::Slot;

int64_t roomForJump(const Slot &S) {
  return JumpSize + (S.First->Facts.IsLandingMark ? LandingMarkSize : 0);
}

/// How many bytes slot \p N lacks for a long jump.
static int64_t shortfall(ArrayRef<Slot> Slots, size_t N) {
  return N + 1 == Slots.size()
             ? 0
             : roomForJump(Slots[N]) - (Slots[N + 1].Offset - Slots[N].Offset);
}

/// The long jumps for the slots that lack room follow the last slot.
bool hasRoomForJumps(ArrayRef<Slot> Slots) {
  int64_t Next = Slots.back().Offset + roomForJump(Slots.back());
  for (auto [N, S] : enumerate(Slots)) {
    if (shortfall(Slots, N) <= 0)
      continue;
    if (shortfall(Slots, N) > JumpSize - ShortJumpSize ||
        Next - S.Offset > ShortReach)
      return false;
    Next += JumpSize;
  }
  return true;
}

/// The jumps for the slots before the base end at its label, and control that
/// runs into them goes round. \p Unused is the first free number for a label.
static void putJumpsInPlace(const ComputedLayout &Layout, unsigned &Unused) {
  assert(is_sorted(Layout.Slots,
                   [](Slot A, Slot B) { return A.Offset < B.Offset; }) &&
         hasRoomForJumps(Layout.Slots) && "these slots cannot be kept");
  ArrayRef<Slot> Slots = Layout.Slots;
  size_t AtBase = count_if(Slots, [](Slot S) { return S.Offset < 0; });
  std::string Start = utostr(Unused++), Table = Start + ":", Behind, LongJumps;
  for (auto [N, S] : enumerate(Slots)) {
    std::string Label = utostr(Unused++);
    S.First->Before.insert(0, Label + ": ");
    Table += " .org " + Start + "b + " + itostr(S.Offset - Slots[0].Offset) +
             ", 0xcc; ";
    if (N == AtBase && N != 0)
      Behind = "jmp " + Label + "f; " + std::exchange(Table, "");
    std::string Jump = "jmp " + Label + (S.First < Layout.Base ? "b;" : "f;");
    if (shortfall(Slots, N) > 0) {
      LongJumps += " " + utostr(Unused) + ": " + Jump;
      Jump = "jmp " + utostr(Unused++) + "f;";
    }
    Table += (S.First->Facts.IsLandingMark ? "endbr64; " : "") + Jump;
  }
  if (!Behind.empty())
    Layout.Base->Before += inATT(*Layout.Base, Behind) + "; ";
  Statement &First = *Slots[AtBase].First;
  First.Before.insert(0, inATT(First, Table + LongJumps + " int3") + "; ");
  // The slots have grown, so an `.org` or a computed `.skip` between them would
  // now have to move backwards.
  for (Statement *S : Layout.Extent)
    if (S > Slots[0].First &&
        (S->Pads == Pad::ToAddress || S->Pads == Pad::ByCount))
      S->Text.clear();
}

static void keepLayout(Listing &L, const ComputedLayout &Layout,
                       unsigned &Unused) {
  auto Changed = find_if(Layout.Extent, std::mem_fn(&Statement::hasGrown));
  if (Changed == Layout.Extent.end())
    return;
  if (!Layout.Slots.empty())
    return putJumpsInPlace(Layout, Unused);
  L.refuse(*Layout.Base,
           "the code here is entered at computed addresses, which hardening "
           "line " +
               Twine((*Changed)->Where.Line) + " would move",
           "jump through a table of labels");
}

/// Refuses `label + 4` in a table, an immediate or an alias, if the code after
/// the label has grown. So too `label - 4` in a table, if the label has lost
/// the instruction before it.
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

void keepLayouts(Listing &L, const Policy &P,
                 ArrayRef<ComputedLayout> Layouts) {
  unsigned Unused = FirstLabel;
  for (const ComputedLayout &Layout : Layouts)
    keepLayout(L, Layout, Unused);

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
    if (P.SLH.isOn() || P.SESES.isOn())
      refuseSkippingReturns(L, Section);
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
  if (L.From.Within != Scope::Function && !P.Kernel.isKernel() &&
      !Growing.empty())
    guardNarrowDistances(L);
}

} // namespace fenceline::assembly
