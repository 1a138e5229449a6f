// LLVM makes the call of -mfentry in the assembly printer, where it would have
// an unchecked return site, a PLT stub and no place in the call depth.

#ifndef FENCELINE_PASSES_COMMON_ENTRYHOOK_H
#define FENCELINE_PASSES_COMMON_ENTRYHOOK_H

#include "Passes/Context.h"

namespace fenceline {

/// Turns it into an ordinary call, which the mitigations protect like any
/// other. It still precedes the prologue, but is no longer the first
/// instruction.
void exposeEntryHook(const Context &C);

} // namespace fenceline

#endif
