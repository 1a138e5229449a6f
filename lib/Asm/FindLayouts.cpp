// Finds code that is entered at `base + n * size`, and so must not grow:
//
//     leaq base(%rip), %rax        base: movzbl (%rsi), %eax
//     leaq (%rax,%rdi,8), %rax           ret
//     jmpq *%rax                         .balign 8
//                                        movzwl (%rsi), %eax     # an orphan
//
// There are two signs of it:
// - an instruction does arithmetic on the address of a label;
// - an *orphan* follows a jump or a return, and has no label that anything
//   names. It is dead, or else is found by its distance, perhaps from another
//   file.

#include "Asm/Layout.h"
#include "Asm/Offsets.h"
#include "Asm/Pointers.h"
#include <numeric>

using namespace llvm;

namespace fenceline::assembly {

using Section = ArrayRef<Statement *>;

namespace {
/// A place that control can get to other than from the instruction before it.
struct Piece {
  size_t Start;
  bool IsOrphan, FollowsPadding, HasLabel;
};

/// What is done with the address of a label.
struct Arithmetic {
  /// Whether the result may lie before the label.
  bool IsBackward = false;
  /// As in PointerFate. Nothing unless each result is seen to be branched to.
  std::optional<uint64_t> Stride = 0;
  /// The last base before it in its section, if there is one.
  std::optional<size_t> EarlierBase = std::nullopt;

