// randpoline and retpoline. Control-flow recovery has already proven what each
// thunk does, so this only compares that with what is required.

#include "Audit/Checks/Checks.h"
#include "Audit/Code/Thunks.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::audit {

static std::optional<Rule> judge(Protection Through, const Requirement &R) {
  if (Through == Protection::Retpoline)
    return std::nullopt;
  if (Through <= Protection::Fence)
    return Rule::IndirectBare;
  if (R.What == Property::Retpoline)
    return Rule::IndirectHop;
  if (Through == Protection::RegisterHop &&
      R.Options.Indirect.Randpoline.Kind != Hop::Register)
    return Rule::IndirectRegisterHop;
  return std::nullopt;
}

static PackedFindings checkPad(const Program &P, const Function &Pad,
                               const Requirement &R) {
  uint64_t Slots = 0, Wanted = 1ULL << R.Options.Indirect.Randpoline.Bits;
  for (uint64_t At = P.skipPadding(Pad.Extent); At < Pad.Extent.End; ++Slots)
    At = P.skipPadding({P.decodeAt(At)->end(), Pad.Extent.End});
  if (R.What == Property::Retpoline || Slots >= Wanted)
    return {};
  return PackedFindings(Finding{Rule::IndirectPad, Pad.Extent.Start,
                                utostr(Slots) + " of " + utostr(Wanted)});
}

static PackedFindings checkSites(const Program &P, const Body &F,
                                 const Requirement &R) {
  // The sites answer for the jump of a register hop or of a shadow-stack path.
  if (F.Purpose == Role::Thunk &&
      findThunk(P, F.Extent.Start)->Through > Protection::Fence)
    return {};
  FindingList List(F);
  for (const Instruction &I : F.Code)
    if (I.isIndirect() && !P.File.Linux.DirectCalls.count(I.Address))
      if (std::optional<Rule> Broken = judge(I.Through, R))
        List.add(*Broken, F.indexOf(I));
  return List.take();
}

Findings checkIndirectBranches(const Program &P, const Requirement &R) {
  Findings All;
  for (auto [N, F] : enumerate(P.Functions))
    All.push_back(F.Purpose == Role::Pad ? checkPad(P, F, R)
                                         : checkSites(P, P.bodyOf(N), R));
  return All;
}

} // namespace fenceline::audit
