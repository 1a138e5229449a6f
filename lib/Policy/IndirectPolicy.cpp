#include "Policy/Policy.h"

using namespace llvm;

namespace fenceline {

OptionGroup indirectOptions() {
  return {{},
          [](const Policy &) -> Error { return Error::success(); },
          [](const Policy &, std::vector<std::string> &) {}};
}

} // namespace fenceline
