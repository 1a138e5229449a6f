// Tells functions apart where neither symbols nor unwind tables do. All of this
// only proposes where they start: the code is checked however it is divided.

#ifndef FENCELINE_AUDIT_RECOVERY_UNDECLARED_H
#define FENCELINE_AUDIT_RECOVERY_UNDECLARED_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

/// The pads and the pages of hops in \p Within.
std::vector<Range> findRandpolineTables(const Program &P, Range Within);

/// Whether the code at \p Target overwrites or drops the return address that a
/// call has pushed, as a retpoline and stuffing do. A function leaves it there.
bool discardsReturnAddress(const Program &P, uint64_t Target);

} // namespace fenceline::audit

#endif
