// What happens when clang's own mitigations are asked for beside ours.

#ifndef FENCELINE_PLUGIN_STOCKMITIGATIONS_H
#define FENCELINE_PLUGIN_STOCKMITIGATIONS_H

namespace llvm {
class Module;
} // namespace llvm

namespace fenceline {

/// Takes over clang's SLH in hardened functions, and refuses what would
/// replace a selected mitigation by a weaker one.
void reconcileStockMitigations(llvm::Module &M);

} // namespace fenceline

#endif
