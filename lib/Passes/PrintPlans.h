// With -fenceline-print-plans, writes each plan to standard error before it is
// applied: a line for each edit, with the instruction that it goes before.

#ifndef FENCELINE_PASSES_PRINTPLANS_H
#define FENCELINE_PASSES_PRINTPLANS_H

#include "Analysis/Fences/Machine.h"
#include "Analysis/Masks/Cut.h"
#include "Passes/Context.h"

namespace fenceline {

/// \p Title tells the plan that chooses the guards from the final one.
void printPlan(const Context &C, llvm::StringRef Title, const MaskCut &Plan);
void printPlan(const Context &C, const MachineFenceGraph &Graph,
               const FencePlan &Plan);

} // namespace fenceline

#endif
