// The pass that loads a sample profile inlines without asking any advisor, and
// under ThinLTO it runs before any extension point. So we get in through the
// callbacks that are meant for printing and timing passes. And we borrow an
// attribute of AArch64's, which every inliner wants to be equal in the caller
// and the callee.
//
// Tested by the sample profiles in test/Functions/inlining.test.

#ifndef FENCELINE_INTERNALS_SAMPLELOADER_H
#define FENCELINE_INTERNALS_SAMPLELOADER_H

#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"

namespace fenceline {

void runBeforeSampleLoader(llvm::PassInstrumentationCallbacks &Callbacks,
                           void (*Step)(llvm::Module &));

/// For such a step: the loader inlines \p F only into functions of the same
/// \p Class, and only those into it.
void inlineOnlyAmongEquals(llvm::Function &F, llvm::StringRef Class);

} // namespace fenceline

#endif
