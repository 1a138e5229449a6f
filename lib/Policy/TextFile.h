// Reads a text file, however an editor has saved it.

#ifndef FENCELINE_POLICY_TEXTFILE_H
#define FENCELINE_POLICY_TEXTFILE_H

#include "llvm/Support/Error.h"
#include <string>

namespace fenceline {

/// The file as UTF-8 with Unix line ends, however an editor saved it.
llvm::Expected<std::string> readText(llvm::StringRef Path);

} // namespace fenceline

#endif
