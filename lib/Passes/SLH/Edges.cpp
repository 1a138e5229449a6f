// Updates the state on every edge that a predictor chooses. This runs after
// register allocation and prologue insertion, which add branches, and before
// block layout, which then places the new blocks well.

#include "Analysis/Liveness.h"
#include "Analysis/Masks/Cut.h"
#include "Passes/Blocks.h"
#include "Passes/Passes.h"
#include "Passes/PrintPlans.h"
#include "Passes/SLH/SLH.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/LiveRegUnits.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace fenceline {

/// The reservation is a request that passes after the allocator could ignore.
static bool isStateRegisterUntouched(const Context &C) {
  RegisterSet State = C.X.setOf(C.State.SLHState);
  for (const MachineBasicBlock &Block : C.MF)
    for (const MachineInstr &MI : Block)
      if (transferOf(C.X, MI) == Transfer::None && !MI.isBundle() &&
          (effectsOf(C.X, MI).Writes & State))
        return false;
  return true;
}

static const MachineInstr *
findTerminator(const Target &X, const MachineBasicBlock &Block, Transfer Kind) {
  for (const MachineInstr &MI : Block.terminators())
    if (transferOf(X, MI) == Kind)
      return &MI;
  return nullptr;
}

static bool jumpsIndirectly(const Target &X, const MachineBasicBlock &Block) {
  return findTerminator(X, Block, Transfer::IndirectJump);
}

/// The jump has left its target in %r11, or all ones if the state was poisoned.
/// No other register is trusted: the jump may have been another function's.
static void checkJumpTarget(const Context &C, MachineBasicBlock &Block) {
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  if (Block.isEHPad() || Block.isInlineAsmBrIndirectTarget() ||
      (liveIn(X, Block) & (RegisterSet::flags() | X.setOf(X.Reg.R11))))
    return;
  SmallVector<MachineBasicBlock *> Direct;
  for (MachineBasicBlock *From : Block.predecessors())
    if (!jumpsIndirectly(X, *From))
      Direct.push_back(From);
  if (!Direct.empty())
    divertEdges(X, Block, Direct);

  Block.setLabelMustBeEmitted();
  Block.addLiveIn(X.Reg.R11);
  Builder B = Builder::atStart(X, Block);
  B.loadAddress(State, {X.Reg.RIP, MachineOperand::CreateMBB(&Block)});
  B.emit(X.Op.SUB64rr, State).addReg(State).addReg(X.Reg.R11);
  B.setTo(X.Reg.R11, -1);
  B.moveIf(Condition::NotEqual, State, X.Reg.R11);
  slh::maskFramePointers(C, B);
}

namespace {
/// What one edge does to the state.
struct Update {
  MachineBasicBlock *To;
  Condition WrongIf;
  /// Where a guard has saved the state, which is then restored first.
  MCRegister Saved = {};
};

struct Guard {
  /// Where it saves the state.
  MCRegister Saved;
  /// Loaded values that it masks with that, once they have been compared.
  SmallVector<MCRegister, 2> Masked = {};
};

/// Edges that reach the same block in the same way share their update.
using SharedUpdates =
    DenseMap<std::tuple<MachineBasicBlock *, uint8_t, MCRegister>,
             MachineBasicBlock *>;
} // namespace

static void addUpdate(const Context &C, MachineBasicBlock &Block,
                      const Update &U) {
  Builder B = Builder::atStart(C.X, Block);
  if (U.Saved) {
    B.copy(C.State.SLHState, U.Saved);
    Block.addLiveIn(U.Saved);
  }
  slh::poisonIf(C, B, U.WrongIf);
  Block.addLiveIn(C.X.Reg.EFLAGS);
  Block.addLiveIn(C.State.SLHState);
  Block.sortUniqueLiveIns();
}

static bool hasOneWayIn(const MachineBasicBlock &Block) {
  return Block.pred_size() == 1 && !Block.hasAddressTaken() &&
         !Block.isEHPad() && !Block.isInlineAsmBrIndirectTarget();
}

static bool startsWithFence(const Target &X, MachineBasicBlock &Block) {
  auto First = firstInsertionPoint(X, Block);
  return First != Block.end() && First->getOpcode() == X.Op.LFENCE;
}

