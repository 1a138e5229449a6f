// Counts what each stage has added to a function, and reports the sum.

#include "Plugin/Remarks.h"
#include "Policy/Attributes.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

using Field = DiagnosticInfoOptimizationBase::Argument;

void Growth::count(const MachineFunction &MF, const Target &X, int Sign) {
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block) {
      Instructions += MI.isMetaInstruction() ? 0 : Sign;
      Fences += MI.getOpcode() == X.Op.LFENCE ? Sign : 0;
    }
}

void Growth::remark(const MachineFunction &MF) const {
  const Function &F = MF.getFunction();
  F.getContext().diagnose(OptimizationRemark("fenceline", "Hardened", &F)
                          << "hardened '" << F.getName() << "' with "
                          << Field("Selection", selectionOf(F)) << ": added "
                          << Field("Instructions", Instructions)
                          << " instructions, " << Field("Fences", Fences)
                          << " of them fences");
}

void remarkOnExemptions(const Module &M) {
  for (const Function &F : M)
    if (!F.isDeclarationForLinker() && !awaitsSelection(F) &&
        selectionOf(F).empty())
      F.getContext().diagnose(OptimizationRemark("fenceline", "Exempt", &F)
                              << "left '" << F.getName() << "' unhardened");
}

} // namespace fenceline
