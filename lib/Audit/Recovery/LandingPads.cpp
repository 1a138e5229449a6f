// No branch leads to a landing pad, so it would pass for a function, and cut
// its own function in two. The call-site tables outlive .eh_frame, but count
// from a start that only .eh_frame gave. Their shape tells whose they are:
//
//     start:  ...                      # 0x17 to 0x33 lands at 0x7f
//     +0x2e:  callq  may_throw
//             ...
//             retq
//     +0x7f:  movq   %rax, %rbx        # no function takes %rax
//
// A table fits if its stretches hold whole instructions and a call, and its
// pads are code that uses %rax and that nothing else reaches or points to. Of
// those that fit, the one with the most entries wins. A wrong match hides no
// code: a pad is checked as the start of a wrong path.

#include "Audit/Recovery/LandingPads.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

/// How far from a pad its first use of the exception may be.
static constexpr unsigned MostSteps = 64;
/// How many blocks that only pads lead to may come before the first pad.
static constexpr size_t MostGaps = 256;

LandingPadFinder::LandingPadFinder(Program &P) : P(P) {
  if (!P.Unwind.CallSites.empty())
    return;
  for (CallSiteTable &Table : scanForCallSiteTables(P.File)) {
    uint64_t FirstPad = UINT64_MAX;
    for (const CallSiteEntry &E : Table)
      FirstPad = E.LandingPad ? std::min(FirstPad, E.LandingPad) : FirstPad;
    Tables.emplace(FirstPad, std::move(Table));
  }
}

void LandingPadFinder::outline(Range Extent) {
  Code = {Extent, {}, {}, {}};
  uint64_t At = Extent.Start;
  for (bool FollowsGap = false; At < Extent.End;) {
    Code.Bounds.push_back(At);
    std::optional<Instruction> I = P.decodeAt(At);
    if (FollowsGap)
      Code.AfterGaps.push_back(At);
    if (I && I->isCall())
      Code.Calls.push_back(At);
    // A pad may start with a nop, or follow one.
    if (!I || I->Operation != Op::Nop)
      FollowsGap =
          !I || !is_contained({Control::Next, Control::Branch}, I->Transfer);
    At = I ? I->end() : At + 1;
  }
  Code.Bounds.push_back(At);
}

/// The unwinder hands a pad the exception in %rax. A function reads at most the
/// count of its vector arguments there, or pushes it to align the stack.
static bool mayBeLandingPad(const Program &P, uint64_t Address) {
  if (binary_search(P.Referenced, Address) && !P.takesOwnAddress(Address))
    return false;
  for (unsigned Steps = 0; Steps != MostSteps; ++Steps) {
    std::optional<Instruction> I = P.decodeAt(Address);
    if (!I)
      return false;
    if ((I->Reads & ~RegSet(I->ByteReads) & setOf(RAX)) &&
        I->Operation != Op::Push && I->Operation != Op::Nop)
      return true;
    if ((I->Writes & setOf(RAX)) ||
        !is_contained({Control::Next, Control::Branch, Control::Jump},
                      I->Transfer))
      return false;
    Address = I->Transfer == Control::Jump ? I->target() : I->end();
  }
  return false;
}

bool LandingPadFinder::fits(const Trace &T, const CallSiteTable &Table,
                            uint64_t Start) const {
  auto IsBound = [&](uint64_t Offset) {
    return binary_search(Code.Bounds, Start + Offset);
  };
  bool LeadsToPad = false;
  for (auto [From, To, Pad] : Table) {
    if (!IsBound(From) || !IsBound(To))
      return false;
    if (!Pad)
      continue;
    auto Call = lower_bound(Code.Calls, Start + From);
    if (Call == Code.Calls.end() || *Call >= Start + To || !IsBound(Pad) ||
        !mayBeLandingPad(P, Start + Pad))
      return false;
    LeadsToPad |= T.reaches(*Call) && !P.Unwind.landingPadFor(*Call);
  }
  return LeadsToPad;
}

std::optional<uint64_t> LandingPadFinder::adoptTable(const Trace &T) {
  Range Extent = T.Reached.Extent;
  if (Tables.empty() || T.End == Extent.End)
    return std::nullopt;
  if (!Code.Extent.contains(Extent.Start) || Code.Extent.End != Extent.End)
    outline(Extent);
  std::vector<uint64_t> Starts;
  const CallSiteTable *Best = nullptr;
  uint64_t BestStart = 0;
  // The trace has skipped any nop that the pad starts with.
  size_t First = lower_bound(Code.AfterGaps, T.End) - Code.AfterGaps.begin();
  while (First && Code.AfterGaps[First - 1] > Extent.Start &&
         !T.reaches(Code.AfterGaps[First - 1]))
    --First;
  for (uint64_t Pad :
       ArrayRef(Code.AfterGaps).drop_front(First).take_front(MostGaps)) {
    if (T.reaches(Pad) || !mayBeLandingPad(P, Pad))
      continue;
    if (Starts.empty()) {
      Starts = T.findEntries(P);
      Starts.erase(lower_bound(Starts, T.End), Starts.end());
    }
    for (uint64_t Start : Starts)
      for (auto &[Offset, Table] : make_range(Tables.equal_range(Pad - Start)))
        if ((!Best || Table.size() > Best->size()) && fits(T, Table, Start))
          Best = &Table, BestStart = Start;
  }
  size_t Known = P.Unwind.CallSites.size();
  if (Best)
    P.Unwind.add(*Best, BestStart, BestStart);
  return P.Unwind.CallSites.size() == Known ? std::nullopt
                                            : std::optional(BestStart);
}

} // namespace fenceline::audit