static void updateOnEdge(const Context &C, MachineBasicBlock &From,
                         const Update &U, SharedUpdates &Shared) {
  if (!U.Saved && startsWithFence(C.X, *U.To))
    return;
  if (hasOneWayIn(*U.To))
    return addUpdate(C, *U.To, U);
  MachineBasicBlock *&Between = Shared[{U.To, uint8_t(U.WrongIf), U.Saved}];
  if (!Between) {
    Between = &addBlockAfter(C.MF.back());
    Between->addSuccessor(U.To, BranchProbability::getOne());
    Builder(C.X, *Between, Between->end()).jump(*U.To);
    recomputeLiveIn(*Between);
    addUpdate(C, *Between, U);
  }
  if (From.isLayoutSuccessor(U.To) &&
      !findTerminator(C.X, From, Transfer::Jump))
    Builder(C.X, From, From.end()).jump(*U.To);
  From.ReplaceUsesOfBlockWith(U.To, Between);
}

/// The updates of the taken edge and the other one, if the two differ.
static std::optional<std::pair<Update, Update>>
updatesOf(const Target &X, const MachineInstr &Jump) {
  auto &Block = const_cast<MachineBasicBlock &>(*Jump.getParent());
  const MachineInstr *Otherwise = findTerminator(X, Block, Transfer::Jump);
  MachineBasicBlock *Taken = Jump.getOperand(0).getMBB();
  MachineBasicBlock *NotTaken =
      Otherwise ? Otherwise->getOperand(0).getMBB() : Block.getNextNode();
  if (Taken == NotTaken || !Block.isSuccessor(NotTaken))
    return std::nullopt;
  return std::pair(Update{Taken, wrongCondition(Jump, *Taken)},
                   Update{NotTaken, wrongCondition(Jump, *NotTaken)});
}

/// A register in which a guard of \p Jump can save the state, if it can have
/// one.
static MCRegister findRoomForGuard(const Target &X, const MachineInstr &Jump,
                                   RegisterSet Volatile) {
  RegisterSet Live = liveOut(X, *Jump.getParent());
  if (Live.contains(RegisterSet::flags()) || !updatesOf(X, Jump))
    return {};
  return pickScratch(X, Volatile - Live);
}

/// Does the likelier edge's update ahead of \p Jump, which then tests the new
/// state. On a wrong path that is all ones whatever the flags were, so the jump
/// reveals nothing, and the comparison need not wait for a mask.
///
///     cmpl   $3, %ecx              cmpl    $3, %ecx
///     jne    .Lrare                movq    %r10, %rax
///                                  cmovneq ones, %r10
///                                  orq     %rax, %rcx    # if it is needed
///                                  testq   %r10, %r10
///                                  jne     .Lrare
///                              .Lrare:
///                                  movq    %rax, %r10
///                                  cmoveq  ones, %r10
static void guardJump(const Context &C, MachineInstr &Jump, const Guard &G,
                      SharedUpdates &Shared) {
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  MachineBasicBlock &Block = *Jump.getParent();
  auto [Taken, NotTaken] = *updatesOf(X, Jump);
  auto CostOf = [&Block](const Update &U) {
    uint64_t Share =
        Block.getSuccProbability(find(Block.successors(), U.To)).getNumerator();
    // An update in a block of its own may need a jump too.
    return Share * (hasOneWayIn(*U.To) ? 2 : 3);
  };
  bool FavoursTaken = CostOf(Taken) > CostOf(NotTaken);
  MachineBasicBlock &Other = *(FavoursTaken ? NotTaken : Taken).To;
  bool IsFenced = startsWithFence(X, Other) &&
                  !liveIn(X, Other).contains(RegisterSet::flags());

  Builder B = Builder::before(X, Jump);
  if (!IsFenced || !G.Masked.empty())
    B.copy(G.Saved, State);
  slh::poisonIf(C, B, (FavoursTaken ? Taken : NotTaken).WrongIf);
  // While the flags look live, no mask is put where the state is not yet true.
  for (MCRegister R : G.Masked)
    B.emit(X.Op.OR64rr, R)
        .addReg(R)
        .addReg(G.Saved)
        .addReg(X.Reg.EFLAGS, RegState::Implicit);
  B.emit(X.Op.TEST64rr)
      .addReg(State)
      .addReg(State)
      .addReg(X.Reg.EFLAGS, RegState::Implicit);
  Jump.getOperand(1).setImm(
      uint8_t(FavoursTaken ? Condition::Equal : Condition::NotEqual));
  if (!IsFenced)
    return updateOnEdge(C, Block, {&Other, Condition::Equal, G.Saved}, Shared);
  if (auto Fence = firstInsertionPoint(X, Other);
      !slh::isFenceAndReset(C, *Fence))
    Builder::after(X, *Fence).clear(State);
}

