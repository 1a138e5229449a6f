// The stage on the IR that comes before those on machine code.

#ifndef FENCELINE_PLUGIN_PREPARE_H
#define FENCELINE_PLUGIN_PREPARE_H

#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/Module.h"

namespace fenceline {

/// The IR stage. Returns whether \p M has functions for the machine stages.
bool prepareModule(llvm::Module &M, const llvm::MachineModuleInfo &Machine);

} // namespace fenceline

#endif
