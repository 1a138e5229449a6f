#include "Passes/Passes.h"

namespace fenceline {
void reserveSLHState(const Context &) {}
void traceSLHEdges(const Context &) {}
void hardenLoads(const Context &) {}
void keepPoisonInRegister(const Context &) {}
} // namespace fenceline
