// Replaces LLVM's FENTRY_CALL by a call.

#include "Passes/Common/EntryHook.h"
#include "Analysis/Liveness.h"
#include "Passes/Common/Linux.h"
#include "X86/Builder.h"

using namespace llvm;

namespace fenceline {

void exposeEntryHook(const Context &C) {
  const Target &X = C.X;
  MachineBasicBlock &Entry = C.MF.front();
  auto Hook = find_if(Entry, [](const MachineInstr &MI) {
    return MI.getOpcode() == TargetOpcode::FENTRY_CALL;
  });
  if (Hook == Entry.end() || C.isNaked() || setAsideLinuxHook(C, *Hook))
    return;
  // The hook keeps the arguments, so the call has no register mask.
  RegisterSet Free = volatileRegisters(X, C.MF) - liveIn(X, Entry);
  MachineInstrBuilder Call =
      Builder::before(X, *Hook)
          .emit(X.Op.CALL64pcrel32)
          .addExternalSymbol("__fentry__", operandFlag(C.MF, "x86-plt"))
          .addReg(X.Reg.EFLAGS, RegState::ImplicitDefine | RegState::Dead);
  for (MCRegister R : {X.Reg.R10, X.Reg.R11})
    if (Free.contains(X.setOf(R)) || R == C.State.SLHState)
      Call.addReg(R, RegState::ImplicitDefine | RegState::Dead);
  Hook->eraseFromParent();
}

} // namespace fenceline
