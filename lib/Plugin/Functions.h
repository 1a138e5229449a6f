// Decides each function's selection. Later sources override earlier ones: the
// file's selection, the ignore lists, clang's attributes, fenceline.h's macros.

#ifndef FENCELINE_PLUGIN_FUNCTIONS_H
#define FENCELINE_PLUGIN_FUNCTIONS_H

#include "Policy/IgnoreList.h"
#include "llvm/IR/Module.h"

namespace fenceline {

/// Leaves alone the functions that have a selection already.
llvm::Error selectFunctions(llvm::Module &M, llvm::StringRef FileSelection,
                            const IgnoreLists &Lists);

} // namespace fenceline

#endif
