#ifndef FENCELINE_PLUGIN_PREPARE_H
#define FENCELINE_PLUGIN_PREPARE_H

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace fenceline {

/// The IR stage. Returns whether \p M has functions for the machine stages.
bool prepareModule(llvm::Module &M, const llvm::TargetMachine &TM);

} // namespace fenceline

#endif
