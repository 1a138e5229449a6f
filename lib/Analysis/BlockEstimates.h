// LLVM's view of a function's loops, and of how often its blocks run. Our steps
// change the blocks, so each works it out afresh.

#ifndef FENCELINE_ANALYSIS_BLOCKESTIMATES_H
#define FENCELINE_ANALYSIS_BLOCKESTIMATES_H

#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineBranchProbabilityInfo.h"
#include "llvm/CodeGen/MachineDominators.h"
#include "llvm/CodeGen/MachineLoopInfo.h"

namespace fenceline {

struct BlockEstimates {
  explicit BlockEstimates(llvm::MachineFunction &MF)
      : Dominators(MF), Loops(Dominators),
        Frequencies(MF, Probabilities, Loops) {}

  llvm::MachineDominatorTree Dominators;
  llvm::MachineLoopInfo Loops;
  llvm::MachineBranchProbabilityInfo Probabilities;
  llvm::MachineBlockFrequencyInfo Frequencies;
};

} // namespace fenceline

#endif
