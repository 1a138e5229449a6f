// A forward data-flow analysis of which registers are tainted:
// 1. findWanted() and findRevealed() go backwards, to see where work at the end
//    of one block would save a fence in a later one. They only advise.
// 2. solve() walks each block (Walk.h) until no block's start gains more taint.
// 3. planBlock() walks each once more, and keeps the fences and edge edits.

#include "Analysis/Fences/Walk.h"
#include "Analysis/Solver.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace fenceline {

namespace {
class GraphPlanner {
public:
  explicit GraphPlanner(const FenceGraph &Graph)
      : Graph(Graph), Rules(Graph.Rules), Blocks(Graph.Blocks),
        AtStart(Blocks.size()), AtEnd(Blocks.size()), Wanted(Blocks.size()),
        Revealed(Blocks.size()) {}
  FencePlan run() &&;

private:
  FenceWalk walk(unsigned N, const Pending &Start) const;
  void findWanted();
  void findRevealed();
  bool isBetterFencedOnEdge(unsigned From, unsigned To) const;
  void solve();
  void planEdges(unsigned N, RegisterSet Disarmed);
  void planBlock(unsigned N);

  const FenceGraph &Graph;
  const FenceRules &Rules;
  ArrayRef<FenceBlock> Blocks;
  std::vector<Pending> AtStart, AtEnd;
  /// What each block would disarm if it could.
  std::vector<RegisterSet> Wanted;
  /// The registers at each block's start that reach a sink before a fence must.
  std::vector<RegisterSet> Revealed;
  DenseSet<std::pair<unsigned, unsigned>> FencedEdges;
  FencePlan Plan;
};
} // namespace

FenceWalk GraphPlanner::walk(unsigned N, const Pending &Start) const {
  FenceWalk::Requests Later;
  for (unsigned Next : Blocks[N].Successors) {
    Later.Disarm |= Wanted[Next];
    if (Blocks[Next].IsSettledOnArrival)
      Later.Settle |= Revealed[Next];
  }
  return {Graph, Blocks[N], Start, Later};
}

/// A register has to be disarmed on every edge from the last fence to its use.
/// So this finds, backwards, the registers that each block could use disarmed.
/// The second pass carries what the head of a loop wants round to its end.
void GraphPlanner::findWanted() {
  Pending AllArmed = {RegisterSet::all() - RegisterSet::allGeneral(),
                      RegisterSet::allGeneral() - Rules.Frame, true};
  for (unsigned Pass = 0; Pass != 2; ++Pass)
    for (unsigned N : reverse(seq<unsigned>(Blocks.size())))
      if (!Blocks[N].FromOutside)
        Wanted[N] = walk(N, AllArmed).Disarmed;
}

/// This loop needs no fence for its pointer if the ways in have settled %rsi:
///
///     1: addq (%rsi), %rax
///        addq $8, %rsi
///        decq %rcx
///        jnz  1b
void GraphPlanner::findRevealed() {
  Solver<unsigned> Work;
  Work.scheduleAll(seq<unsigned>(Blocks.size()));
  Work.run([&](unsigned N) {
    if (Blocks[N].FromOutside)
      return;
    RegisterSet Later;
    for (unsigned Next : Blocks[N].Successors)
      Later |= Revealed[Next];
    for (const FenceStep &Step : reverse(Blocks[N].Steps)) {
      Later = Step.before(Later, Step.Traits.Loads) | revealedBy(Step, Rules);
      // A step that reveals all registers is sure to get a fence of its own.
      if (Step.Kind == Transfer::Fence || Later == RegisterSet::all())
        Later = {};
    }
    if (!Revealed[N].contains(Later))
      Work.scheduleAll(Blocks[N].Predecessors);
    Revealed[N] |= Later;
  });
}

