// What thunks need done before register allocation.

#include "Passes/Indirect/ThreadLocal.h"
#include "Passes/Passes.h"
#include "X86/Builder.h"

using namespace llvm;

namespace fenceline {

void prepareIndirectBranches(const Context &C) {
  const IndirectPolicy &P = C.P.Indirect;
  if (!C.P.needsEveryIndirectBranch())
    return;
  // SLH keeps the program's values out of %r10 by itself, and would take our
  // claim for a reason not to use it.
  bool NeedsScratch = P.usesRandpoline() &&
                      P.Randpoline.Kind == Hop::Register && !C.P.SLH.masks();
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      Transfer Kind = transferOf(C.X, MI);
      if (Kind == Transfer::TLSCall)
        exposeThreadLocalCall(C, MI);
      else if (Kind == Transfer::IndirectJump && NeedsScratch)
        MachineInstrBuilder(C.MF, MI).addReg(
            C.X.Reg.R10, RegState::ImplicitDefine | RegState::Dead);
    }
}

} // namespace fenceline
