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

/// LLVM inlines always_inline functions without asking an advisor. So this
/// gives their callers the protection that the functions need, beforehand.
void protectForcedInlining(llvm::Module &M);

/// Keeps the loader of sample profiles from inlining across selections. It asks
/// no advisor, and under ThinLTO it runs before any pass that a plugin can add.
void restrainSampleLoader(llvm::PassInstrumentationCallbacks &Callbacks);

/// Keeps the ordinary inliner from inlining into a less protected caller.
void registerInlineAdvisor(llvm::ModuleAnalysisManager &MAM);

} // namespace fenceline

#endif
