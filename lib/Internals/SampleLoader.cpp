// Sets the borrowed attribute before the profile's loader runs, and removes it
// after.

#include "Internals/SampleLoader.h"
#include "llvm/Transforms/IPO/SampleProfile.h"

using namespace llvm;

namespace fenceline {

/// The verifier rejects our values, so they last for one pass only.
static constexpr StringLiteral MustBeEqual = "sign-return-address-key";

void inlineOnlyAmongEquals(Function &F, StringRef Class) {
  F.addFnAttr(MustBeEqual, Class);
}

static void giveAttributeBack(Module &M) {
  if (M.getTargetTriple().isX86())
    for (Function &F : M)
      F.removeFnAttr(MustBeEqual);
}

void runBeforeSampleLoader(PassInstrumentationCallbacks &Callbacks,
                           void (*Step)(Module &)) {
  auto IfLoader = [](void (*Run)(Module &)) {
    return [Run](StringRef Pass, const Any &Unit, const auto &...) {
      if (Pass == SampleProfileLoaderPass::name())
        Run(const_cast<Module &>(**any_cast<const Module *>(&Unit)));
    };
  };
  Callbacks.registerBeforeNonSkippedPassCallback(IfLoader(Step));
  Callbacks.registerAfterPassCallback(IfLoader(giveAttributeBack),
                                      /*ToFront=*/true);
}

} // namespace fenceline
