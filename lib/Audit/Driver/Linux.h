// A file is taken for a part of Linux only if the user says so.

#ifndef FENCELINE_AUDIT_DRIVER_LINUX_H
#define FENCELINE_AUDIT_DRIVER_LINUX_H

#include "Audit/Binary/Image.h"
#include "Audit/Checks/Requirement.h"

namespace fenceline::audit {

/// Reads the patch tables of \p File, if one of \p Required has 'linux'.
llvm::Error readAsLinuxIfRequired(Image &File,
                                  llvm::ArrayRef<Requirement> Required);

} // namespace fenceline::audit

#endif
