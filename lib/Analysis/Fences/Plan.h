// The fewest fences that keep speculative values away from every sink. The plan
// is plain data; it changes no code.
//
// Every load is a source. So is every register but the frame's after a branch,
// and every one but the stack pointer where a call, a return or an indirect
// jump may arrive. A value that comes from a source is *tainted*. A sink is an
// address, the flags of a branch, an operand of a variable-time instruction, or
// a call that may leave hardened code.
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

#include "Analysis/Planning.h"

namespace fenceline {

struct FenceRules {
  /// If not, only loads are sources, and variable-time instructions no sinks.
  /// A caller then settles its arguments, and a callee all that it returns.
  bool CoversWrongPaths;
  /// The stack pointer, and the frame and base pointers if they are in use.
  RegisterSet Frame;
  /// Whether a load may move up, to share an earlier load's fence.
  bool GroupsLoads;
  bool AddsBlocks;
  /// Needs AddsBlocks.
  bool Disarms;
  llvm::function_ref<bool(const llvm::MachineInstr &)> MayReachPlainCode;
};

struct PlannedFence {
  llvm::MachineInstr *Before;
  Reason Why;
  /// These move up to just before the fence, in order.
  llvm::SmallVector<llvm::MachineInstr *, 2> Loads = {};
};

/// A block that only some of its ways in bring an unresolved branch to.
struct FencedArrival {
  llvm::MachineBasicBlock *Block;
  /// These end in a direct jump or fall through, and skip the fence.
  llvm::SmallVector<llvm::MachineBasicBlock *, 2> Spared;
};

struct EdgeEdit {
  llvm::MachineBasicBlock *From, *To;
  /// These are disarmed if the flags meet WrongIf. With none, it is a fence.
  RegisterSet Registers = {};
  Condition WrongIf = {};
};

struct FencePlan {
  std::vector<EdgeEdit> Edges;
  std::vector<PlannedFence> Fences;
  std::vector<FencedArrival> Arrivals;
};

FencePlan planFences(const Target &X, const FenceRules &Rules,
                     llvm::MachineFunction &MF);

} // namespace fenceline

#endif
