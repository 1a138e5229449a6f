// What happens when clang's own mitigations are asked for beside ours.

#ifndef FENCELINE_PLUGIN_STOCKMITIGATIONS_H
#define FENCELINE_PLUGIN_STOCKMITIGATIONS_H

namespace llvm {
class Module;
} // namespace llvm

namespace fenceline {

/// Turns -x86-speculative-load-hardening into the attribute that clang's own
/// flag gives, on each function that this has not seen before.
void takeOverForcedSLH(llvm::Module &M);

/// Takes over clang's SLH in hardened functions, and refuses what would
/// replace a selected mitigation by a weaker one.
void reconcileStockMitigations(llvm::Module &M);

} // namespace fenceline

#endif