/// As before a loop, which can then do without a fence of its own.
bool GraphPlanner::isBetterFencedOnEdge(unsigned From, unsigned To) const {
  constexpr int64_t LeastGain = 8;
  return (AtEnd[From].Tainted & Wanted[To]) && Blocks[From].HasRoomOnEdges &&
         Blocks[From].Weight * LeastGain <= Blocks[To].Weight;
}

/// More taint at a block's start can mean less at its end, by way of a fence.
/// Both only ever grow here, so the search ends, and what it finds covers the
/// final plan.
void GraphPlanner::solve() {
  Solver<unsigned> Work;
  for (unsigned N : reverse(seq<unsigned>(Blocks.size()))) {
    Work.schedule(N);
    AtStart[N] = Blocks[N].FromOutside.value_or(Pending());
  }
  Work.run([&](unsigned N) {
    if (!Blocks[N].Successors.empty())
      AtEnd[N].join(walk(N, AtStart[N]).Now);
    for (unsigned Next : Blocks[N].Successors)
      if (isBetterFencedOnEdge(N, Next))
        FencedEdges.insert({N, Next});
      else if (AtStart[Next].join(AtEnd[N]))
        Work.schedule(Next);
  });
}

void GraphPlanner::planEdges(unsigned N, RegisterSet Disarmed) {
  for (unsigned From : Blocks[N].Predecessors)
    if (FencedEdges.contains({From, N})) {
      Plan.Edges.push_back({From, N});
    } else if (RegisterSet Armed = Disarmed & AtEnd[From].Armed) {
      assert(Blocks[From].Chooses && "only a sole jump arms registers");
      auto [When, Taken] = *Blocks[From].Chooses;
      Plan.Edges.push_back(
          {From, N, Armed, Taken == N ? opposite(When) : When});
    }
}

/// If a fence is needed only for the branches that lead here, the other ways in
/// go round it. No path then meets more fences, and some meet fewer.
void GraphPlanner::planBlock(unsigned N) {
  const FenceBlock &Block = Blocks[N];
  FenceWalk Walk = walk(N, AtStart[N]);
  FencedArrival Arrival = {N, {}};
  Pending FromSpared;
  for (unsigned From : Block.Predecessors)
    if (!AtEnd[From].IsUnderBranch && From != N &&
        !FencedEdges.contains({From, N})) {
      Arrival.Spared.push_back(From);
      FromSpared.join(AtEnd[From]);
    }
  if (Rules.AddsBlocks && !Block.FromOutside && !Arrival.Spared.empty() &&
      Arrival.Spared.size() != Block.Predecessors.size()) {
    FenceWalk Shorter = walk(N, FromSpared);
    if (Shorter.Fences.size() < Walk.Fences.size() &&
        !Walk.Now.join(Shorter.Now)) {
      Plan.Arrivals.push_back(std::move(Arrival));
      append_range(Plan.Fences, Shorter.Fences);
      return;
    }
  }
  planEdges(N, Walk.Disarmed);
  append_range(Plan.Fences, Walk.Fences);
}

FencePlan GraphPlanner::run() && {
  if (Rules.Disarms)
    findWanted();
  if (any_of(Blocks, std::mem_fn(&FenceBlock::IsSettledOnArrival)))
    findRevealed();
  solve();
  for (unsigned N : seq<unsigned>(Blocks.size()))
    planBlock(N);
  assert((Rules.AddsBlocks || (Plan.Edges.empty() && Plan.Arrivals.empty())) &&
         "these need blocks of their own");
  return std::move(Plan);
}

FencePlan planFences(const FenceGraph &Graph) {
  const FenceRules &Rules = Graph.Rules;
  assert((Rules.AddsBlocks || !Rules.Disarms) && "a move needs its own block");
  assert((Rules.ForLoads != Waits::Everything ||
          Rules.ForBranches == Waits::Everything) &&
         "such a load is handled as a branch");
  if (Rules.ForBranches == Waits::Nothing && Rules.ForLoads == Waits::Nothing)
    return {};
  return GraphPlanner(Graph).run();
}

} // namespace fenceline
