// Diagnostics about a whole module.

#ifndef FENCELINE_PLUGIN_REPORT_H
#define FENCELINE_PLUGIN_REPORT_H

#include "llvm/IR/Module.h"

namespace fenceline {

void reportError(const llvm::Module &M, const llvm::Twine &Message);
void reportWarning(const llvm::Module &M, const llvm::Twine &Message);

bool isFromRust(const llvm::Module &M);

/// Whether we can harden code for \p Triple. Reports an error if not.
bool checkTarget(const llvm::Module &M, const llvm::Triple &Triple);

} // namespace fenceline

#endif
