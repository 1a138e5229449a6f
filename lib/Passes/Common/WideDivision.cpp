// LLVM divides 128-bit integers by calling the compiler's library, whose plain
// code would then branch on and divide what crypto code most wants to hide.
// Those calls go to fenced copies in our run-time instead.

#include "Passes/Common/Helpers.h"
#include "Passes/Passes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

static bool namesHelper(const MachineOperand &Operand) {
  static constexpr StringRef Helpers[] = {"__udivti3", "__umodti3", "__divti3",
                                          "__modti3"};
  return Operand.isSymbol() && is_contained(Helpers, Operand.getSymbolName());
}

static void redirect(const Context &C, MachineInstr &MI,
                     MachineOperand &Helper) {
  C.Runtime.require(*C.MF.getFunction().getParent(), "wide_division.s");
  redirectHelper(C, MI, Helper,
                 "__fenceline" +
                     StringRef(Helper.getSymbolName()).drop_front());
}

void useHardenedDivision(const Context &C) {
  if (!C.P.SLH.isOn() && !C.P.SESES.isOn() && !C.P.CallDepth.isOn())
    return;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block)
      if (auto *Helper = find_if(MI.operands(), namesHelper);
          Helper != MI.operands_end())
        redirect(C, MI, *Helper);
}

} // namespace fenceline
