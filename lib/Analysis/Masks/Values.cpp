// Masking a loaded value lets the load start before the branches ahead of it
// are resolved, and the cut may find that one mask serves several loads, or
// that none is needed:
//
//     movl (%rsi), %eax
//     addl (%rdx), %eax
//     orq  %r10, %rax

#include "Analysis/Masks/Events.h"
#include "Analysis/Masks/Planner.h"

using namespace llvm;

namespace fenceline {

/// Whether step \p I loads into one general register, which can be masked
/// before anything reads it.
bool MaskPlanner::canMaskResult(unsigned I) const {
  RegisterSet Result = Steps[I].Effects.Writes;
  if (Steps[I].MI->getNumExplicitDefs() != 1 ||
      !(Result - RegisterSet::flags() ==
        X.setOf(Steps[I].MI->getOperand(0).getReg())))
    return false;
  for (unsigned J = I + 1; flagsLiveAt(J); ++J) {
    if (J - I == Horizon || (Steps[J].Effects.Reads & Result))
      return false;
    // The successors' state updates are the last to read the flags.
    if (!Steps[J].MI || Steps[J].Kind == Transfer::ConditionalJump)
      return !Result.contains(RegisterSet::flags());
  }
  return true;
}

bool MaskPlanner::canUnfold(unsigned I) const {
  return !flagsLiveAt(I) && comparedWidth(X, *Steps[I].MI) && findScratch(I, I);
}

/// Whether step \p I only sets flags that go nowhere but into the state.
bool MaskPlanner::feedsOnlyGuard(unsigned I) const {
  if (!(Steps[I].Effects.Writes == RegisterSet::flags()))
    return false;
  for (unsigned J = I + 1; Steps[J].MI && J - I != Horizon; ++J) {
    const Step &S = Steps[J];
    if (S.Effects.Reads.contains(RegisterSet::flags()))
      return S.Kind == Transfer::ConditionalJump
                 ? Rules.MayGuard && Rules.MayGuard(*S.MI)
                 : S.Effects.Writes == X.setOf(Rules.State);
  }
  return false;
}

bool MaskPlanner::canBeSource(unsigned I) const {
  const MachineInstr &MI = *Steps[I].MI;
  return !Rules.ProtectsRegisters && passesSecretsOn(X, Rules, viewOf(X, MI)) &&
         (canMaskResult(I) || feedsOnlyGuard(I) || canUnfold(I));
}

/// One mask on the address is cheaper if a part of it needs one anyway, as a
/// loaded value, or if it would serve many loads.
bool MaskPlanner::prefersValueMask(unsigned I, const Address &A) const {
  constexpr unsigned MostValueMasks = 4;
  RegisterSet Registers = X.setOf(A.Base) | X.setOf(A.Index);
  if (!canBeSource(I) || ((Loaded - Masked) & Registers))
    return false;
  unsigned Loads = 0;
  for (unsigned J = I, Last = lastUseOf(I, A); J <= Last; ++J)
    if (std::optional<Address> Other = addressOf(X, *Steps[J].MI))
      Loads += Other->sumsSameRegisters(A) && canBeSource(J);
  return Loads <= MostValueMasks;
}

bool MaskPlanner::addSource(unsigned I) {
  if (!canBeSource(I))
    return false;
  MaskSource Source = {Steps[I].MI, canMaskResult(I) && !flagsLiveAt(I + 1)};
  Source.IsGuarded = !Rules.MayGuard && feedsOnlyGuard(I);
  if (canUnfold(I)) {
    Source.Scratch = findScratch(I, I);
    erase_if(Copies,
             [&](const MaskedAddress &C) { return C.Copy == Source.Scratch; });
    ScratchBusyUntil[Source.Scratch] = I;
  }
  Sources.push_back(Source);
  return true;
}

} // namespace fenceline
