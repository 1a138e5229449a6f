// Few fences that keep speculative values away from every sink, for compiled
// code and for assembly alike. The plan is only data; it changes no code.
//
// Every load is a source. So is every register but the frame's after a branch,
// and every one but the stack pointer where a call, a return or an indirect
// jump may arrive. A value that comes from a source is *tainted*. A sink is an
// address, the flags of a branch, an operand of a variable-time instruction, or
// a call that may leave hardened code. FenceRules chooses among these.
//
// One fence cuts every flow that crosses it, so along a block the latest place
// for each fence is the best. It also serves all the loads before it:
//
//     movq (%rdi), %rax        # taints %rax
//     movq 8(%rdi), %rcx       # taints %rcx
//     lfence
//     movl (%rax), %eax        # a sink
//     addl (%rcx), %eax        # another, which needs no fence of its own
//
// Where only the last conditional branch taints a register, a conditional move
// on the edge *disarms* it instead: if the edge is wrong, the register becomes
// a copy of the stack pointer, which reveals nothing.

#ifndef FENCELINE_ANALYSIS_FENCES_PLAN_H
#define FENCELINE_ANALYSIS_FENCES_PLAN_H

#include "Analysis/Fences/Graph.h"

namespace fenceline {

struct PlannedFence {
  /// The site of the step that needs it.
  unsigned Before;
  /// The site of the load that it waits for, if that is in the same block.
  std::optional<unsigned> Source = {};
  /// These loads move up to just before the fence, in order.
  Sites Loads = {};
};

/// A fence at the start of a block, for the ways in that bring an unresolved
/// branch.
struct FencedArrival {
  unsigned Block;
  /// The other predecessors, which skip the fence. Each ends in a direct jump
  /// or falls through.
  llvm::SmallVector<unsigned, 2> Spared;
};

struct EdgeEdit {
  unsigned From, To;
  /// These are disarmed if the flags meet WrongIf. With none, it is a fence.
  RegisterSet Registers = {};
  Condition WrongIf = {};
};

struct FencePlan {
  std::vector<EdgeEdit> Edges;
  std::vector<PlannedFence> Fences;
  std::vector<FencedArrival> Arrivals;
};

FencePlan planFences(const FenceGraph &Graph);

} // namespace fenceline

#endif
