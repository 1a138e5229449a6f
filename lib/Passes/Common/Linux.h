// The call of -mfentry in Linux. Its build turns the call into a no-op, and its
// tracers expect that at the very start of the function. So the call needs no
// protection, and only has to stay out of the mitigations' way.

#ifndef FENCELINE_PASSES_COMMON_LINUX_H
#define FENCELINE_PASSES_COMMON_LINUX_H

#include "Passes/Context.h"

namespace fenceline {

/// In Linux, erases \p Hook and returns true.
bool setAsideLinuxHook(const Context &C, llvm::MachineInstr &Hook);

/// Puts it back, ahead of all that the mitigations have added.
void restoreLinuxHook(const Context &C);

} // namespace fenceline

#endif
