// The versions of Linux that 'linux' is made for. Its annotations, its patch
// tables and its start-up code change from one to the next, and code that the
// passes or the audit misread would be left open in silence.

#ifndef FENCELINE_POLICY_LINUXVERSIONS_H
#define FENCELINE_POLICY_LINUXVERSIONS_H

#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"

namespace fenceline {

/// \p Version has two numbers, such as 6.12.
llvm::Error checkLinuxVersion(llvm::VersionTuple Version);

} // namespace fenceline

#endif
