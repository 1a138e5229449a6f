// What the audit knows of the C library and the compilers' run-times.

#ifndef FENCELINE_AUDIT_RECOVERY_LIBRARY_H
#define FENCELINE_AUDIT_RECOVERY_LIBRARY_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

bool neverReturns(llvm::StringRef Import);

/// Says of each function who supplied it.
void findOrigins(Program &P);

} // namespace fenceline::audit

#endif