  void add(const Arithmetic &More) {
    IsBackward |= More.IsBackward;
    Stride = Stride && More.Stride
                 ? std::optional(std::gcd(*Stride, *More.Stride))
                 : std::nullopt;
  }
};
} // namespace

/// Follows the address that statement \p N puts into a register. Returns where
/// it is added to or subtracted from, if that happens.
static std::optional<size_t> findArithmetic(Section Code, size_t N) {
  constexpr size_t Horizon = 64;
  const InstructionFacts &Taking = Code[N]->Facts;
  if (Taking.Sums != Sum::Nothing)
    return N;
  RegisterSet Holders = Taking.Writes & RegisterSet::allGeneral();
  for (size_t At = N + 1; Holders && At != Code.size() && At - N != Horizon;
       ++At) {
    const InstructionFacts &Facts = Code[At]->Facts;
    if (Code[At]->What != Kind::Instruction)
      continue;
    bool Reads = bool((Facts.Needs - Facts.AddressedBy) & Holders);
    if (Reads && Facts.Sums != Sum::Nothing)
      return At;
    if (reachAfter(Facts.Kind) != Reach::Always)
      break;
    Holders -= Facts.Writes;
    if (Reads && Facts.IsCopy)
      Holders |= Facts.Writes;
  }
  return std::nullopt;
}

/// Whether a later branch of the function may use the register of \p Branch
/// again, after more has been added to it out of sight.
static bool isUsedAgain(const Listing &L, Section Rest, const Statement &Branch,
                        const DenseSet<const Statement *> &Followed) {
  return any_of(Rest.take_until(
                    [&L](const Statement *S) { return L.startsFunction(*S); }),
                [&](const Statement *S) {
                  return S->Facts.Kind == Branch.Facts.Kind &&
                         !Followed.contains(S) &&
                         S->Facts.TargetRegister == Branch.Facts.TargetRegister;
                });
}

/// The labels with whose address something calculates.
static DenseMap<const MCSymbol *, Arithmetic> findBases(Listing &L) {
  // The labels that a table counts its distances from. The assembler works
  // those out anew, so they hold in any layout.
  DenseSet<const MCSymbol *> Origins;
  for (const Statement &S : L.Statements)
    if (S.isData() && !L.Sections[S.Section].DescribesCode)
      for (Distance D : distancesIn(L, S))
        Origins.insert(D.From);
    else if (S.Uses.size() == 2 && !L.factsOf(S.Uses[0]).IsDefined)
      Origins.insert(S.Uses[1]); // As in `_GLOBAL_OFFSET_TABLE_ - 1b`.

  DenseMap<const MCSymbol *, Arithmetic> Bases;
  for (Section Code : L.bySection()) {
    SmallVector<std::pair<size_t, const Statement *>> Branches;
    for (auto [N, S] : enumerate(Code)) {
      if (S->What != Kind::Instruction || S->Facts.Kind != Transfer::None ||
          S->Facts.Traits.Loads || S->Uses.size() != 1 ||
          !L.factsOf(S->Uses[0]).IsDefined || Origins.contains(S->Uses[0]))
        continue;
      std::optional<size_t> At = findArithmetic(Code, N);
      if (!At)
        continue;
      Arithmetic Found = {Code[*At]->Facts.Sums == Sum::Difference, {}};
      if (PointerFate Fate = followPointer(L, Code, N);
          Fate.Branch && !Fate.IsAccessed) {
        Found.Stride = Fate.Escapes ? 1 : Fate.Stride;
        Branches.emplace_back(N, Fate.Branch);
      }
      Bases[S->Uses[0]].add(Found);
    }
    DenseSet<const Statement *> Followed(from_range,
                                         make_second_range(Branches));
    for (auto [N, Branch] : Branches)
      if (isUsedAgain(L, Code.drop_front(N), *Branch, Followed))
        Bases[Code[N]->Uses[0]].add({false, 1});
  }
  // Jumps cannot take the place of code that a distance measures: the assembler
  // would measure the hardened code, and not the jumps.
  for (const Statement &S : L.Statements)
    for (Distance D : distancesIn(L, S))
      for (const MCSymbol *End : {D.From, D.To})
        if (Bases.contains(End))
          Bases[End].Stride.reset();
  return Bases;
}

/// Whether \p S is a label that other code may take for the start of a table.
static bool mayBeBase(const Listing &L, const Statement &S) {
  if (S.What != Kind::Label || !L.isCode(S))
    return false;
  SymbolFacts Label = L.factsOf(S.Subject);
  return Label.Lands == Landing::LikelyEntry ||
         (Label.Lands == Landing::Unclear && !Label.IsFallenInto);
}

/// The pieces after \p Base, up to the end of its function. \p End is set to
/// where they stop.
static std::vector<Piece> findPieces(const Listing &L, Section Code,
                                     size_t Base, bool IsComputed,
                                     size_t &End) {
  std::vector<Piece> Pieces;
  bool RunsOn = true, IsPadded = false, HasLabel = false, IsNamed = false;
  for (End = Base + 1; End != Code.size(); ++End) {
    const Statement &S = *Code[End];
    bool EndsTable = IsComputed ? L.startsFunction(S) : mayBeBase(L, S);
    if (S.isData() || S.EndsFunction || (EndsTable && !Pieces.empty()))
      break;
    if (S.What == Kind::Label) {
      HasLabel = true;
      IsNamed |= L.factsOf(S.Subject).Uses || L.isVisible(S.Subject);
    }
    if (S.What == Kind::Padding || (S.Facts.IsFiller && !RunsOn && !IsNamed)) {
      IsPadded = true;
    } else if (S.What == Kind::Instruction) {
      if (Pieces.empty() || !RunsOn || IsPadded)
        Pieces.push_back({End, !RunsOn && !IsNamed, IsPadded, HasLabel});
      RunsOn = reachAfter(S.Facts.Kind) != Reach::Never;
      IsPadded = HasLabel = IsNamed = false;
    }
  }
  return Pieces;
}

/// The slots that are sure to lie where \p Places says: every orphan, and the
/// padded pieces around them. Empty if the offset of one of the orphans is not
/// known.
static std::vector<ComputedLayout::Slot> placeSlots(Section Code, size_t Base,
                                                    ArrayRef<Piece> Pieces,
                                                    ArrayRef<int64_t> Places) {
  std::vector<ComputedLayout::Slot> Slots;
  for (const Piece &P : Pieces) {
    if (P.Start - Base >= Places.size() && P.IsOrphan)
      return {};
    if (P.Start - Base < Places.size() &&
        (Slots.empty() || P.IsOrphan || P.FollowsPadding))
      Slots.push_back({Code[P.Start], Places[P.Start - Base]});
  }
  return Slots;
}

/// Whether the orphans lie at multiples of one short distance.
static bool isRegular(Section Code, ArrayRef<Piece> Pieces,
                      ArrayRef<ComputedLayout::Slot> Slots) {
  if (Slots.size() < 2 || Slots[1].Offset <= 0 || Slots[1].Offset > LongestSlot)
    return false;
  const Piece &Last = *find_if(reverse(Pieces), std::mem_fn(&Piece::IsOrphan));
  for (ComputedLayout::Slot Slot : Slots) {
    if (Slot.Offset % Slots[1].Offset)
      return false;
    if (Slot.First == Code[Last.Start])
      break;
  }
  return true;
}

/// Drops the last slots if they are too close for jumps and no orphan is among
/// them. Returns whether jumps can then take the place of the rest.
static bool makeRoomForJumps(const Listing &L, Section Code, size_t Base,
                             size_t LastOrphan,
                             std::vector<ComputedLayout::Slot> &Slots) {
  for (size_t N = 1; N < Slots.size(); ++N) {
    const ComputedLayout::Slot &Before = Slots[N - 1];
    if (Slots[N].Offset - Before.Offset >= roomForJump(Before))
      continue;
    if (Slots[N].First <= Code[LastOrphan])
      return false;
    Slots.resize(N);
  }
  // A name for a later slot would no longer be at its distance from the base.
  return !Slots.empty() &&
         none_of(Code.slice(Base, LastOrphan - Base), [&](const Statement *S) {
           return S > Slots[0].First && S->What == Kind::Label &&
                  !is_contained({Landing::Unnamed, Landing::Mark},
                                L.factsOf(S->Subject).Lands);
         });
}

/// The layout of straight code that is jumped into. Any of its instructions may
/// be the target, back to the last indirect jump or the start of the function.
static ComputedLayout layOutSteps(const Listing &L, Section Code,
                                  const Offsets &Original, size_t Base,
                                  size_t End, const Arithmetic &Sums) {
  size_t First = Base;
  while (First != 0 && !L.startsFunction(*Code[First]) &&
         Code[First - 1]->Facts.Kind != Transfer::IndirectJump)
    --First;
  // Where several tables follow one jump, each has only its own code.
  if (!Sums.IsBackward && Sums.EarlierBase >= First &&
      !L.factsOf(Code[Base]->Subject).IsFallenInto)
    First = Base;
  ComputedLayout Layout = {Code[Base], Code.slice(First, End - First), {}};
  if (Sums.Stride)
    Layout.Slots =
        findSteps(L, Code, Original,
                  {First, Base, End, std::max<int64_t>(*Sums.Stride, 1),
                   Sums.IsBackward});
  return Layout;
}

/// Whether \p Steps has an entry in straight code, before the last of \p Slots.
static bool entersBetween(ArrayRef<ComputedLayout::Slot> Steps,
                          ArrayRef<ComputedLayout::Slot> Slots) {
  return any_of(Steps, [Slots](ComputedLayout::Slot Step) {
    return Step.Offset >= 0 && Step.First < Slots.back().First &&
           none_of(
               Slots,
               [Step](ComputedLayout::Slot Slot) {
                 return Slot.First == Step.First;
               });
  });
}

/// \p Sums is set if something calculates with the base's address.
static std::optional<ComputedLayout>
findLayoutAt(const Listing &L, Section Code, std::optional<Offsets> &Original,
             size_t Base, std::optional<Arithmetic> Sums, size_t &End) {
  std::vector<Piece> Pieces = findPieces(L, Code, Base, Sums.has_value(), End);
  SmallVector<Piece> Orphans(
      make_filter_range(Pieces, std::mem_fn(&Piece::IsOrphan)));
  // A single orphan with no padding is dead code that a macro has left behind.
  if (!Sums &&
      (Orphans.empty() || (Orphans.size() == 1 && !Orphans[0].FollowsPadding)))
    return std::nullopt;

  if (!Original)
    Original.emplace(L, Code);
  std::optional<ComputedLayout> Steps;
  if (Sums)
    Steps = layOutSteps(L, Code, *Original, Base, End, *Sums);
  if (Sums && (Sums->IsBackward || Orphans.empty()))
    return Steps;
  ComputedLayout Layout = {Code[Base], Code.slice(Base, End - Base), {}};
  Layout.Slots = placeSlots(Code, Base, Pieces, Original->from(Base, End));
  bool HasBareOrphans =
      count_if(Orphans, [](Piece P) { return !P.HasLabel; }) > 1;
  if (!Sums && !(Layout.Slots.empty() ? HasBareOrphans
                                      : isRegular(Code, Pieces, Layout.Slots)))
    return std::nullopt;
  if (!makeRoomForJumps(L, Code, Base, Orphans.back().Start, Layout.Slots))
    Layout.Slots.clear();
  if (Steps && !Steps->Slots.empty() &&
      (Layout.Slots.empty() ||
       (*Sums->Stride > 1 && entersBetween(Steps->Slots, Layout.Slots))))
    return Steps;
  return Layout;
}

std::vector<ComputedLayout> findComputedLayouts(Listing &L) {
  DenseMap<const MCSymbol *, Arithmetic> Bases = findBases(L);
  std::vector<ComputedLayout> Layouts;
  for (Section Code : L.bySection()) {
    std::optional<Offsets> Original;
    size_t Covered = 0;
    std::optional<size_t> LastBase;
    for (size_t N = 0; N < Code.size(); ++N) {
      std::optional<Arithmetic> Sums;
      // Any of the labels at one place may be the one that is calculated with.
      for (const Statement *S : Code.drop_front(N)) {
        if (S->What != Kind::Label && S->What != Kind::Directive)
          break;
        if (S->What == Kind::Label && Bases.contains(S->Subject))
          (Sums ? *Sums : Sums.emplace()).add(Bases[S->Subject]);
        if (Code[N]->What != Kind::Label)
          break;
      }
      if (!Sums && (N < Covered || !mayBeBase(L, *Code[N])))
        continue;
      if (Sums)
        Sums->EarlierBase = std::exchange(LastBase, N);
      size_t End = 0;
      if (auto Layout = findLayoutAt(L, Code, Original, N, Sums, End)) {
        for (ComputedLayout::Slot Slot : Layout->Slots)
          Slot.First->IsEntered = true;
        Layouts.push_back(std::move(*Layout));
        Covered = std::max(Covered, End);
        // A function may have more bases, but not at this place.
        while (N + 1 < End &&
               is_contained({Kind::Label, Kind::Directive}, Code[N + 1]->What))
          ++N;
      }
    }
  }
  return Layouts;
}

} // namespace fenceline::assembly
