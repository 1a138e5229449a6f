// Tells the user, under -Rpass=fenceline, where each mask or fence went and
// which flow made it necessary.

#ifndef FENCELINE_PASSES_REMARKS_H
#define FENCELINE_PASSES_REMARKS_H

#include "Analysis/Planning.h"
#include "Passes/Context.h"

namespace fenceline {

bool wantsRemarks(const Context &C);

/// Reports \p What, placed in \p Block before \p Position or at the end.
void explainProtection(const Context &C, llvm::StringRef Name,
                       const llvm::Twine &What, llvm::MachineBasicBlock &Block,
                       const llvm::MachineInstr *Position, const Reason &Why);

/// Reports a fence at the start of \p Block.
void explainArrival(const Context &C, llvm::MachineBasicBlock &Block);

/// Says, under -Rpass-missed, why the function has fences in place of masks.
void explainFallback(const Context &C, const llvm::MachineInstr *At,
                     llvm::StringRef Cause);

} // namespace fenceline

#endif
