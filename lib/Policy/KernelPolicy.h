// The options for code that runs in a kernel.

#ifndef FENCELINE_POLICY_KERNELPOLICY_H
#define FENCELINE_POLICY_KERNELPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

struct KernelPolicy {
  bool IsDeclared = false;
  bool IsLinux = false;
  /// Make the entry and exit code of marked handlers.
  bool MakesEntries = false;
  /// Whether that code switches page tables.
  bool Switches = true;

  /// Whether the code is a kernel's: on an upper-half stack, with no system
  /// calls to make.
  bool isKernel() const { return IsDeclared || IsLinux || MakesEntries; }
};

OptionGroup kernelOptions();

} // namespace fenceline

#endif
