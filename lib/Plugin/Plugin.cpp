// The entry points that clang, lld and llc call.

#include "Plugin/Options.h"
#include "Plugin/Pipeline.h"
#include "Policy/Attributes.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace llvm;

namespace fenceline {

namespace {
/// Writes the selection into the IR, for code generation that happens later.
struct SelectionPass : PassInfoMixin<SelectionPass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (applyOptions(M))
      addLinkGuard(M);
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};
} // namespace

static void registerCallbacks(PassBuilder &PB) {
  // The sanitizers make functions of their own at the end of the pipeline.
  // Registering only once it is being built puts us after them.
  PB.registerPipelineStartEPCallback(
      [&PB](ModulePassManager &, OptimizationLevel) {
        PB.registerOptimizerLastEPCallback(
            [](ModulePassManager &MPM, OptimizationLevel, ThinOrFullLTOPhase) {
              MPM.addPass(SelectionPass());
            });
      });
}

static const RegisterTargetPassConfigCallback CodeGenHook(
    [](TargetMachine &TM, PassManagerBase &PM, TargetPassConfig *Config) {
      extendPipeline(TM, PM, *Config);
    });

} // namespace fenceline

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Fenceline", FENCELINE_VERSION,
          fenceline::registerCallbacks};
}
