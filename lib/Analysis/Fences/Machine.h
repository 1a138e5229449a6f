// A compiled function as the fence planner sees it.

#ifndef FENCELINE_ANALYSIS_FENCES_MACHINE_H
#define FENCELINE_ANALYSIS_FENCES_MACHINE_H

#include "Analysis/Fences/Plan.h"
#include "X86/Instructions.h"

namespace fenceline {

struct MachineFenceGraph : FenceGraph {
  /// Loads may move up to share a fence, unless \p MF is not to be optimised.
  MachineFenceGraph(
      const Target &X, const FenceRules &Wanted, llvm::MachineFunction &MF,
      llvm::function_ref<bool(const llvm::MachineInstr &)> MayReachPlainCode);
  MachineFenceGraph(const MachineFenceGraph &) = delete;

  /// What the numbers of blocks and of sites stand for.
  std::vector<llvm::MachineBasicBlock *> BlockAt;
  std::vector<llvm::MachineInstr *> InstructionAt;
};

} // namespace fenceline

#endif
