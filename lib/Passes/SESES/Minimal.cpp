// seses=minimal, and seses=lvi, which leaves wrong paths and timing open.
//
// Guarantee: no injected or bypassed value reaches a sink, and nothing is
// revealed under an unresolved branch. Assumes that cmov is not predicted.
// Leaves open what the full level does.
//
//     jae   .Lout                 jae     .Lout
//     movq  (%rdi), %rax          cmovaeq %rsp, %rdi      # wrong edge: disarm
//     movl  (%rax), %eax          movq    (%rdi), %rax
//     movq  8(%rdi), %rcx         movq    8(%rdi), %rcx   # moved up
//     addl  (%rcx), %eax          lfence                  # for both loads
//     movl  %eax, (%rdx)          movl    (%rax), %eax
//                                 addl    (%rcx), %eax
//                                 movl    %eax, (%rdx)
//
// A register is *tainted* from the moment that it may hold an injected value,
// or any value on a path that may be wrong, until the next fence. No sink reads
// a tainted register. So on a wrong path every address and condition comes from
// constants and the stack pointer, and on the right path from values that a
// fence has confirmed. A stored value is no sink, because every reload is a
// source.
//
// One rule takes taint away without a fence. If a register and the flags were
// untainted before a conditional branch, `cmovcc %rsp` on the edge leaves the
// register its confirmed value if the edge is right, and a copy of the stack
// pointer if it is wrong. A register that passes several branches gets a move
// at each.
//
// The places of the fences are a heuristic, not an exact minimum. Where only
// some ways into a block need its first fence, the others go round it, and a
// fence moves out to an edge that runs eight times less often, as before a
// loop.

#include "Passes/SESES/Minimal.h"
#include "Analysis/Fences/Machine.h"
#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/PrintPlans.h"
#include "Passes/Remarks.h"
#include "X86/Builder.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace fenceline {

static void addFence(const Target &X, const MachineFenceGraph &Graph,
                     const PlannedFence &Fence) {
  MachineInstr &Sink = *Graph.InstructionAt[Fence.Before];
  for (unsigned Site : Fence.Loads) {
    MachineInstr &Load = *Graph.InstructionAt[Site];
    Sink.getParent()->splice(Sink, Sink.getParent(), Load);
    Load.clearKillInfo();
  }
  Builder::before(X, Sink).fence();
}

/// A block that runs only on the edge from \p From to \p To. It follows \p
/// From, whose unwind directives then hold in it.
static MachineBasicBlock &blockOnEdge(const Target &X, MachineBasicBlock &From,
                                      MachineBasicBlock &To) {
  if (To.pred_size() == 1)
    return To;
  MachineBasicBlock *Below = From.getNextNode();
  if (!From.getLastNonDebugInstr()->isBarrier())
    Builder(X, From, From.end()).jump(*Below);
  MachineBasicBlock &Between = addBlockAfter(From);
  Between.addSuccessor(&To, BranchProbability::getOne());
  if (Below != &To)
    Builder(X, Between, Between.end()).jump(To);
  From.ReplaceUsesOfBlockWith(&To, &Between);
  From.updateTerminator(Below);
  recomputeLiveIn(Between);
  return Between;
}

static void editEdge(const Target &X, MachineBasicBlock &From,
                     MachineBasicBlock &To, const EdgeEdit &Edge) {
  if (From.succ_size() == 1)
    return Builder(X, From, From.getFirstTerminator()).fence();
  MachineBasicBlock &Block = blockOnEdge(X, From, To);
  Builder B = Builder::atStart(X, Block);
  if (!Edge.Registers)
    return B.fence();
  for (unsigned R : Edge.Registers) {
    MCRegister Armed = X.generalRegister(R);
    bool IsLive = liveIn(X, Block).contains(X.setOf(Armed));
    B.emit(X.Op.CMOV64rr, Armed)
        .addReg(Armed, getUndefRegState(!IsLive))
        .addReg(X.Reg.RSP)
        .addImm(uint8_t(Edge.WrongIf));
  }
  From.getFirstTerminator()->clearKillInfo();
  Block.addLiveIn(X.Reg.EFLAGS);
  Block.sortUniqueLiveIns();
}

static FenceRules chooseRules(const Context &C) {
  FenceRules Rules;
  Rules.CoversTiming = C.P.SESES.coversWrongPaths();
  Rules.ForBranches =
      C.P.SESES.coversWrongPaths() ? Waits::Dependents : Waits::Nothing;
  Rules.ForLoads = Waits::Dependents;
  Rules.Stack = C.X.setOf(C.X.Reg.RSP);
  Rules.Frame = frameRegisters(C.X, C.MF);
  // __builtin_longjmp brings a frame pointer that it has loaded.
  if (any_of(C.MF, std::mem_fn(&MachineBasicBlock::isMachineBlockAddressTaken)))
    Rules.Frame = Rules.Stack;
  // The blocks have been dealt out to their sections by now.
  Rules.AddsBlocks = !C.MF.hasBBSections();
  // Disarming SLH's state would undo its poison.
  Rules.Disarms =
      C.P.SESES.coversWrongPaths() && Rules.AddsBlocks && !C.State.SLHState;
  return Rules;
}

static void explain(const Context &C, const MachineFenceGraph &Graph,
                    const FencePlan &Plan) {
  for (const PlannedFence &Fence : Plan.Fences) {
    MachineInstr *Sink = Graph.InstructionAt[Fence.Before];
    explainProtection(
        C, "Fence", "fence", *Sink->getParent(), Sink,
        {Fence.Source ? Graph.InstructionAt[*Fence.Source] : nullptr, Sink});
  }
  for (const FencedArrival &Arrival : Plan.Arrivals)
    explainArrival(C, *Graph.BlockAt[Arrival.Block]);
  for (const EdgeEdit &Edge : Plan.Edges) {
    MachineBasicBlock &From = *Graph.BlockAt[Edge.From];
    if (Edge.Registers)
      explainProtection(C, "Mask", "conditional moves", From,
                        &*From.getFirstTerminator(), {});
    else
      explainArrival(C, *Graph.BlockAt[Edge.To]);
  }
}

void fenceFlows(const Context &C) {
  MachineFenceGraph Graph(C.X, chooseRules(C), C.MF, mayReachPlainCode);
  FencePlan Plan = planFences(Graph);
  printPlan(C, Graph, Plan);
  if (wantsRemarks(C))
    explain(C, Graph, Plan);
  for (const PlannedFence &Fence : Plan.Fences)
    addFence(C.X, Graph, Fence);
  // An arrival splits its block. The second half has the edges that leave it.
  std::vector<MachineBasicBlock *> Ends = Graph.BlockAt;
  for (const FencedArrival &Arrival : Plan.Arrivals) {
    MachineBasicBlock &Block = *Graph.BlockAt[Arrival.Block];
    divertEdges(C.X, Block,
                map_to_vector(Arrival.Spared,
                              [&Ends](unsigned From) { return Ends[From]; }));
    Builder(C.X, Block, Block.end()).fence();
    Ends[Arrival.Block] = Block.getNextNode();
  }
  for (const EdgeEdit &Edge : Plan.Edges)
    editEdge(C.X, *Ends[Edge.From], *Graph.BlockAt[Edge.To], Edge);
}

} // namespace fenceline
