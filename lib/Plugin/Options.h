// The -mllvm -fenceline-* options.

#ifndef FENCELINE_PLUGIN_OPTIONS_H
#define FENCELINE_PLUGIN_OPTIONS_H

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace fenceline {

/// Gives a selection to each function of \p M that has none yet. Returns false
/// if nothing is to be hardened, or after reporting a mistake.
bool applyOptions(llvm::Module &M);

/// Whether the options have 'vault'.
bool selectsVault();

/// Warns about each option that weakens a guarantee.
void warnAboutGaps(llvm::Module &M);

} // namespace fenceline

#endif
