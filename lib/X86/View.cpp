// Reads the flow of an instruction from its operands, and corrects LLVM where
// the processor reads or keeps more than those say.

#include "X86/View.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline {

static void addUnlistedOperands(const Target &X, InstructionView &View) {
  if (View.Traits.IsX87) {
    View.Inputs |= RegisterSet::untracked();
    View.Writes |= RegisterSet::untracked();
  }
  if (View.Traits.MovesX87OnFlags)
    View.Inputs |= RegisterSet::flags();
  // LLVM lists the count for jrcxz, but nothing for loop, loope and loopne.
  if (View.Kind == Transfer::ShortJump && !View.Inputs)
    View.Inputs = X.setOf(X.Reg.RCX) | RegisterSet::flags();
}

InstructionView viewOf(const Target &X, const MCInstrDesc &Desc,
                       ArrayRef<MCRegister> Operands,
                       function_ref<bool(MCRegister)> HoldsData) {
  InstructionView View;
  View.Traits = X.traits(Desc.getOpcode());
  View.Kind = View.Traits.Transfers;
  bool UsesStack = View.Traits.Memory == Access::Stack;
  auto SetOf = [&](MCRegister R) {
    return X.setOf(R) || !R || !HoldsData(R) ? X.setOf(R)
                                             : RegisterSet::untracked();
  };
  // A write to 8 or 16 bits keeps the rest of the register.
  auto AddResult = [&](MCRegister R) {
    View.Writes |= SetOf(R);
    if (X.isGeneral(R) && X.kindOf(R) >= RegisterKind::Doubleword)
      View.Replaces |= SetOf(R);
  };

  // A push of memory has an address operand, and uses the stack pointer too.
  for (MCRegister R : Desc.implicit_uses())
    if (X.isGeneral(R) && (UsesStack || SetOf(R) == X.setOf(X.Reg.RSP)))
      View.AddressedBy |= SetOf(R);
    else
      View.Inputs |= SetOf(R);
  for (MCRegister R : Desc.implicit_defs())
    if (!UsesStack || X.setOf(R) != X.setOf(X.Reg.RSP))
      AddResult(R);
  for (auto [I, R] : enumerate(Operands))
    if (I < Desc.getNumDefs())
      AddResult(R);
    else if (View.Traits.Memory != Access::None && I < Desc.getNumOperands() &&
             Desc.operands()[I].OperandType == MCOI::OPERAND_MEMORY)
      View.AddressedBy |= SetOf(R);
    else
      View.Inputs |= SetOf(R);

  addUnlistedOperands(X, View);
  if (View.Traits.CancelsEqualInputs && Operands[1] == Operands[2])
    View.Inputs = {};
  assert(View.Writes.contains(View.Replaces) && "only a result is replaced");
  return View;
}

} // namespace fenceline
