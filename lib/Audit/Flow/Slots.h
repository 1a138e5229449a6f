// Tells a jump's destination from the address of the table's slot.

#ifndef FENCELINE_AUDIT_FLOW_SLOTS_H
#define FENCELINE_AUDIT_FLOW_SLOTS_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

/// Whether the jump that ends \p B has its target from the address in %r10.
bool jumpsThroughSlot(const Body &F, const Block &B);

} // namespace fenceline::audit

#endif
