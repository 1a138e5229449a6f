// Makes a step of each instruction that emits code, and numbers them in order.

#include "Analysis/Fences/Machine.h"
#include "Analysis/Liveness.h"
#include "Analysis/Planning.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace fenceline {

static std::optional<Pending> arrivalAt(const Target &X,
                                        const FenceRules &Rules,
                                        const MachineBasicBlock &Block) {
  if (!Block.isEntryBlock() && !Block.isEHPad() && !Block.hasAddressTaken() &&
      !Block.isInlineAsmBrIndirectTarget() && !Block.pred_empty())
    return std::nullopt;
  Pending Brought;
  if (Rules.ForBranches != Waits::Nothing) {
    Brought.mispredict(Rules.Stack);
  } else if (Block.isEntryBlock()) {
    // The block's live-ins would also have the registers that it saves.
    Brought.Tainted = RegisterSet::all() - Rules.Stack;
    for (auto [Argument, Virtual] : Block.getParent()->getRegInfo().liveins())
      Brought.Tainted -= X.setOf(Argument);
  }
  return Brought;
}

static FenceStep stepOf(const Target &X, const MachineInstr &MI) {
  FenceStep Step = {viewOf(X, MI)};
  if (Step.Traits.Transfers == Transfer::Fence)
    Step.Kind = Transfer::Fence;
  // It may be a pseudo-instruction that expands to branches.
  if (Step.isUnknown())
    Step.Kind = Transfer::Hidden;
  return Step;
}

/// Takes the loads that do nothing else, and whose addresses are settled.
static Sites findMovableLoads(const Target &X, RegisterSet Frame,
                              const MachineInstr &Fenced, unsigned FencedSite,
                              RegisterSet Unsettled, const SiteSet &Moved) {
  // How far ahead a fence looks, which keeps the walk linear.
  constexpr unsigned Horizon = 24;
  Sites Loads;
  RegisterSet Read, Written;
  SmallVector<const MachineInstr *> Stores;
  unsigned Seen = 0, NextSite = FencedSite;
  for (const MachineInstr *MI = &Fenced; MI && Seen != Horizon;
       MI = MI->getNextNode()) {
    if (MI->isDebugInstr() || MI->isCFIInstruction())
      continue;
    if (transferOf(X, *MI) != Transfer::None || emitsNoCode(*MI) ||
        MI->hasUnmodeledSideEffects() || MI->hasOrderedMemoryRef() ||
        MI->getPreInstrSymbol() || MI->getPostInstrSymbol())
      break;
    unsigned Site = NextSite++;
    if (Moved.contains(Site))
      continue;
    ++Seen;
    RegisterEffects Effects = effectsOf(X, *MI);
    InstructionView View = viewOf(X, *MI);
    bool OnlyLoads =
        View.Traits.Memory == Access::Operand && !View.Traits.Stores &&
        !View.Inputs && View.Writes == Effects.Writes &&
        View.Writes == View.Replaces &&
        (RegisterSet::allGeneral() - Frame).contains(View.Writes) &&
        !MI->getFlag(MachineInstr::FrameDestroy);
    if (OnlyLoads && MI != &Fenced &&
        !(View.AddressedBy & (Written | Unsettled)) &&
        !(View.Writes & (Read | Written)) &&
        none_of(Stores, [MI](const MachineInstr *Store) {
          return MI->mayAlias(static_cast<AAResults *>(nullptr), *Store, false);
        })) {
      Loads.push_back(Site);
      Unsettled |= View.Writes;
      continue;
    }
    Read |= Effects.Reads | View.Inputs;
    Written |= Effects.Writes;
    if (View.Traits.Stores)
      Stores.push_back(MI);
  }
  return Loads;
}

/// Adds what the planner has to know to put code on the edges out of \p From.
static void describeEdges(const Target &X, MachineBasicBlock &From,
                          ArrayRef<unsigned> Numbers, FenceBlock &Block) {
  if (const MachineInstr *Jump = soleConditionalJump(X, From))
    Block.Chooses = {conditionOf(*Jump),
                     Numbers[Jump->getOperand(0).getMBB()->getNumber()]};
  Block.HasRoomOnEdges =
      Block.Chooses ||
      (From.succ_size() == 1 &&
       all_of(From.terminators(), [&X](const MachineInstr &MI) {
         return transferOf(X, MI) == Transfer::Jump;
       }));
}

MachineFenceGraph::MachineFenceGraph(
    const Target &X, const FenceRules &Wanted, MachineFunction &MF,
    function_ref<bool(const MachineInstr &)> MayReachPlainCode) {
  Rules = Wanted;
  std::vector<unsigned> Numbers(MF.getNumBlockIDs());
  for (MachineBasicBlock &From : MF) {
    Numbers[From.getNumber()] = BlockAt.size();
    BlockAt.push_back(&From);
  }
  std::vector<int64_t> Weights;
  if (Rules.Disarms)
    Weights = weighBlocks(MF);

  for (MachineBasicBlock &From : MF) {
    FenceBlock &Block = Blocks.emplace_back();
    Block.FromOutside = arrivalAt(X, Rules, From);
    for (const MachineBasicBlock *Earlier : From.predecessors())
      Block.Predecessors.push_back(Numbers[Earlier->getNumber()]);
    for (const MachineBasicBlock *Later : From.successors())
      Block.Successors.push_back(Numbers[Later->getNumber()]);
    if (Rules.Disarms) {
      Block.Weight = Weights[From.getNumber()];
      describeEdges(X, From, Numbers, Block);
    }
    for (MachineInstr &MI : From) {
      if (emitsNoCode(MI))
        continue;
      FenceStep &Step = Block.Steps.emplace_back(stepOf(X, MI));
      Step.Site = InstructionAt.size();
      InstructionAt.push_back(&MI);
      Step.CallsHardenedCode =
          (Step.Kind == Transfer::Call || Step.Kind == Transfer::TailCall) &&
          !MayReachPlainCode(MI);
      assert((MI.isTerminator() || !Block.Terminators) && "jumps come last");
      Block.Terminators += MI.isTerminator();
    }
  }
  if (!MF.getFunction().hasOptNone())
    FindMovableLoads = [this, &X](unsigned Site, RegisterSet Tainted,
                                  const SiteSet &Moved) {
      return findMovableLoads(X, Rules.Frame, *InstructionAt[Site], Site,
                              Tainted, Moved);
    };
}

} // namespace fenceline
