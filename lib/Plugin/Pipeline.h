// Where each of our passes sits in LLVM's code generator.

#ifndef FENCELINE_PLUGIN_PIPELINE_H
#define FENCELINE_PLUGIN_PIPELINE_H

#include "llvm/Target/TargetMachine.h"

namespace fenceline {

void extendPipeline(llvm::TargetMachine &TM, llvm::PassManagerBase &PM,
                    llvm::TargetPassConfig &Config);

} // namespace fenceline

#endif
