// The -mllvm -fenceline-* options.

#ifndef FENCELINE_PLUGIN_OPTIONS_H
#define FENCELINE_PLUGIN_OPTIONS_H

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace fenceline {

/// Writes the options into the functions of \p M. Returns false if they ask
/// for nothing, or are wrong, which it reports.
bool applyOptions(llvm::Module &M);

/// Warns about options that weaken a guarantee, and about what \p M holds
/// outside its functions.
void warnAboutGaps(llvm::Module &M);

} // namespace fenceline

#endif
