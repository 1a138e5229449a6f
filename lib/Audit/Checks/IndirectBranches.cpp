// randpoline and retpoline. Control-flow recovery has already proven what each
// thunk does, so this only compares that with what is required.

#include "Audit/Checks/Checks.h"
#include "Audit/Code/Thunks.h"
#include "llvm/ADT/DenseSet.h"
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

/// The one way into block \p N, and the kind of that edge.
static std::optional<std::pair<uint32_t, EdgeKind>> onlyWayIn(const Body &F,
                                                              uint32_t N) {
  SmallVector<std::pair<uint32_t, EdgeKind>, 1> Ways;
  for (auto [From, B] : enumerate(F.Blocks))
    for (Edge E : B.Successors)
      if (E.To == N)
        Ways.emplace_back(From, E.Kind);
  if (Ways.size() != 1 || N == 0 || is_contained(F.Orphans, N))
    return std::nullopt;
  return Ways.front();
}

/// `xor r, r; rdssp r; test r, r; jz`, at the end of \p B.
static bool testsForShadowStack(const Body &F, const Block &B) {
  if (B.End - B.First < 4)
    return false;
  const Instruction *I = &F.Code[B.End - 4];
  Reg R = I[1].Result;
  return I[1].Operation == Op::ReadShadowStack && I[0].Operation == Op::And &&
         I[0].B == Imm && I[0].Result == R && I[0].A == Imm &&
         I[0].Immediate == 0 && I[0].Width >= 4 && I[2].Operation == Op::And &&
         I[2].A == R && I[2].B == R && I[3].Transfer == Control::Branch &&
         I[3].Condition == IfEqual;
}

/// Whether the jump that ends block \p N is fenced, and runs only on a shadow
/// stack, as in a retpoline that is written in line.
static bool isShadowStackPath(const Body &F, uint32_t N) {
  const Block &B = F.Blocks[N];
  if (B.End - B.First != 2 || F.Code[B.First].Operation != Op::Fence)
    return false;
  auto Way = onlyWayIn(F, N);
  if (Way && Way->second == EdgeKind::Unconditional)
    Way = onlyWayIn(F, Way->first);
  return Way && Way->second == EdgeKind::NotTaken &&
         testsForShadowStack(F, F.Blocks[Way->first]);
}

static PackedFindings checkSites(const Program &P, const Body &F,
                                 const Requirement &R) {
  // The sites answer for the jump of a register hop or of a shadow-stack path.
  if (F.Purpose == Role::Thunk &&
      findThunk(P, F.Extent.Start)->Through > Protection::Fence)
    return {};
  FindingList List(F);
  DenseSet<uint32_t> OnShadowStack;
  if (any_of(F.Code, [](const Instruction &I) {
        return I.Operation == Op::ReadShadowStack;
      }))
    for (auto [N, B] : enumerate(F.Blocks))
      if (isShadowStackPath(F, N))
        OnShadowStack.insert(B.End - 1);
  for (const Instruction &I : F.Code)
    if (I.isIndirect() && !OnShadowStack.contains(F.indexOf(I)) &&
        !P.File.Linux.DirectCalls.count(I.Address))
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
