// Decides which functions get the padding, and labels their bodies.

#include "Passes/CallDepth/Padding.h"
#include "Passes/Blocks.h"
#include "Policy/Attributes.h"
#include "X86/Builder.h"
#include "llvm/IR/Function.h"
#include "llvm/MC/MCContext.h"

using namespace llvm;

namespace fenceline {

static MCSymbol *bodyOf(const Context &C, const Function &F) {
  return C.MF.getContext().getOrCreateSymbol(".Lfenceline_body." + F.getName());
}

bool hasPadding(const Context &C, const Function &F) {
  return C.P.CallDepth.placement() == CallDepthPlacement::Padding &&
         F.hasName() && !C.CallDepth.Heights.isShallow(F);
}

void endPadding(const Context &C, MachineInstr &Credit) {
  // Not on the body's first instruction: SESES may put a fence before that.
  Credit.setPostInstrSymbol(C.MF, bodyOf(C, C.MF.getFunction()));
  splitBlock(*Credit.getParent(), std::next(Credit.getIterator()))
      .setAlignment(Align(16));
}

/// Whether something that tracers rely on comes before the credit.
static bool hasEntryHook(const Function &F) {
  return F.hasFnAttribute("fentry-call") || F.hasPrologueData() ||
         F.hasFnAttribute("patchable-function") ||
         F.hasFnAttribute("patchable-function-entry");
}

bool jumpPastPadding(const Context &C, MachineInstr &Exit) {
  if (transferOf(C.X, Exit) != Transfer::TailCall)
    return false;
  const Function *Callee = certainCallee(Exit);
  // A label in a group is lost if the linker takes another copy of the group.
  if (!Callee || Callee->hasComdat() || hasEntryHook(*Callee) ||
      selectionOf(*Callee) != selectionOf(C.MF.getFunction()) ||
      !hasPadding(C, *Callee))
    return false;
  Exit.getOperand(0).ChangeToMCSymbol(bodyOf(C, *Callee));
  return true;
}

} // namespace fenceline
