// Recognises a randpoline's tables, and the calls that enter no function.

#include "Audit/Recovery/Undeclared.h"
#include "Audit/Code/StackUse.h"
#include "Audit/Code/Thunks.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr uint64_t LineSize = 64, PageSize = 4096;

static Role tableRoleOf(const Program &P, Range Extent) {
  Function Candidate;
  Candidate.Extent = Extent;
  return findTableRole(P, Candidate);
}

/// A pad repeats one cache line. Gives the length of such a run from \p Start.
static uint64_t measureSlots(const Program &P, uint64_t Start, uint64_t Limit) {
  ArrayRef<uint8_t> Bytes = P.File.codeAt(Start).take_front(Limit - Start);
  if (tableRoleOf(P, {Start, Start + LineSize}) != Role::Pad)
    return 0;
  uint64_t Size = LineSize;
  while (Bytes.drop_front(Size).take_front(LineSize) ==
         Bytes.take_front(LineSize))
    Size += LineSize;
  return Size;
}

/// Pads of different sizes may be neighbours, and a small one must not hide in
/// a large one. Each size is a power of two, so their sum shows them all. Only
/// a register hop cares about their order, and it names the start of its pad.
static void dividePads(const Program &P, uint64_t Start, uint64_t Size,
                       std::vector<Range> &Out) {
  for (Size = alignDown(Size, PageSize); Size;) {
    uint64_t First = bit_floor(Size);
    for (uint64_t Other = PageSize; Other < bit_floor(Size); Other *= 2)
      if ((Size & Other) && binary_search(P.Referenced, Start + Other))
        First = Other;
    Out.push_back({Start, Start + First});
    Start += First;
    Size -= First;
  }
}

std::vector<Range> findRandpolineTables(const Program &P, Range Within) {
  std::vector<Range> Tables;
  for (uint64_t At = alignTo(Within.Start, LineSize);
       At + PageSize <= Within.End;) {
    if (uint64_t Size = measureSlots(P, At, Within.End)) {
      dividePads(P, At, Size, Tables);
      At += Size;
    } else if (Range Page = {At, At + PageSize};
               At % PageSize == 0 && P.skipPadding(Page) == At &&
               tableRoleOf(P, Page) == Role::Hops) {
      Tables.push_back(Page);
      At = Page.End;
    } else {
      At += LineSize;
    }
  }
  return Tables;
}

bool discardsReturnAddress(const Program &P, uint64_t Target) {
  // Enough for unrolled stuffing with a fence before each call.
  constexpr unsigned MostSteps = 1024;
  int64_t Stack = 0;
  for (unsigned Steps = 0; Steps != MostSteps; ++Steps) {
    std::optional<Instruction> I = P.decodeAt(Target);
    if (!I)
      return false;
    if (I->Transfer == Control::Call && isTrap(P, I->end()))
      I->Transfer = Control::Stuff;
    bool Jumps = I->Transfer == Control::Jump || I->Transfer == Control::Stuff;
    std::optional<int64_t> Step = stackStepOf(*I);
    if (!Step || !(Jumps || I->Transfer == Control::Next ||
                   I->Transfer == Control::Branch))
      return false;
    Stack += *Step;
    if (Stack > 0 || (I->Stores && I->Operation == Op::Move && I->Base == RSP &&
                      I->Index == NoReg && Stack + I->Displacement == 0))
      return true;
    Target = Jumps ? I->target() : I->end();
  }
  return false;
}

} // namespace fenceline::audit