/// The plan takes a register for live if a byte of it is written and then read.
static bool leavesValueIn(const MachineBasicBlock &Block, MCRegister R) {
  LiveRegUnits Live(*Block.getParent()->getSubtarget().getRegisterInfo());
  Live.addLiveOuts(Block);
  return !Live.available(R);
}

static DenseMap<const MachineInstr *, Guard>
chooseGuards(const Context &C, ArrayRef<MachineInstr *> Jumps) {
  MaskRules Rules = slh::maskRules(C);
  DenseMap<const MachineInstr *, Guard> Possible, Chosen;
  for (const MachineInstr *Jump : Jumps)
    if (MCRegister R = findRoomForGuard(C.X, *Jump, Rules.Volatile))
      Possible[Jump] = {R};
  if (Rules.ProtectsRegisters || Possible.empty())
    return Possible;

  Rules.MayGuard = [&](const MachineInstr &MI) {
    return Possible.contains(&MI);
  };
  MaskCut Plan = planMasks(C.X, Rules, C.MF);
  printPlan(C, "guards", Plan);
  // Read backwards, the plan has each guard before the masks inside it. All
  // other edits are left to the second plan, on the final code.
  for (const std::vector<MaskEdit> &Edits : Plan.Edits)
    for (const MaskEdit &Edit : reverse(Edits)) {
      MachineInstr *Jump = Edit.Position;
      if (Edit.What == MaskEdit::Action::Guard)
        Chosen[Jump] = Possible[Jump];
      else if (Edit.What == MaskEdit::Action::MaskInGuard &&
               Chosen.contains(Jump) &&
               leavesValueIn(*Jump->getParent(), Edit.Reg))
        Chosen[Jump].Masked.push_back(Edit.Reg);
      else
        continue;
      if (Rules.Explains)
        slh::explainEdit(C, *Jump->getParent(), Edit);
    }
  return Chosen;
}

/// If the loop that probes a large frame is predicted to end early, the stack
/// pointer is left in the middle of the frame, and no access is at its offset.
static void fenceAfterProbes(const Target &X, MachineBasicBlock &Block) {
  if (Block.isSuccessor(&Block) && any_of(Block, [&X](const MachineInstr &MI) {
        return MI.getFlag(MachineInstr::FrameSetup) &&
               (effectsOf(X, MI).Writes & X.setOf(X.Reg.RSP));
      }))
    for (MachineBasicBlock *Next : Block.successors())
      if (Next != &Block)
        Builder::atStart(X, *Next).fence();
}

