// Brings the target of every indirect branch into a known register, %r11
// wherever that is free. SLH masks it there, SESES fences between the load and
// the branch, and thunks find it there.

#ifndef FENCELINE_PASSES_COMMON_BRANCHTARGETS_H
#define FENCELINE_PASSES_COMMON_BRANCHTARGETS_H

#include "Passes/Context.h"

namespace fenceline {

/// Before register allocation: jumps, where any register may be in use.
void reserveBranchRegisters(const Context &C);

/// After block layout: calls, tail calls, and jumps that LLVM made late.
void moveTargetsToRegisters(const Context &C);

/// The registers that carry arguments of \p Call.
RegisterSet argumentsOf(const Target &X, const llvm::MachineInstr &Call);

} // namespace fenceline

#endif
