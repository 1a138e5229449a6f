// The passes do not rewrite assembly that the user wrote. This finds the
// statements in it that a selected mitigation would have had to change.

#ifndef FENCELINE_PASSES_INLINEASSEMBLY_H
#define FENCELINE_PASSES_INLINEASSEMBLY_H

#include "Policy/Policy.h"
#include <optional>

namespace fenceline {

/// The end of a sentence that names the first such statement of \p Text.
std::optional<std::string> findGapInAssembly(const Policy &P,
                                             llvm::StringRef Text);

} // namespace fenceline

#endif
