// Clang's own assembler takes no plugin, so a command that has assembly among
// its inputs gets fenceline-as as an external one.

#ifndef FENCELINE_TOOLS_FENCELINE_CC_ASSEMBLY_H
#define FENCELINE_TOOLS_FENCELINE_CC_ASSEMBLY_H

#include "Flags.h"

namespace fenceline {

/// \p Language is the value of the last -x, or empty.
bool isAssembly(llvm::StringRef File, llvm::StringRef Language);

/// Amends \p Command, the finished arguments for clang. \p Expanded is what the
/// user gave, without response files.
void useHardeningAssembler(llvm::ArrayRef<const char *> Expanded,
                           const Setup &S, const Installation &Files,
                           std::vector<std::string> &Command);

} // namespace fenceline

#endif
