// Takes LLVM's FENTRY_CALL out of a function of Linux, and puts it back.

#include "Passes/Common/Linux.h"
#include "X86/Builder.h"

using namespace llvm;

namespace fenceline {

bool setAsideLinuxHook(const Context &C, MachineInstr &Hook) {
  if (C.P.Kernel.IsLinux)
    Hook.eraseFromParent();
  return C.P.Kernel.IsLinux;
}

void restoreLinuxHook(const Context &C) {
  if (C.P.Kernel.IsLinux && !C.isNaked() &&
      C.MF.getFunction().getFnAttribute("fentry-call").getValueAsBool())
    Builder::atStart(C.X, C.MF.front()).emit(TargetOpcode::FENTRY_CALL);
}

} // namespace fenceline
