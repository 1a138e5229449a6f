// Every flow from a load to a sink needs a mask somewhere, and one mask can
// serve several flows. Here it is cheaper to mask the sum than both loads:
//
//     movl (%rsi), %eax        load --+
//     addl (%rdx), %eax        load --+-- sum --[cut]-- address
//     movl (%rdi,%rax), %eax
//
// That is a minimum cut in the graph of values:
// 1. Each block becomes a list of events, with its plan taken as applied.
// 2. A forward pass finds the registers that may hold a secret at its start.
// 3. Each such value becomes a node. An edge can be cut wherever a mask fits.
// 4. The minimum cut, with edges weighted by block frequency, gives the edits.

#include "Analysis/Masks/Cut.h"
#include "Analysis/Liveness.h"
#include "Analysis/Masks/Events.h"
#include "Analysis/MinCut.h"
#include "Analysis/Solver.h"
#include "llvm/CodeGen/MachineFunction.h"

using namespace llvm;

namespace fenceline {

using Action = MaskEdit::Action;
using Node = FlowGraph::Node;
using Edge = FlowGraph::Edge;

// What each way to cut a flow costs each time that it runs, in quarters of a
// cycle. By benchmarks/workloads/chains.c, each instruction between one state
// and the next takes a cycle, a guard is no slower than an update, and a fence
// takes 18 cycles even when no load is under way.
static constexpr int64_t ClearCost = 2, MaskCost = 4, GuardCost = 5,
                         FenceCost = 160;
static constexpr int64_t CycleCost = 4;
/// Splitting a comparison into a load, a mask and a comparison. The next update
/// of the state then waits for the last two.
static constexpr int64_t UnfoldCost = MaskCost + 1 + 2 * CycleCost;
/// A mask in a later block waits for more branches than its value needs, and in
/// a loop it holds up every load through it.
static constexpr int64_t LateMaskCost = 64;
static constexpr int64_t GuardSize = 3;

namespace {
class Cutter {
public:
  Cutter(const Target &X, const MaskRules &Rules, MachineFunction &MF);
  MaskCut run() &&;

private:
  struct BlockFacts {
    MaskPlan Plan;
    std::vector<MaskEvent> Events;
    RegisterSet SecretOnEntry;
    /// One node for each member of SecretOnEntry, in order.
    Node FirstNode = 0;
  };

  struct Choice {
    Edge E;
    unsigned Block;
    MaskEdit Edit;
    /// Whether the edit is made when the search runs out of budget, and every
    /// load is masked at once.
    bool IsEager;
  };

  /// The values in the registers at one point of a block.
  struct Walk {
    unsigned Block;
    RegisterSet Secret;
    /// The values whose graph has no edge for a mask yet, and those that have
    /// none for a clearing, which fits only once the value is dead.
    RegisterSet AwaitsMask, AwaitsClearing;
    /// These come straight from a load.
    RegisterSet Loaded = {};
    /// These come from loads in earlier blocks alone.
    RegisterSet Inherited = Secret;
    std::array<Node, RegisterSet::Size> Nodes = {};
    /// The delay of the last mask that was offered for each value.
    MaskDelays Offered = {};
  };

  void findSecrets();
  void addBlock(const MachineBasicBlock &Block);
  void offerEdits(Walk &W, const MaskEvent &Event, const MaskDelays &Delays);
  void offerMasksInGuard(Walk &W, const MaskEvent &Jump);
  void addFlow(Walk &W, const MaskEvent &Event);
  Edge addChoice(const Walk &W, Node From, Node To, int64_t Cost,
                 const MaskEdit &Edit, bool IsEager);
  void explain();

