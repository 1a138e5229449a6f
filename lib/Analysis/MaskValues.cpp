// Masking a loaded value lets the load start before the branches ahead of it
// are resolved. The mask sinks past data-invariant instructions, so that one
// serves several loads:
//
//     movl (%rsi), %eax
//     addl (%rdx), %eax
//     orq  %r10, %rax

#include "Analysis/MaskPlanner.h"

using namespace llvm;

namespace fenceline {

/// Whether step \p I reveals nothing of its inputs but one general register.
bool MaskPlanner::canMaskResult(unsigned I) const {
  const Step &S = Steps[I];
  const OpcodeTraits &Traits = X.traits(S.MI->getOpcode());
  if (Rules.ProtectsRegisters || Traits.Time != Timing::Invariant ||
      Traits.Stores || S.MI->getNumExplicitDefs() != 1 || flagsLiveAt(I + 1))
    return false;
  MCRegister Result = S.MI->getOperand(0).getReg();
  return X.isGeneral(Result) && !(X.setOf(Result) & Rules.Frame) &&
         S.Effects.Writes - RegisterSet::flags() == X.setOf(Result);
}

bool MaskPlanner::canUnfold(unsigned I) const {
  return !Rules.ProtectsRegisters && !flagsLiveAt(I) &&
         comparedWidth(X, *Steps[I].MI) && findScratch(I, I);
}

/// One mask on the address is cheaper if it has to come anyway, or if it would
/// serve many loads.
bool MaskPlanner::prefersValueMask(unsigned I, const Address &A) const {
  constexpr unsigned MostValueMasks = 2;
  RegisterSet Registers = X.setOf(A.Base) | X.setOf(A.Index);
  unsigned Loads = 0;
  for (unsigned J = I; !endsRegion(J) && J - I != Horizon; ++J) {
    std::optional<Address> Other = addressOf(X, *Steps[J].MI);
    if (Other && Other->sumsSameRegisters(A) &&
        (!(canMaskResult(J) || canUnfold(J)) || ++Loads > MostValueMasks))
      return false;
    if (Steps[J].Effects.Writes & Registers)
      break;
  }
  return Loads != 0;
}

/// For a comparison with memory, whose only result is the flags.
bool MaskPlanner::maskValue(unsigned I) {
  if (!canUnfold(I))
    return false;
  MCRegister Scratch = findScratch(I, I);
  erase_if(Copies, [&](const MaskedAddress &C) { return C.Copy == Scratch; });
  maskSecrets(Steps[I].Effects.Reads);
  add(Action::Unfold, I, Scratch);
  ScratchBusyUntil[Scratch] = I;
  return true;
}

/// Whether the masks of the secrets that step \p I reads can move to its
/// result.
bool MaskPlanner::carriesSecrets(unsigned I) const {
  const Step &S = Steps[I];
  RegisterSet LeftBehind =
      (S.Effects.Reads & secretRegisters()) - S.Effects.Writes;
  return canMaskResult(I) && isOverwrittenUnread(I + 1, LeftBehind);
}

bool MaskPlanner::isOverwrittenUnread(unsigned From, RegisterSet R) const {
  if (R & Steps[From].LiveBefore)
    return false;
  for (unsigned I = From; R && !endsRegion(I) && I - From != Horizon; ++I)
    if (!emitsNoCode(*Steps[I].MI))
      R -= Steps[I].Effects.Replaces;
  return !R;
}

void MaskPlanner::maskSecrets(RegisterSet Registers) {
  for (const Secret &S : Secrets)
    if (Registers.contains(X.setOf(S.Reg))) {
      add(Action::Mask, S.Position, S.Reg);
      Masked |= X.setOf(S.Reg);
    }
  forgetSecrets(Registers);
}

void MaskPlanner::forgetSecrets(RegisterSet Registers) {
  erase_if(Secrets,
           [&](const Secret &S) { return Registers.contains(X.setOf(S.Reg)); });
}

RegisterSet MaskPlanner::secretRegisters() const {
  RegisterSet Registers;
  for (const Secret &S : Secrets)
    Registers |= X.setOf(S.Reg);
  return Registers;
}

} // namespace fenceline