void traceSLHEdges(const Context &C) {
  if (C.State.SLHState && !isStateRegisterUntouched(C))
    C.State.SLHState = {};
  if (!C.State.SLHState)
    return;
  const Target &X = C.X;
  slh::takeRoomAtBranches(C);
  // LLVM leaves the live-in lists of its stack probes incomplete.
  if (C.MF.getFunction().hasFnAttribute("probe-stack"))
    fullyRecomputeLiveIns(to_vector(make_pointer_range(C.MF)));
  separateConditionalJumps(C);

  BitVector Cold = slh::findColdBlocks(C.MF);
  auto IsCold = [&Cold](const MachineBasicBlock *Block) {
    return size_t(Block->getNumber()) < Cold.size() && Cold[Block->getNumber()];
  };
  SetVector<MachineBasicBlock *> JumpTargets;
  for (MachineBasicBlock &Block : C.MF)
    if (jumpsIndirectly(X, Block))
      JumpTargets.insert_range(Block.successors());
  for (MachineBasicBlock &Block : C.MF) {
    fenceAfterProbes(X, Block);
    if (!IsCold(&Block))
      continue;
    // Landing pads and jump targets get their fence later, with the other
    // places that are entered with no state.
    bool LacksState = Block.isEHPad() || JumpTargets.contains(&Block);
    slh::fenceColdBlock(C, Block,
                        !LacksState &&
                            (Block.isEntryBlock() ||
                             any_of(Block.predecessors(), [&](auto *From) {
                               return !IsCold(From) || From->succ_size() > 1;
                             })));
  }
  for (MachineBasicBlock *Block : JumpTargets)
    if (!IsCold(Block))
      checkJumpTarget(C, *Block);

  SmallVector<MachineInstr *> Jumps, WarmJumps;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block.terminators())
      if (transferOf(X, MI) == Transfer::ConditionalJump) {
        Jumps.push_back(&MI);
        if (!IsCold(&Block))
          WarmJumps.push_back(&MI);
      }
  // The guards are chosen first, since an update on an edge would make the
  // flags look live out of the jump's block.
  DenseMap<const MachineInstr *, Guard> Guards = chooseGuards(C, WarmJumps);
  SharedUpdates Shared;
  for (MachineInstr *Jump : Jumps) {
    Jump->clearKillInfo();
    if (auto Found = Guards.find(Jump); Found != Guards.end())
      guardJump(C, *Jump, Found->second, Shared);
    else if (auto Updates = updatesOf(X, *Jump))
      for (const Update &U : {Updates->first, Updates->second})
        updateOnEdge(C, *Jump->getParent(), U, Shared);
  }
}

/// The first instruction that runs from \p Block on, apart from direct jumps
/// and the restoring of the state after a guard.
static const MachineInstr *firstToRun(const Context &C,
                                      const MachineBasicBlock *Block) {
  const Target &X = C.X;
  for (unsigned Hops = 0; Hops != 4; ++Hops) {
    for (const MachineInstr &MI : *Block)
      if (!emitsNoCode(MI) && MI.getOpcode() != X.Op.ENDBR64 &&
          MI.getOpcode() != X.Op.JMP_1 &&
          !(MI.getOpcode() == X.Op.MOV64rr &&
            MI.getOperand(0).getReg() == C.State.SLHState))
        return &MI;
    if (Block->succ_size() != 1)
      break;
    Block = *Block->succ_begin();
  }
  return nullptr;
}

static bool isGuarded(const Context &C, const MachineInstr &Jump) {
  for (const MachineInstr *MI = Jump.getPrevNode(); MI; MI = MI->getPrevNode())
    if (!emitsNoCode(*MI))
      return MI->getOpcode() == C.X.Op.TEST64rr &&
             MI->getOperand(0).getReg() == C.State.SLHState;
  return false;
}

bool slh::startsJumpCheck(const Target &X, const MachineInstr &MI,
                          const MachineBasicBlock &Block) {
  return MI.getOpcode() == X.Op.LEA64r && MI.getOperand(4).isMBB() &&
         MI.getOperand(4).getMBB() == &Block;
}

bool slh::isTraced(const Context &C, const MachineBasicBlock &Block,
                   const MachineBasicBlock &Successor) {
  const Target &X = C.X;
  if (!C.State.SLHState)
    return false;
  const MachineInstr *First = firstToRun(C, &Successor);
  bool SetsState = First && First->definesRegister(C.State.SLHState, nullptr);
  if (jumpsIndirectly(X, Block))
    return SetsState && startsJumpCheck(X, *First, Successor);

  const MachineInstr *Jump =
      findTerminator(X, Block, Transfer::ConditionalJump);
  if (!Jump)
    return false;
  if (First && First->getOpcode() == X.Op.LFENCE)
    return true;
  Condition WrongIf = wrongCondition(*Jump, Successor);
  // After a guard, the edge for a zero state is wrong only if the state is
  // poisoned already, so it needs no update.
  if (WrongIf == Condition::NotEqual && isGuarded(C, *Jump))
    return true;
  return SetsState && First->getOpcode() == X.Op.CMOV64rm &&
         conditionOf(*First) == WrongIf;
}

} // namespace fenceline
