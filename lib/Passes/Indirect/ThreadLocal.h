// Brings the call that finds a thread-local variable into sight of the passes.

#ifndef FENCELINE_PASSES_INDIRECT_THREADLOCAL_H
#define FENCELINE_PASSES_INDIRECT_THREADLOCAL_H

#include "Passes/Context.h"

namespace fenceline {

/// Replaces \p Access, a Transfer::TLSCall, with an ordinary indirect call if
/// it hides one. Must run before register allocation.
void exposeThreadLocalCall(const Context &C, llvm::MachineInstr &Access);

} // namespace fenceline

#endif
