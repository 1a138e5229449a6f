// Refuses a version of Linux whose tables the audit might misread.

#include "Audit/Driver/Linux.h"
#include "Policy/LinuxVersions.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

Error readAsLinuxIfRequired(Image &File, ArrayRef<Requirement> Required) {
  if (none_of(Required,
              [](const Requirement &R) { return R.Options.Kernel.IsLinux; }))
    return Error::success();
  if (std::optional<VersionTuple> Version = findLinuxVersion(File))
    if (Error E = checkLinuxVersion(*Version))
      return E;
  return readAsLinux(File);
}

} // namespace fenceline::audit
