// Applies the plan of fences for seses=minimal and seses=lvi.

#ifndef FENCELINE_PASSES_SESES_MINIMAL_H
#define FENCELINE_PASSES_SESES_MINIMAL_H

#include "Passes/Context.h"

namespace fenceline {

/// Adds the fences of those levels to the ones that the function has.
void fenceFlows(const Context &C);

} // namespace fenceline

#endif
