// Names what the passes cannot protect, so that nothing stays open in silence.

#include "Passes/Passes.h"
#include "X86/Instructions.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

/// The feature behind an instruction whose branches are patched at run time or
/// made in the assembly printer, out of our reach.
static StringRef unsupportedFeature(const MachineInstr &MI) {
  switch (MI.getOpcode()) {
  case TargetOpcode::PATCHABLE_RET:
  case TargetOpcode::PATCHABLE_TAIL_CALL:
  case TargetOpcode::PATCHABLE_EVENT_CALL:
  case TargetOpcode::PATCHABLE_TYPED_EVENT_CALL:
    return "-fxray-instrument";
  case TargetOpcode::PATCHPOINT:
  case TargetOpcode::STATEPOINT:
  case TargetOpcode::STACKMAP:
    return "patch points, state points and stack maps";
  case TargetOpcode::FAULTING_OP:
    return "implicit null checks";
  default:
    // Only some releases of LLVM have this opcode, so it is known by its name.
    return MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode()) ==
                   "JCC_SELF"
               ? "-fsanitize-trap-loop"
               : "";
  }
}

void refuseUnsupported(const Context &C) {
  auto Refuse = [&C](const MachineInstr *Where, StringRef Feature) {
    C.error(Where, "cannot harden code that uses " + Feature +
                       "; turn that off, or build this file without Fenceline");
  };
  if (C.MF.shouldSplitStack())
    return Refuse(nullptr, "-fsplit-stack");
  // Callers would rely on a list of clobbers that lacks our registers.
  if (C.MF.getTarget().Options.EnableIPRA)
    return Refuse(nullptr, "-enable-ipra");
  for (const MachineBasicBlock &Block : C.MF)
    for (const MachineInstr &MI : Block)
      if (StringRef Feature = unsupportedFeature(MI); !Feature.empty())
        return Refuse(&MI, Feature);
}

void takeLastLook(const Context &C) {
  for (const MachineBasicBlock &Block : C.MF)
    for (const MachineInstr &MI : Block) {
      Transfer Kind = transferOf(C.X, MI);
      if (isIndirect(Kind) && C.P.Indirect.isOn())
        C.error(&MI, "an indirect branch was left outside a thunk; turn off "
                     "clang's own -mlvi-* and -mseses options");
    }
}

} // namespace fenceline
