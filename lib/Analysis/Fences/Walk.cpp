// Goes through a block in order, and passes taint from inputs to results. Where
// a sink would read a tainted register, it plans a fence, which clears all
// taint.

#include "Analysis/Fences/Walk.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline {

bool Pending::join(const Pending &Other) {
  bool Grows = !Tainted.contains(Other.Tainted) ||
               !Armed.contains(Other.Armed) ||
               Other.IsUnderBranch > IsUnderBranch ||
               Other.HasStoredTaint > HasStoredTaint;
  Tainted |= Other.Tainted;
  Armed |= Other.Armed;
  IsUnderBranch |= Other.IsUnderBranch;
  HasStoredTaint |= Other.HasStoredTaint;
  return Grows;
}

RegisterSet revealedBy(const FenceStep &Step, const FenceRules &Rules) {
  // Such a callee trusts the stack pointer. It trusts its arguments too, unless
  // it allows for being called by mistake.
  if (Step.CallsHardenedCode)
    return Rules.ForBranches == Waits::Nothing ? Rules.Stack | Step.Inputs
                                               : Rules.Stack;
  return Rules.CoversTiming && Step.hasVariableTime()
             ? Step.revealed() | Step.Inputs
             : Step.revealed();
}

FenceWalk::FenceWalk(const FenceGraph &Graph, const FenceBlock &Block,
                     const Pending &AtStart, Requests Later)
    : Now(AtStart), Graph(Graph), Rules(Graph.Rules), Block(Block) {
  for (unsigned R : std::exchange(Now.Armed, {}))
    ArmedInputs[R] = RegisterSet::general(R);
  ArrayRef<FenceStep> Steps = Block.Steps;
  for (const FenceStep &Step : Steps.drop_back(Block.Terminators)) {
    if (Moved.contains(Step.Site))
      continue;
    if (needsFence(Step))
      addFence(Step);
    else
      Disarmed |= armedInputsOf(revealedBy(Step, Rules));
    execute(Step);
  }

  // A group of jumps has one fence, since it tests one set of flags.
  ArrayRef<FenceStep> Jumps = Steps.take_back(Block.Terminators);
  if (any_of(Jumps, [&](const FenceStep &Jump) {
        return needsFence(Jump) || (Now.Tainted & Later.Settle);
      }))
    addFence(Jumps.front());
  for (const FenceStep &Jump : Jumps)
    Disarmed |= armedInputsOf(revealedBy(Jump, Rules));
  leave(Later.Disarm);
  RegisterSet Clean = RegisterSet::allGeneral() - Now.Tainted - Rules.Frame;
  for (const FenceStep &Jump : Jumps)
    execute(Jump);
  if (Rules.Disarms && Block.Chooses) {
    Now.Tainted -= Clean;
    Now.Armed = Clean;
  }
}

bool FenceWalk::needsFence(const FenceStep &Step) const {
  RegisterSet Revealed = revealedBy(Step, Rules);
  // Code that is out of sight may reveal what it loads, too.
  bool RevealsMemory = Revealed == RegisterSet::all();
  if (Now.IsUnderBranch) {
    // On a wrong path, even a constant address may hold a secret.
    bool TimesItsLoad =
        Rules.CoversTiming && Step.hasVariableTime() && Step.Traits.Loads;
    if (RevealsMemory || TimesItsLoad ||
        (Rules.ForBranches == Waits::Everything && Step.isObservable()))
      return true;
  }
  if (Now.HasStoredTaint &&
      (RevealsMemory || (Rules.ForLoads == Waits::Everything &&
                         Step.Traits.Memory != Access::None)))
    return true;
  return bool(Revealed & Now.Tainted);
}

RegisterSet FenceWalk::armedInputsOf(RegisterSet Registers) const {
  RegisterSet Inputs;
  for (unsigned R : Registers - Now.Tainted)
    Inputs |= ArmedInputs[R];
  return Inputs;
}

void FenceWalk::addFence(const FenceStep &Step) {
  PlannedFence &Fence = Fences.emplace_back(PlannedFence{Step.Site});
  for (unsigned R : revealedBy(Step, Rules) & Now.Tainted)
    if (Origins[R])
      Fence.Source = Origins[R]->Site;
  if (Graph.FindMovableLoads)
    Fence.Loads = Graph.FindMovableLoads(Step.Site, Now.Tainted, Moved);
  const FenceStep *Load = &Step;
  for (unsigned Site : Fence.Loads) {
    Load = std::find_if(Load, &Block.Steps.back(),
                        [Site](const FenceStep &S) { return S.Site == Site; });
    assert(Load->Site == Site && !(Load->AddressedBy & Now.Tainted) &&
           "a load moves within its block, and only with a settled address");
    Disarmed |= armedInputsOf(Load->AddressedBy);
    Moved.insert(Site);
  }
  settle();
}

void FenceWalk::settle() {
  Now = {};
  Origins = {};
  ArmedInputs = {};
}

/// Disarms what the successors need. A register that could have been disarmed,
/// and was not, is simply tainted from here on.
void FenceWalk::leave(RegisterSet WantedLater) {
  if (!Rules.Disarms)
    return;
  Disarmed |= armedInputsOf(WantedLater);
  for (unsigned R : RegisterSet::all())
    if (!Disarmed.contains(ArmedInputs[R]))
      Now.Tainted |= RegisterSet::general(R);
}

void FenceWalk::compute(const FenceStep &Step) {
  bool IsSource = Step.Traits.Loads && Rules.ForLoads != Waits::Nothing;
  const FenceStep *Origin = IsSource ? &Step : nullptr;
  for (unsigned R : Step.Inputs & Now.Tainted)
    Origin = Origin ? Origin : Origins[R];
  RegisterSet Armed = armedInputsOf(Step.Inputs);
  for (unsigned R : Step.Writes) {
    Origins[R] = Origin;
    ArmedInputs[R] = Step.Replaces.contains(RegisterSet::general(R))
                         ? Armed
                         : Armed | ArmedInputs[R];
  }
  bool TrustsNothing = Rules.ForLoads == Waits::Everything;
  Now.HasStoredTaint |=
      Step.Traits.Stores &&
      (TrustsNothing || IsSource || Armed || (Step.Inputs & Now.Tainted));
  Now.Tainted = Step.after(Now.Tainted, IsSource);
  if (IsSource && (TrustsNothing || Step.isUnknown()))
    Now.Tainted = RegisterSet::all();
  // All that follows such a load is handled as a wrong path.
  Now.IsUnderBranch |= IsSource && TrustsNothing;
}

void FenceWalk::execute(const FenceStep &Step) {
  bool HasWrongPaths = Rules.ForBranches != Waits::Nothing;
  Transfer Kind = Step.Kind;
  bool ComesBackSettled =
      !HasWrongPaths && (Kind == Transfer::Call || isIndirect(Kind));
  if (Kind == Transfer::None) {
    compute(Step);
  } else if (Kind == Transfer::Fence || ComesBackSettled) {
    settle();
  } else if (isConditional(Kind) || Kind == Transfer::ConditionalTailCall) {
    if (HasWrongPaths)
      Now.mispredict(Rules.Frame);
  } else if (Kind != Transfer::Jump && Kind != Transfer::Unmask) {
    Now.mispredict(Rules.Stack);
    Origins = {};
  }
}

} // namespace fenceline
