// --fenceline-verify: a link that fails unless its output passes the audit.

#ifndef FENCELINE_TOOLS_FENCELINE_CC_VERIFY_H
#define FENCELINE_TOOLS_FENCELINE_CC_VERIFY_H

#include "Flags.h"

namespace fenceline {

/// Runs \p Link, which writes \p Output. Gives the exit status.
llvm::Expected<int> linkAndVerify(std::vector<std::string> Link,
                                  const std::string &Output, const Setup &S,
                                  const Installation &Files);

} // namespace fenceline

#endif