  const Target &X;
  const MaskRules &Rules;
  MachineFunction &MF;
  std::vector<BlockFacts> Blocks;
  std::vector<int64_t> Weights;
  FlowGraph Graph;
  std::vector<Choice> Choices;
  /// The instruction behind each edge at the source or the sink.
  DenseMap<Edge, const MachineInstr *> Ends;
};
} // namespace

Cutter::Cutter(const Target &X, const MaskRules &Rules, MachineFunction &MF)
    : X(X), Rules(Rules), MF(MF), Blocks(MF.getNumBlockIDs()) {}

void Cutter::findSecrets() {
  Solver<const MachineBasicBlock *> Work;
  Work.scheduleAll(make_pointer_range(reverse(MF)));
  Work.run([&](const MachineBasicBlock *At) {
    const MachineBasicBlock &Block = *At;
    RegisterSet Secret = Blocks[Block.getNumber()].SecretOnEntry;
    for (const MaskEvent &Event : Blocks[Block.getNumber()].Events)
      Secret = Event.after(Secret);
    for (const MachineBasicBlock *Next : Block.successors()) {
      RegisterSet &Known = Blocks[Next->getNumber()].SecretOnEntry;
      if (!Known.contains(Secret))
        Work.schedule(Next);
      Known |= Secret;
    }
  });
}

Edge Cutter::addChoice(const Walk &W, Node From, Node To, int64_t Cost,
                       const MaskEdit &Edit, bool IsEager) {
  // Where code seldom runs, the fewest instructions win.
  int64_t Size = Edit.What == Action::Guard   ? GuardSize
                 : Edit.What == Action::Fence ? FenceCost / MaskCost
                                              : 1;
  Edge E = Graph.addEdge(From, To,
                         Cost * Weights[W.Block] +
                             Size * Weights[MF.front().getNumber()]);
  Choices.push_back({E, W.Block, Edit, IsEager});
  Choices.back().Edit.IsFromCut = true;
  return E;
}

void Cutter::offerEdits(Walk &W, const MaskEvent &Event,
                        const MaskDelays &Delays) {
  if (Event.Live.contains(RegisterSet::flags()))
    return;
  RegisterSet Secret = W.Secret & RegisterSet::allGeneral();
  RegisterSet Dead = (Secret & W.AwaitsClearing) - Event.Live;
  for (unsigned R : Secret)
    if (Delays[R] < W.Offered[R])
      W.AwaitsMask |= RegisterSet::general(R);
  RegisterSet Offered = Dead | (Secret & W.AwaitsMask);
  for (unsigned R : Offered) {
    RegisterSet Set = RegisterSet::general(R);
    Action What = Dead.contains(Set) ? Action::Clear : Action::Mask;
    Node Next = Graph.addNode();
    addChoice(W, W.Nodes[R], Next,
              What == Action::Clear       ? ClearCost
              : W.Inherited.contains(Set) ? LateMaskCost
                                          : MaskCost + CycleCost * Delays[R],
              {What, Event.MI, X.generalRegister(R)}, W.Loaded.contains(Set));
    W.Nodes[R] = Next;
    W.Offered[R] = Delays[R];
  }
  W.AwaitsMask -= Offered;
  W.Loaded -= Offered;
  W.AwaitsClearing -= Dead;
}

/// Offers masks inside the guard of \p Jump. The comparison has been made by
/// then, so the next update of the state does not wait for them. They cost a
/// little more than an earlier mask, which needs no guard.
void Cutter::offerMasksInGuard(Walk &W, const MaskEvent &Jump) {
  for (unsigned R : (W.Secret - W.Inherited) & RegisterSet::allGeneral() &
                        liveOut(X, *Jump.MI->getParent())) {
    Node Next = Graph.addNode();
    addChoice(W, W.Nodes[R], Next, MaskCost + 1,
              {Action::MaskInGuard, Jump.MI, X.generalRegister(R)}, false);
    W.Nodes[R] = Next;
  }
}

void Cutter::addFlow(Walk &W, const MaskEvent &Event) {
  for (unsigned R : W.Secret & Event.Revealed)
    Ends[Event.MayGuard ? addChoice(W, W.Nodes[R], FlowGraph::Sink, GuardCost,
                                    {Action::Guard, Event.MI}, false)
                        : Graph.addEdge(W.Nodes[R], FlowGraph::Sink)] =
        Event.MI;

  RegisterSet Secret = Event.after(W.Secret);
  RegisterSet Results = Event.Moves.Writes & Secret;
  RegisterSet Inputs = W.Secret & Event.Moves.Inputs;
  if (Results && (Inputs || Event.Source)) {
    Node Result = Graph.addNode();
    for (unsigned R : Inputs)
      Graph.addEdge(W.Nodes[R], Result);
    if (const MaskSource *Load = Event.Source) {
      MaskEdit Edit = {Load->Scratch ? Action::Unfold : Action::Fence, Event.MI,
                       Load->Scratch};
      Ends[addChoice(W, FlowGraph::Source, Result,
                     Load->Scratch ? UnfoldCost : FenceCost, Edit,
                     !Load->IsMaskableAtOnce && !Load->IsGuarded)] = Event.MI;
      if (Load->IsMaskableAtOnce)
        W.Loaded |= Results;
    }
    for (unsigned R : Results) {
      Node Old = std::exchange(W.Nodes[R], Result);
      // A partial write keeps some of the register's old value, which flows
      // into no other result.
      if ((W.Secret - Event.Moves.Replaces - Inputs)
              .contains(RegisterSet::general(R))) {
        W.Nodes[R] = Graph.addNode();
        Graph.addEdge(Old, W.Nodes[R]);
        Graph.addEdge(Result, W.Nodes[R]);
      }
    }
  }
  if (Event.Source || !W.Inherited.contains(Inputs))
    W.Inherited -= Results;
  else
    W.Inherited |= Results;
  W.AwaitsMask |= Results;
  W.AwaitsClearing |= Results;
  W.Secret = Secret;
}

void Cutter::addBlock(const MachineBasicBlock &Block) {
  const BlockFacts &Facts = Blocks[Block.getNumber()];
  RegisterSet Secret = Facts.SecretOnEntry;
  Walk W = {unsigned(Block.getNumber()), Secret, Secret, Secret};
  Node Next = Facts.FirstNode;
  for (unsigned R : Secret)
    W.Nodes[R] = Next++;

  for (auto [Event, Delays] : zip(Facts.Events, findMaskDelays(Facts.Events))) {
    if (Event.HasRoomBefore)
      offerEdits(W, Event, Delays);
    if (Event.MayGuard)
      offerMasksInGuard(W, Event);
    addFlow(W, Event);
  }

  for (const MachineBasicBlock *Successor : Block.successors()) {
    const BlockFacts &Other = Blocks[Successor->getNumber()];
    Node Entry = Other.FirstNode;
    for (unsigned R : Other.SecretOnEntry) {
      if (W.Secret.contains(RegisterSet::general(R)))
        Graph.addEdge(W.Nodes[R], Entry);
      ++Entry;
    }
  }
}

void Cutter::explain() {
  std::vector<Edge> Sources = Graph.nearestSourceEdges();
  std::vector<Edge> Sinks = Graph.nearestSinkEdges();
  for (Choice &C : Choices) {
    Node From = Graph.from(C.E), To = Graph.to(C.E);
    C.Edit.Why = {Ends.lookup(From == FlowGraph::Source ? C.E : Sources[From]),
                  Ends.lookup(To == FlowGraph::Sink ? C.E : Sinks[To])};
  }
}

MaskCut Cutter::run() && {
  bool HasSource = false;
  for (MachineBasicBlock &Block : MF) {
    MaskPlan &Plan = Blocks[Block.getNumber()].Plan;
    Plan = planBlock(X, Rules, Block);
    HasSource |= !Plan.Sources.empty();
  }
  MaskCut Result;
  Result.Edits.resize(Blocks.size());
  if (HasSource) {
    for (MachineBasicBlock &Block : MF) {
      BlockFacts &Facts = Blocks[Block.getNumber()];
      Facts.Events = listMaskEvents(X, Rules, Block, Facts.Plan);
    }
    findSecrets();
    Weights = weighBlocks(MF);
    for (BlockFacts &Facts : Blocks) {
      Facts.FirstNode = Graph.nodeCount();
      for ([[maybe_unused]] unsigned R : Facts.SecretOnEntry)
        Graph.addNode();
    }
    for (const MachineBasicBlock &Block : MF)
      addBlock(Block);
    if (Rules.Explains)
      explain();

    std::optional<BitVector> Cut = Graph.findMinCut(Rules.Budget);
    Result.IsOutOfBudget = !Cut;
    for (const Choice &C : Choices)
      if (Cut ? Cut->test(C.E) : C.IsEager)
        Result.Edits[C.Block].push_back(C.Edit);
  }
  for (auto [Edits, Facts] : zip(Result.Edits, Blocks))
    append_range(Edits, Facts.Plan.Edits);
  return Result;
}

MaskCut planMasks(const Target &X, const MaskRules &Rules,
                  MachineFunction &MF) {
  return Cutter(X, Rules, MF).run();
}

} // namespace fenceline
