// The names by which people know a function.

#ifndef FENCELINE_POLICY_SYMBOLS_H
#define FENCELINE_POLICY_SYMBOLS_H

#include "llvm/ADT/StringRef.h"
#include <string>

namespace fenceline {

/// As C++ or Rust source spells it. Any other symbol stays as it is.
std::string readableName(llvm::StringRef Symbol);

} // namespace fenceline

#endif
