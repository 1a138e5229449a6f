// Under -fno-plt, a target goes from the GOT through registers and a mask.

#ifndef FENCELINE_AUDIT_RECOVERY_LOADEDTARGETS_H
#define FENCELINE_AUDIT_RECOVERY_LOADEDTARGETS_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

/// Sets Import on each indirect transfer whose register can hold only that.
void nameLoadedTargets(const Program &P, Body &F);

} // namespace fenceline::audit

#endif
