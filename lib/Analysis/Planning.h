// What the plans for masks and for fences have in common: how often each block
// runs, and the reason that is given for a protection.

#ifndef FENCELINE_ANALYSIS_PLANNING_H
#define FENCELINE_ANALYSIS_PLANNING_H

#include "X86/Instructions.h"

namespace fenceline {

/// For each block's number, a figure in proportion to how often it runs, from
/// the profile if there is one. Each is from 1 to 2^30.
std::vector<int64_t> weighBlocks(llvm::MachineFunction &MF);

/// Why a protection is there. Either end may be null if no remark is wanted.
struct Reason {
  const llvm::MachineInstr *Source = nullptr;
  const llvm::MachineInstr *Sink = nullptr;
};

} // namespace fenceline

#endif
