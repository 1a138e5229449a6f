// Makes two plans, and takes the one whose credits run less often.
// 1. A *region* is a block that dominates every deep call, and all that follows
//    it. That block has the credit, and each exit of the region a debit. The
//    search climbs the dominator tree until no loop leads back to the block and
//    no other path shares an exit. At worst the region is the whole function.
// 2. A *bracket* is a credit and a debit around the deep calls of one block.
//    That suits rare calls, whose path soon joins the usual one again.

#include "Analysis/CallDepth/Plan.h"
#include "Analysis/BlockEstimates.h"
#include "Analysis/Liveness.h"
#include "X86/Builder.h"
#include "llvm/ADT/DepthFirstIterator.h"

using namespace llvm;

namespace fenceline {

using Place = CallDepthPlan::Place;
using BlockSet = df_iterator_default_set<MachineBasicBlock *>;

/// How many blocks are tried as the head of a region. Each try walks the whole
/// function, so a limit keeps the search linear.
static constexpr unsigned MaxHeadsTried = 8;
/// More brackets than this take more code than one region does.
static constexpr unsigned MaxBrackets = 2;
/// A bracket's debit costs one call more than a region's, so brackets are
/// chosen only if they run less than this share as often.
static constexpr double BracketShare = 2.0 / 3;
/// In a frame that is sure to make this many deep calls, one more jump does not
/// show.
static constexpr unsigned BusyFrameCalls = 3;

static SmallVector<MachineInstr *, 1> exitsOf(const Target &X,
                                              MachineBasicBlock &Block) {
  SmallVector<MachineInstr *, 1> Exits;
  for (MachineInstr &MI : Block.terminators())
    if (is_contained({Transfer::Return, Transfer::TailCall,
                      Transfer::ConditionalTailCall,
                      Transfer::IndirectTailCall},
                     transferOf(X, MI)))
      Exits.push_back(&MI);
  return Exits;
}

/// Whether control can come back into \p MF other than by a return.
static bool hasSideEntrance(const MachineFunction &MF) {
  return MF.exposesReturnsTwice() ||
         any_of(MF, [](const MachineBasicBlock &Block) {
           // __builtin_longjmp lands in a block whose address is taken.
           return Block.isEHPad() || Block.isMachineBlockAddressTaken();
         });
}

static SmallVector<MachineInstr *>
findDeepCalls(const Target &X, MachineFunction &MF,
              function_ref<bool(const MachineInstr &)> IsDeepCall) {
  BlockSet MayReturn;
  for (MachineBasicBlock &Block : MF)
    if (!exitsOf(X, Block).empty())
      for (MachineBasicBlock *Earlier :
           inverse_depth_first_ext(&Block, MayReturn))
        (void)Earlier;
  // A shallow callee may still call deep, if it then throws or jumps out.
  bool CountsAll = !MayReturn.empty() && hasSideEntrance(MF);
  SmallVector<MachineInstr *> Calls;
  for (MachineBasicBlock &Block : MF)
    if (CountsAll || MayReturn.contains(&Block))
      for (MachineInstr &MI : Block)
        if (IsDeepCall(MI) ||
            (CountsAll && transferOf(X, MI) == Transfer::Call))
          Calls.push_back(&MI);
  return Calls;
}

/// The first place from \p From on, and not among the terminators, where the
/// flags are dead.
static std::optional<Place> findDeadFlags(const Target &X,
                                          MachineBasicBlock &Block,
                                          MachineBasicBlock::iterator From) {
  std::optional<Place> Found;
  RegisterSet Live = liveOut(X, Block);
  for (auto At = Block.end();; Live = effectsOf(X, *--At).liveBefore(Live)) {
    bool FollowsTerminator =
        At != Block.begin() && std::prev(At)->isTerminator();
    // An unwind directive belongs to the instruction before it.
    bool SplitsDirective = At != Block.end() && At->isCFIInstruction();
    if (!(Live & RegisterSet::flags()) && !FollowsTerminator &&
        !SplitsDirective)
      Found = {&Block, At};
    if (At == From)
      return Found;
  }
}

/// The plan that credits in \p Head, if no path passes through it twice and no
/// exit is shared between paths that do pass and paths that do not.
static std::optional<CallDepthPlan>
planRegion(const Target &X, MachineBasicBlock &Head,
           const MachineDominatorTree &Dominators) {
  BlockSet Region;
  for (MachineBasicBlock *Block : depth_first_ext(&Head, Region))
    if (Block->isSuccessor(&Head) ||
        (!exitsOf(X, *Block).empty() && !Dominators.dominates(&Head, Block)))
      return std::nullopt;
  std::optional<Place> Credit =
      findDeadFlags(X, Head, firstInsertionPoint(X, Head));
  if (!Credit)
    return std::nullopt;
  CallDepthPlan Plan;
  Plan.Credits.push_back(*Credit);
  for (MachineBasicBlock &Block : *Head.getParent())
    if (Region.contains(&Block))
      append_range(Plan.Exits, exitsOf(X, Block));
  return Plan;
}

static CallDepthPlan planSmallestRegion(const Target &X, MachineFunction &MF,
                                        ArrayRef<MachineInstr *> Calls,
                                        MachineDominatorTree &Dominators) {
  MachineBasicBlock *Head = nullptr;
  for (MachineInstr *Call : Calls) {
    MachineBasicBlock *Block = Call->getParent();
    if (!Head && Dominators.isReachableFromEntry(Block))
      Head = Block;
    // findNearestCommonDominator would climb from each call anew.
    while (Head && !Dominators.dominates(Head, Block))
      Head = Dominators.getNode(Head)->getIDom()->getBlock();
  }
  for (unsigned Try = 0; Head && Head != &MF.front() && Try != MaxHeadsTried;
       ++Try) {
    if (std::optional<CallDepthPlan> Plan = planRegion(X, *Head, Dominators))
      return *Plan;
    Head = Dominators.getNode(Head)->getIDom()->getBlock();
  }
  return planWholeFunction(X, MF);
}

/// Skips the check with which SLH reads a return address back from the stack.
static MachineBasicBlock::iterator afterReturnSite(const Target &X,
                                                   MachineInstr &Call) {
  MachineBasicBlock::iterator After = std::next(Call.getIterator());
  for (MachineInstr &MI : make_range(After, Call.getParent()->end())) {
    if (MI.isCall())
      break;
    std::optional<Address> A = addressOf(X, MI);
    if (A && A->Base == X.Reg.RSP && A->Displacement.isImm() &&
        A->Displacement.getImm() < 0)
      After = std::next(MI.getIterator());
  }
  return After;
}

/// The plan that credits and debits around the calls of each block.
static std::optional<CallDepthPlan>
planBrackets(const Target &X, ArrayRef<MachineInstr *> Calls) {
  CallDepthPlan Plan;
  while (!Calls.empty()) {
    MachineBasicBlock &Block = *Calls.front()->getParent();
    ArrayRef<MachineInstr *> Run = Calls.take_while(
        [&Block](MachineInstr *Call) { return Call->getParent() == &Block; });
    Calls = Calls.drop_front(Run.size());
    std::optional<Place> Debit =
        findDeadFlags(X, Block, afterReturnSite(X, *Run.back()));
    if (!Debit || Plan.Debits.size() == MaxBrackets)
      return std::nullopt;
    Plan.Credits.push_back({&Block, Run.front()->getIterator()});
    Plan.Debits.push_back(*Debit);
  }
  return Plan;
}

/// How often \p Block runs for one entry into the function.
static double runsOf(const BlockEstimates &Known,
                     const MachineBasicBlock *Block) {
  return Known.Frequencies.getBlockFreqRelativeToEntryBlock(Block);
}

static double creditsOf(const BlockEstimates &Known,
                        const CallDepthPlan &Plan) {
  double Sum = Plan.CreditsAtEntry ? 1 : 0;
  for (const Place &Credit : Plan.Credits)
    Sum += runsOf(Known, Credit.Block);
  return Sum;
}

static MachineInstr *findHotReturn(const Target &X, const CallDepthPlan &Plan,
                                   ArrayRef<MachineInstr *> Calls,
                                   const BlockEstimates &Known) {
  MachineInstr *Hottest = nullptr;
  for (MachineInstr *Exit : Plan.Exits)
    if (transferOf(X, *Exit) == Transfer::Return &&
        (!Hottest || runsOf(Known, Exit->getParent()) >
                         runsOf(Known, Hottest->getParent())))
      Hottest = Exit;
  if (!Hottest)
    return nullptr;
  unsigned CallsMade = count_if(Calls, [&](const MachineInstr *Call) {
    return Known.Dominators.dominates(Call->getParent(), Hottest->getParent());
  });
  return CallsMade < BusyFrameCalls ? Hottest : nullptr;
}

static CallDepthPlan choosePlan(const Target &X, MachineFunction &MF,
                                ArrayRef<MachineInstr *> Calls) {
  BlockEstimates Known(MF);
  // Around assembly, the flags and the red zone may be in use.
  bool MayNarrow =
      !hasSideEntrance(MF) &&
      all_of(Calls, [](MachineInstr *Call) { return Call->isCall(); });
  CallDepthPlan Region =
      MayNarrow ? planSmallestRegion(X, MF, Calls, Known.Dominators)
                : planWholeFunction(X, MF);
  if (std::optional<CallDepthPlan> Brackets =
          MayNarrow ? planBrackets(X, Calls) : std::nullopt;
      Brackets &&
      creditsOf(Known, *Brackets) < BracketShare * creditsOf(Known, Region))
    return *Brackets;
  Region.HotReturn = findHotReturn(X, Region, Calls, Known);
  return Region;
}

CallDepthPlan planWholeFunction(const Target &X, MachineFunction &MF) {
  CallDepthPlan Plan;
  Plan.CreditsAtEntry = true;
  for (MachineBasicBlock &Block : MF)
    append_range(Plan.Exits, exitsOf(X, Block));
  return Plan;
}

CallDepthPlan
planCallDepth(const Target &X, MachineFunction &MF,
              function_ref<bool(const MachineInstr &)> IsDeepCall) {
  SmallVector<MachineInstr *> Calls = findDeepCalls(X, MF, IsDeepCall);
  if (Calls.empty())
    return {};
  CallDepthPlan Plan = choosePlan(X, MF, Calls);
  assert((Plan.CreditsAtEntry || !Plan.Credits.empty()) &&
         "a deep call needs a credit");
  assert((!Plan.HotReturn || is_contained(Plan.Exits, Plan.HotReturn)) &&
         "the hot return must be one of the exits");
  Plan.DeepCalls = std::move(Calls);
  return Plan;
}

} // namespace fenceline
