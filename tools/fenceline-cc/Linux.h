// Linux's build uses one compiler command for several programs. This tells them
// apart, by the flags that Kbuild gives each.

#ifndef FENCELINE_TOOLS_FENCELINE_CC_LINUX_H
#define FENCELINE_TOOLS_FENCELINE_CC_LINUX_H

#include "Flags.h"
#include "Request.h"

namespace fenceline {

/// What becomes of \p S, which has 'linux', for the file in \p R.
llvm::Expected<Setup> fitToLinux(const Request &R, bool BuildsVDSO, Setup S,
                                 const Installation &Files);

/// What clang needs beyond compileFlags(), if \p S has 'linux'.
std::vector<std::string> linuxFlags(const Request &R, const Setup &S);

} // namespace fenceline

#endif
