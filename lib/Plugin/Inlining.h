// Inlining never drops protection. Inlined code is hardened as its caller is,
// so a callee is inlined only where the caller's selection covers its own.
// Where the source forces inlining, the caller takes on the callee's selection.

#ifndef FENCELINE_PLUGIN_INLINING_H
#define FENCELINE_PLUGIN_INLINING_H

#include "llvm/IR/PassManager.h"

namespace llvm {
class PassInstrumentationCallbacks;
} // namespace llvm

namespace fenceline {

/// Lets \p F count as part of its caller if it is one of the compiler's
/// intrinsics or fenceline.h's helpers. Otherwise one SSE instruction would
/// bring the file's selection back into an exempt function.
void markIfIntrinsic(llvm::Function &F);

/// Runs before the inliners that take no advice.
void protectForcedInlining(llvm::Module &M);

/// The sample profile's loader inlines without advice, and under ThinLTO before
/// any extension point.
void restrainSampleLoader(llvm::PassInstrumentationCallbacks &Callbacks);

/// Holds the ordinary inliner back.
void registerInlineAdvisor(llvm::ModuleAnalysisManager &MAM);

} // namespace fenceline

#endif
