// The entry points that clang, lld and llc call.

#include "Frontend/Frontend.h"
#include "Internals/Releases.h"
#include "Passes/Common/Host.h"
#include "Passes/Common/Reliances.h"
#include "Passes/Indirect/Election.h"
#include "Passes/Indirect/Shortcuts.h"
#include "Passes/Vault/Facts.h"
#include "Plugin/Inlining.h"
#include "Plugin/Options.h"
#include "Plugin/Pipeline.h"
#include "Policy/Attributes.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

#include FENCELINE_PASS_PLUGIN_HEADER

using namespace llvm;

namespace fenceline {

namespace {
/// Runs one of our steps on the IR. It preserves no analysis: some steps add
/// functions, and making a gate moves a function's body into a new one.
struct SelectionPass : PassInfoMixin<SelectionPass> {
  explicit SelectionPass(void (*Step)(Module &)) : Step(Step) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) const {
    Step(M);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  void (*Step)(Module &);
};
} // namespace

static void beforeOptimizing(Module &M) {
  noteCompilerHost();
  takeSourceFacts(M);
  if (!applyOptions(M))
    return;
  protectForcedInlining(M);
  markReliances(M);
}

/// Covers the functions that the optimiser has added. Code generation may come
/// later, in a linker that lacks the plugin, and the link must then fail.
static void afterOptimizing(Module &M) {
  if (applyOptions(M))
    addLinkTripwire(M);
}

static void startLTO(Module &M) {
  protectForcedInlining(M);
  dropNeedlessShortcuts(M);
}

static void registerCallbacks(PassBuilder &PB) {
  PB.registerAnalysisRegistrationCallback(registerInlineAdvisor);
  if (auto *Callbacks = PB.getPassInstrumentationCallbacks())
    restrainSampleLoader(*Callbacks);
  PB.registerPipelineStartEPCallback(
      [&PB](ModulePassManager &MPM, OptimizationLevel) {
        MPM.addPass(SelectionPass(beforeOptimizing));
        // The sanitizers add functions at the end of the pipeline. Callbacks
        // run in the order of registration, so ours is registered this late.
        PB.registerOptimizerLastEPCallback([](ModulePassManager &MPM,
                                              OptimizationLevel,
                                              ThinOrFullLTOPhase Phase) {
          MPM.addPass(SelectionPass(afterOptimizing));
          if (Phase == ThinOrFullLTOPhase::ThinLTOPreLink ||
              Phase == ThinOrFullLTOPhase::FullLTOPreLink)
            MPM.addPass(SelectionPass(addPlaceholders));
        });
      });
  PB.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &MPM, OptimizationLevel, ThinOrFullLTOPhase Phase) {
        if (Phase == ThinOrFullLTOPhase::ThinLTOPostLink)
          MPM.addPass(SelectionPass(startLTO));
      });
  PB.registerFullLinkTimeOptimizationEarlyEPCallback(
      [](ModulePassManager &MPM, OptimizationLevel) {
        MPM.addPass(SelectionPass(keepPlainFunctionsPlain));
        MPM.addPass(SelectionPass(startLTO));
      });
}

[[gnu::constructor]] static void hookFrontend() { joinFrontend(selectsVault); }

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
