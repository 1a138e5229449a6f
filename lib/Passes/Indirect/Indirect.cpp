#include "Passes/Passes.h"

namespace fenceline {
void prepareIndirectBranches(const Context &) {}
void exposeIndirectBranches(const Context &) {}
void protectIndirectBranches(const Context &) {}
} // namespace fenceline
