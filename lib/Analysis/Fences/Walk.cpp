// Goes through a block in order, and passes taint from inputs to results. Where
// a sink would read a tainted register, it plans a fence, which clears all
// taint.

#include "Analysis/Fences/Walk.h"
#include "Analysis/Liveness.h"

using namespace llvm;

namespace fenceline {

/// How far ahead a fence looks for loads, which keeps the walk linear.
static constexpr unsigned Horizon = 24;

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

FenceWalk::FenceWalk(const Target &X, const FenceRules &Rules,
                     MachineBasicBlock &Block, const Pending &AtStart,
                     RegisterSet WantedLater)
    : Now(AtStart), X(X), Rules(Rules) {
  for (unsigned R : std::exchange(Now.Armed, {}))
    ArmedInputs[R] = RegisterSet::general(R);
  auto Terminators = Block.getFirstTerminator();
  for (MachineInstr &MI : make_range(Block.begin(), Terminators))
    if (!emitsNoCode(MI) && !Moved.contains(&MI)) {
      protect(MI);
      execute(MI);
    }

  // A group of jumps has one fence, since it tests one set of flags.
  if (any_of(Block.terminators(),
             [this](const MachineInstr &MI) { return needsFence(MI); }))
    addFence(*Terminators);
  for (const MachineInstr &MI : Block.terminators())
    Disarmed |= armedInputsOf(revealedBy(MI));
  leave(WantedLater);
  RegisterSet Clean = RegisterSet::allGeneral() - Now.Tainted - Rules.Frame;
  for (const MachineInstr &MI : Block.terminators())
    execute(MI);
  if (Rules.Disarms && soleConditionalJump(X, Block)) {
    Now.Tainted -= Clean;
    Now.Armed = Clean;
  }
}

RegisterSet FenceWalk::armedInputsOf(RegisterSet Registers) const {
  RegisterSet Inputs;
  for (unsigned R : Registers - Now.Tainted)
    Inputs |= ArmedInputs[R];
  return Inputs;
}

void FenceWalk::protect(MachineInstr &MI) {
  if (needsFence(MI))
    addFence(MI);
  else
    Disarmed |= armedInputsOf(revealedBy(MI));
}

/// Disarms what the successors need. A register that could have been disarmed,
/// and was not, is simply tainted from here on.
void FenceWalk::leave(RegisterSet WantedLater) {
  Disarmed |= armedInputsOf(WantedLater);
  for (unsigned R : RegisterSet::all())
    if (!Disarmed.contains(ArmedInputs[R]))
      Now.Tainted |= RegisterSet::general(R);
}

void FenceWalk::settle() {
  Now = {};
  Origins = {};
  ArmedInputs = {};
}

RegisterSet FenceWalk::revealedBy(const MachineInstr &MI) const {
  const OpcodeTraits &Traits = X.traits(MI.getOpcode());
  RegisterSet Stack = X.setOf(X.Reg.RSP);
  switch (transferOf(X, MI)) {
  case Transfer::None:
    break;
  case Transfer::Jump:
    return {};
  case Transfer::ConditionalJump:
    return RegisterSet::flags();
  case Transfer::Call:
  case Transfer::TailCall:
    if (Rules.MayReachPlainCode(MI))
      return RegisterSet::all();
    // A hardened callee trusts nothing else.
    return Rules.CoversWrongPaths ? Stack : Stack | viewOf(X, MI).Inputs;
  default:
    return RegisterSet::all();
  }
  if (Traits.Memory == Access::Unknown)
    return RegisterSet::all();
  RegisterFlow F = viewOf(X, MI);
  return Traits.Time == Timing::Variable && Rules.CoversWrongPaths
             ? F.AddressedBy | F.Inputs
             : F.AddressedBy;
}

bool FenceWalk::needsFence(const MachineInstr &MI) const {
  RegisterSet Revealed = revealedBy(MI);
  const OpcodeTraits &Traits = X.traits(MI.getOpcode());
  if (Revealed == RegisterSet::all() &&
      (Now.IsUnderBranch || Now.HasStoredTaint))
    return true;
  // On a wrong path, even a constant address may hold a secret.
  if (Rules.CoversWrongPaths && Traits.Loads &&
      Traits.Time == Timing::Variable && !MI.isCall() && Now.IsUnderBranch)
    return true;
  return bool(Revealed & Now.Tainted);
}

void FenceWalk::addFence(MachineInstr &MI) {
  PlannedFence Fence = {&MI, {nullptr, &MI}};
  for (unsigned R : revealedBy(MI) & Now.Tainted)
    if (Origins[R])
      Fence.Why.Source = Origins[R];
  if (Rules.GroupsLoads)
    gatherLoads(Fence);
  Fences.push_back(std::move(Fence));
  settle();
}

/// Takes the plain loads that follow whose addresses are settled already.
void FenceWalk::gatherLoads(PlannedFence &Fence) {
  RegisterSet Read, Written, Unsettled = Now.Tainted;
  SmallVector<const MachineInstr *> Stores;
  unsigned Seen = 0;
  for (MachineInstr *MI = Fence.Before; MI && Seen != Horizon;
       MI = MI->getNextNode()) {
    if (MI->isDebugInstr() || MI->isCFIInstruction() || Moved.contains(MI))
      continue;
    ++Seen;
    if (transferOf(X, *MI) != Transfer::None || emitsNoCode(*MI) ||
        MI->hasUnmodeledSideEffects() || MI->hasOrderedMemoryRef() ||
        MI->getPreInstrSymbol() || MI->getPostInstrSymbol())
      return;
    const OpcodeTraits &Traits = X.traits(MI->getOpcode());
    RegisterEffects Effects = effectsOf(X, *MI);
    RegisterFlow F = viewOf(X, *MI);
    bool IsPlainLoad =
        Traits.Memory == Access::Operand && !Traits.Stores && !F.Inputs &&
        F.Writes == Effects.Writes && F.Writes == F.Replaces &&
        (RegisterSet::allGeneral() - Rules.Frame).contains(F.Writes) &&
        !MI->getFlag(MachineInstr::FrameDestroy);
    if (IsPlainLoad && MI != Fence.Before &&
        !(F.AddressedBy & (Written | Unsettled)) &&
        !(F.Writes & (Read | Written)) &&
        none_of(Stores, [MI](const MachineInstr *Store) {
          return MI->mayAlias(static_cast<AAResults *>(nullptr), *Store, false);
        })) {
      Fence.Loads.push_back(MI);
      Disarmed |= armedInputsOf(F.AddressedBy);
      Moved.insert(MI);
      Unsettled |= F.Writes;
      continue;
    }
    Read |= Effects.Reads | F.Inputs;
    Written |= Effects.Writes;
    if (Traits.Stores)
      Stores.push_back(MI);
  }
}

void FenceWalk::execute(const MachineInstr &MI) {
  const OpcodeTraits &Traits = X.traits(MI.getOpcode());
  Transfer Kind = transferOf(X, MI);
  bool Calls = Kind == Transfer::Call || isIndirect(Kind);
  if (MI.getOpcode() == X.Op.LFENCE || (Calls && !Rules.CoversWrongPaths)) {
    settle();
  } else if (Kind == Transfer::ConditionalJump ||
             Kind == Transfer::ConditionalTailCall) {
    if (Rules.CoversWrongPaths)
      Now.mispredict(Rules.Frame);
  } else if (Kind == Transfer::Jump || emitsNoCode(MI)) {
    return;
  } else if (Kind != Transfer::None || Traits.Memory == Access::Unknown) {
    Now.mispredict(X.setOf(X.Reg.RSP));
    Origins = {};
  } else {
    RegisterFlow F = viewOf(X, MI);
    const MachineInstr *Origin = Traits.Loads ? &MI : nullptr;
    for (unsigned R : F.Inputs & Now.Tainted)
      Origin = Origin ? Origin : Origins[R];
    RegisterSet Armed = armedInputsOf(F.Inputs);
    for (unsigned R : F.Writes) {
      Origins[R] = Origin;
      ArmedInputs[R] = F.Replaces.contains(RegisterSet::general(R))
                           ? Armed
                           : Armed | ArmedInputs[R];
    }
    Now.HasStoredTaint |=
        Traits.Stores && (Traits.Loads || Armed || (F.Inputs & Now.Tainted));
    Now.Tainted = F.after(Now.Tainted, Traits.Loads);
  }
}

} // namespace fenceline
