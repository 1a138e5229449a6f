// Code that seldom runs is made small in place of fast. Past a fence the path
// is the right one, so such a block needs no update, mask or check:
//
//     jne    .Lcold            .Lcold:
//     cmovne %r11, %r10            lfence
//                                  callq  report      # no argument is masked
//                                  lfence
//                                  xorl   %r10d, %r10d
//
// A wrong guess costs time, and never protection. Without a profile no loop is
// taken for cold, since nothing says how long it runs once it is entered. Nor
// is code that branches on its way back to the caller: that is seldom an
// error's path, and each branch would cost a fence. glibc's __builtin_expect,
// for one, calls every recursive mutex unlikely.

#include "Analysis/BlockEstimates.h"
#include "Analysis/Solver.h"
#include "Internals/Releases.h"
#include "Passes/SLH/SLH.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"

using namespace llvm;

namespace fenceline {

/// Fences make code some four times slower than masks do. So they are for the
/// blocks that take the last thousandth of a profile, given in millionths.
static constexpr int WarmShare = 999000;
/// __builtin_expect gives an edge one in 2,001, and a dead end less still.
static constexpr uint32_t RareEdge = 1000;
/// How seldom a rare way out of a loop is taken, for each call of the function.
static constexpr double RareExit = 0.1;

/// A sample says little of the code that it has missed.
static bool hasCounts(const Function &F, const ProfileSummaryInfo &Profile) {
  return Profile.hasInstrumentationProfile() && F.getEntryCount();
}

bool slh::isColdThroughout(const Function &F) {
  // LLVM gives this to a function that is cold in the profile, too.
  if (!F.hasFnAttribute(Attribute::Cold))
    return false;
  if (hasCounts(F, ProfileSummaryInfo(*F.getParent())) && entryCountOf(F) == 0)
    return true;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Loops;
  FindFunctionBackedges(F, Loops);
  return Loops.empty();
}

using BlockSet = DenseSet<const MachineBasicBlock *>;

static BlockSet findBlocksThatMayReturn(const MachineFunction &MF) {
  BlockSet Found;
  Solver<const MachineBasicBlock *> Work;
  for (const MachineBasicBlock &Block : MF)
    if (Block.isReturnBlock())
      Work.schedule(&Block);
  Work.run([&](const MachineBasicBlock *Block) {
    if (Found.insert(Block).second)
      Work.scheduleAll(Block->predecessors());
  });
  return Found;
}

/// Whether \p Block leads to a choice between two ways that both may return,
/// before it joins other code.
static bool branchesAndReturns(const MachineBasicBlock *Block,
                               const BlockSet &MayReturn) {
  while (Block->pred_size() == 1) {
    auto Ways = make_filter_range(Block->successors(), [&](const auto *Next) {
      return !Next->isEHPad() && MayReturn.contains(Next);
    });
    if (!hasSingleElement(Ways))
      return !Ways.empty();
    Block = *Ways.begin();
  }
  return false;
}

BitVector slh::findColdBlocks(MachineFunction &MF) {
  BitVector Cold(MF.getNumBlockIDs());
  if (MF.getFunction().hasOptNone())
    return Cold;
  BlockEstimates Known(MF);
  ProfileSummaryInfo Profile(*MF.getFunction().getParent());
  if (hasCounts(MF.getFunction(), Profile)) {
    // A block's count is worked out from the branches, and may come out low.
    for (const MachineBasicBlock &Block : MF)
      Cold[Block.getNumber()] = !Profile.isHotCountNthPercentile(
          WarmShare,
          2 * Known.Frequencies.getBlockProfileCount(&Block).value_or(0));
    return Cold;
  }

  BlockSet MayReturn = findBlocksThatMayReturn(MF);
  auto IsRare = [&](const MachineBasicBlock &From,
                    const MachineBasicBlock &To) {
    if (To.isEHPad())
      return true;
    // LLVM takes every label of an `asm goto` for unlikely.
    if (From.succ_size() != 2 || From.mayHaveInlineAsmBr() ||
        Known.Probabilities.getEdgeProbability(&From, &To) >
            BranchProbability(1, RareEdge) ||
        branchesAndReturns(&To, MayReturn))
      return false;
    // However unlikely a loop's exit is, each entry is followed by one.
    const MachineLoop *Loop = Known.Loops.getLoopFor(&From);
    return !Loop || Loop->contains(&To) ||
           Known.Frequencies.getBlockFreqRelativeToEntryBlock(&To) < RareExit;
  };
  Solver<const MachineBasicBlock *> Warm;
  for (const MachineBasicBlock &Block : MF)
    if (Block.isEntryBlock() || Known.Loops.isLoopHeader(&Block))
      Warm.schedule(&Block);
  Cold.set();
  Warm.run([&](const MachineBasicBlock *At) {
    const MachineBasicBlock &Block = *At;
    if (!Cold[Block.getNumber()])
      return;
    Cold.reset(Block.getNumber());
    for (const MachineBasicBlock *Next : Block.successors())
      if (!IsRare(Block, *Next))
        Warm.schedule(Next);
  });
  return Cold;
}

void slh::fenceColdBlock(const Context &C, MachineBasicBlock &Block,
                         bool IsPredictedInto) {
  const Target &X = C.X;
  for (auto [Call, Live] : findReturnSites(X, Block))
    if (!Live.contains(RegisterSet::flags()))
      fenceAndReset(C, Builder::after(X, *Call), Live);
  if (IsPredictedInto)
    Builder::atStart(X, Block).fence();
}

} // namespace fenceline
