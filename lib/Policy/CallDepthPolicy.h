#ifndef FENCELINE_POLICY_CALLDEPTHPOLICY_H
#define FENCELINE_POLICY_CALLDEPTHPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

struct CallDepthPolicy {
  bool isOn() const { return false; }
};

OptionGroup callDepthOptions();

} // namespace fenceline

#endif
