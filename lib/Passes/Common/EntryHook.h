// LLVM makes the call of -mfentry in the assembly printer, where it would have
// an unchecked return site, a PLT stub and no place in the call depth.

#ifndef FENCELINE_PASSES_COMMON_ENTRYHOOK_H
#define FENCELINE_PASSES_COMMON_ENTRYHOOK_H

#include "Passes/Context.h"

namespace fenceline {

/// Turns it into an ordinary call, which the mitigations protect like any
/// other. It still precedes the prologue, but is no longer the first
/// instruction.
///
/// Linux's build turns the call into a no-op, and its tracers expect that at
/// the start of the function. So there it is only taken out of the way.
void exposeEntryHook(const Context &C);

/// Puts Linux's back, ahead of all that the mitigations have added.
void restoreEntryHook(const Context &C);

} // namespace fenceline

#endif
