// The calls and jumps that Linux rewrites at boot, and what they stand for.

#ifndef FENCELINE_AUDIT_CODE_LINUX_H
#define FENCELINE_AUDIT_CODE_LINUX_H

#include "Audit/Code/Thunks.h"

namespace fenceline::audit {

/// Linux fits each branch to one of its thunks to the CPU. So the thunk counts
/// as a retpoline, whatever its code is.
std::optional<Thunk> linuxThunkAt(const Program &P, uint64_t Address);

/// Makes a nop of \p I if it calls __fentry__, as Linux does before it runs.
void dropLinuxTracersCall(const Program &P, Instruction &I);

} // namespace fenceline::audit

#endif
