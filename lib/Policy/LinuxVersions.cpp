// Refuses every version of Linux that has not been tried.

#include "Policy/LinuxVersions.h"

using namespace llvm;

namespace fenceline {

/// The one that test/Linux/run-campaign builds, boots and audits.
static constexpr VersionTuple Known(6, 12);

Error checkLinuxVersion(VersionTuple Version) {
  if (Version == Known)
    return Error::success();
  return createStringError("this is Linux " + Version.getAsString() +
                           ", and 'linux' knows only the "
                           "patch tables and the start-up code of " +
                           Known.getAsString() + "; use a " +
                           Known.getAsString() + " kernel");
}

} // namespace fenceline
