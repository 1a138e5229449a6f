#include "Passes/Passes.h"

namespace fenceline {
void prepareCallDepth(const Context &) {}
void trackCallDepth(const Context &) {}
} // namespace fenceline
