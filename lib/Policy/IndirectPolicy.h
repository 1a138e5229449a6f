#ifndef FENCELINE_POLICY_INDIRECTPOLICY_H
#define FENCELINE_POLICY_INDIRECTPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

struct IndirectPolicy {
  bool isOn() const { return false; }
};

OptionGroup indirectOptions();

} // namespace fenceline

#endif
