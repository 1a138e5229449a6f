// Finds the entries of straight code that is jumped into, as an unrolled loop
// is. Any instruction may be one whose distance from the base is a multiple of
// the stride, before the base or after it.
//
//     leaq (%rdx,%rcx,8), %rdx     top: movq 8(%rdi), %r8        # 0
//     jmpq *%rdx                        leaq (%rax,%r8), %rax
//                                       movq 16(%rdi), %r8       # 8

#include "Asm/Layout.h"
#include "Asm/Offsets.h"
#include "llvm/ADT/SetOperations.h"

using namespace llvm;

namespace fenceline::assembly {

using Code = ArrayRef<Statement *>;

static bool isInstruction(const Statement *S) {
  return S->What == Kind::Instruction;
}

static bool isNamedPlace(const Listing &L, const Statement *S) {
  return S->What == Kind::Label &&
         L.factsOf(S->Subject).Lands != Landing::Unnamed;
}

/// Where the steps end: at the first code that nothing runs into and that has a
/// named label of its own.
static size_t findEnd(const Listing &L, Code Section, size_t Base, size_t End) {
  bool RunsOn = true;
  for (size_t N = Base; N != End; ++N) {
    if (!RunsOn && isNamedPlace(L, Section[N]))
      return N;
    if (isInstruction(Section[N]))
      RunsOn = reachAfter(Section[N]->Facts.Kind) != Reach::Never;
  }
  return End;
}

/// The labels of loops that nothing enters: only the code that runs on from
/// such a label branches to it, and that code has no other label in use.
static DenseSet<const MCSymbol *> findClosedLoops(const Listing &L,
                                                  Code Steps) {
  DenseSet<const MCSymbol *> Closed, Entered;
  SmallVector<const MCSymbol *> InPiece;
  for (const Statement *S : Steps) {
    if (S->What == Kind::Label && L.factsOf(S->Subject).Uses)
      InPiece.push_back(S->Subject);
    if (!isInstruction(S))
      continue;
    if (S->Target)
      (InPiece.size() == 1 && InPiece[0] == S->Target ? Closed : Entered)
          .insert(S->Target);
    if (reachAfter(S->Facts.Kind) == Reach::Never)
      InPiece.clear();
  }
  set_subtract(Closed, Entered);
  return Closed;
}

/// The last statement that is as likely to be an entry as the base is: the end
/// of the loop or of the straight code, or code that has no other way in.
static size_t findLastStep(const Listing &L, Code Section, size_t Base,
                           size_t End) {
  size_t Last = Base;
  bool IsInSteps = true, IsReached = true;
  DenseSet<const MCSymbol *> Closed =
      findClosedLoops(L, Section.slice(Base, End - Base));
  for (size_t N = Base; N != End; ++N) {
    const Statement &S = *Section[N];
    IsReached |= S.What == Kind::Label && L.factsOf(S.Subject).Uses &&
                 !Closed.contains(S.Subject);
    if (!isInstruction(&S))
      continue;
    if (IsInSteps || (!IsReached && !S.Facts.IsFiller))
      Last = N;
    IsReached = reachAfter(S.Facts.Kind) != Reach::Never;
    IsInSteps &= IsReached && S.Target != Section[Base]->Subject;
  }
  return Last;
}

/// \p Places has an offset from the base for each of \p Steps.
static bool addSlots(const Listing &L, Code Steps, ArrayRef<int64_t> Places,
                     int64_t Stride, std::vector<ComputedLayout::Slot> &Slots) {
  const Statement *Previous = nullptr;
  // Where the padding starts that runs into the next instruction.
  int64_t PaddedFrom = INT64_MAX;
  for (auto [S, Offset] : zip(Steps, Places)) {
    // Its address, or its distance from the base, would be another now.
    if (isNamedPlace(L, S) && !L.startsFunction(*S) &&
        (Offset != 0 || L.factsOf(S->Subject).Lands == Landing::Mark))
      return false;
    if (S->isData() || S->IsLeftAlone)
      return false;
    if (S->What == Kind::Padding && Stride > 1 && Previous &&
        reachAfter(Previous->Facts.Kind) != Reach::Never)
      PaddedFrom = std::min(PaddedFrom, Offset);
    if (!isInstruction(S))
      continue;
    if (!Previous || Previous->Facts.Kind != Transfer::Prefix)
      for (int64_t At = std::min(PaddedFrom, Offset); At <= Offset; ++At)
        if (At % Stride == 0)
          Slots.push_back({S, At});
    Previous = S;
    PaddedFrom = INT64_MAX;
  }
  return true;
}

std::vector<ComputedLayout::Slot> findSteps(const Listing &L, Code Section,
                                            const Offsets &Original,
                                            const Stretch &Where) {
  auto [First, Base, End, Stride, IsBackward] = Where;
  End = findEnd(L, Section, Base, End);
  std::vector<int64_t> After = Original.from(Base, End);
  if (findLastStep(L, Section, Base, End) - Base >= After.size())
    return {};

  First += Section.slice(First, Base - First).take_until(isInstruction).size();
  std::vector<int64_t> Before = Original.from(First, Base + 1);
  // Nobody counts back over padding whose size is left to the assembler.
  while (!IsBackward && First + Before.size() <= Base &&
         Section[First + Before.size() - 1]->What == Kind::Padding) {
    First += Before.size();
    Before = Original.from(First, Base + 1);
  }
  if (First + Before.size() <= Base)
    return {};
  int64_t Length = Before.back();
  Before.pop_back();
  for (int64_t &Offset : Before)
    Offset -= Length;
  append_range(Before, After);

  std::vector<ComputedLayout::Slot> Slots;
  if (!addSlots(L, Section.slice(First, Before.size()), Before, Stride,
                Slots) ||
      none_of(Slots,
              [&](ComputedLayout::Slot Slot) {
                return Slot.Offset == 0 &&
                       Slot.First ==
                           *find_if(Section.drop_front(Base), isInstruction);
              }) ||
      !hasRoomForJumps(Slots))
    return {};
  return Slots;
}

} // namespace fenceline::assembly
