// Adds, splits and removes machine blocks.

#include "Passes/Blocks.h"
#include "X86/Builder.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/CodeGen/LivePhysRegs.h"

using namespace llvm;

namespace fenceline {

MachineBasicBlock &addBlockAfter(MachineBasicBlock &Block) {
  MachineFunction &MF = *Block.getParent();
  MachineBasicBlock *New = MF.CreateMachineBasicBlock(Block.getBasicBlock());
  MF.insert(std::next(Block.getIterator()), New);
  return *New;
}

void recomputeLiveIn(MachineBasicBlock &Block) { recomputeLiveIns(Block); }

MachineBasicBlock &splitBlock(MachineBasicBlock &Block,
                              MachineBasicBlock::iterator First) {
  MachineBasicBlock &Rest = addBlockAfter(Block);
  Rest.splice(Rest.end(), &Block, First, Block.end());
  Rest.transferSuccessors(&Block);
  Block.addSuccessor(&Rest, BranchProbability::getOne());
  recomputeLiveIn(Rest);
  return Rest;
}

void divertEdges(const Target &X, MachineBasicBlock &Block,
                 ArrayRef<MachineBasicBlock *> Predecessors) {
  MachineBasicBlock *Above = Block.getPrevNode();
  bool IsFallenInto = is_contained(Predecessors, Above) &&
                      Above->getFallThrough(false) == &Block;
  MachineBasicBlock &Body = splitBlock(Block, firstInsertionPoint(X, Block));
  if (IsFallenInto)
    Builder(X, *Above, Above->end()).jump(Block);
  for (MachineBasicBlock *From : Predecessors)
    (From == &Block ? &Body : From)->ReplaceUsesOfBlockWith(&Block, &Body);
}

bool isDeadEnd(const MachineBasicBlock &Block) {
  return Block.getFirstTerminator() == Block.end() &&
         all_of(Block.successors(),
                [](const MachineBasicBlock *Next) { return Next->isEHPad(); });
}

static bool endsInTrap(const Target &X, const MachineBasicBlock &Block) {
  auto Last = Block.getLastNonDebugInstr();
  return Last != Block.end() && Last->getOpcode() == X.Op.INT3;
}

void dissolveBundles(const Context &C) {
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : make_early_inc_range(Block.instrs())) {
      if (MI.isBundledWithSucc())
        MI.unbundleFromSucc();
      for (MachineOperand &Operand : MI.all_uses())
        Operand.setIsInternalRead(false);
      if (MI.isBundle())
        MI.eraseFromParent();
    }
}

void trapDeadEnds(const Context &C) {
  for (MachineBasicBlock &Block : C.MF)
    if (isDeadEnd(Block) && !C.isNaked() && !endsInTrap(C.X, Block))
      Builder(C.X, Block, Block.end()).emit(C.X.Op.INT3);
}

void eraseUnreachableBlocks(const Context &C) {
  df_iterator_default_set<MachineBasicBlock *> Reached;
  for (MachineBasicBlock &Root : C.MF)
    if (Root.isEntryBlock() || Root.hasAddressTaken() || Root.isEHPad())
      for ([[maybe_unused]] MachineBasicBlock *Block :
           depth_first_ext(&Root, Reached))
        ;
  SmallVector<MachineBasicBlock *> Dead;
  for (MachineBasicBlock &Block : C.MF)
    if (!Reached.contains(&Block)) {
      Dead.push_back(&Block);
      while (!Block.succ_empty())
        Block.removeSuccessor(Block.succ_end() - 1);
    }
  for (MachineBasicBlock *Block : Dead) {
    for (MachineInstr &MI : Block->instrs())
      if (MI.shouldUpdateAdditionalCallInfo())
        C.MF.eraseAdditionalCallInfo(&MI);
    Block->eraseFromParent();
  }
}

void eraseUnreachablePops(const Context &C) {
  for (MachineBasicBlock &Block : C.MF)
    if (Block.isEHPad())
      while (!Block.empty() && C.X.traits(Block.front().getOpcode()).IsX87)
        Block.front().eraseFromParent();
}

static bool branchesOnCondition(Transfer T) {
  return T == Transfer::ConditionalJump || T == Transfer::ConditionalTailCall;
}

static bool leadsTo(MachineBasicBlock &Block, const MachineBasicBlock &To) {
  if (Block.isLayoutSuccessor(&To) &&
      (Block.empty() || !Block.back().isBarrier()))
    return true;
  return any_of(Block.terminators(), [&To](const MachineInstr &MI) {
    return MI.getOperand(0).isMBB() && MI.getOperand(0).getMBB() == &To;
  });
}

/// Ends the block after its first conditional jump, \p Jump.
static void splitAfterJump(MachineInstr &Jump) {
  MachineBasicBlock &Block = *Jump.getParent();
  MachineBasicBlock &Rest = splitBlock(Block, std::next(Jump.getIterator()));
  // The flags live on into the next jump.
  Jump.clearKillInfo();
  // A landing pad belongs to the block that holds the call.
  for (MachineBasicBlock *Successor : to_vector(Rest.successors())) {
    auto Edge = find(Rest.successors(), Successor);
    if (Successor->isEHPad() || leadsTo(Block, *Successor))
      Block.addSuccessor(Successor, Rest.getSuccProbability(Edge));
    if (!leadsTo(Rest, *Successor) || Successor->isEHPad())
      Rest.removeSuccessor(Edge);
  }
  Block.normalizeSuccProbs();
  Rest.normalizeSuccProbs();
  recomputeLiveIn(Rest);
}

/// Turns "jcc callee" into a jump around an unconditional tail call.
static void expandTailCall(const Target &X, MachineInstr &Call) {
  MachineBasicBlock &Block = *Call.getParent();
  MachineBasicBlock &Rest = splitBlock(Block, std::next(Call.getIterator()));
  for (MachineBasicBlock *Successor : to_vector(Rest.successors()))
    if (Successor->isEHPad()) {
      Rest.removeSuccessor(Successor, /*NormalizeSuccProbs=*/true);
      Block.addSuccessor(Successor, BranchProbability::getZero());
    }
  MachineBasicBlock &Exit = addBlockAfter(Block);
  Block.addSuccessor(&Exit, BranchProbability::getOne());
  Block.normalizeSuccProbs();

  Builder::before(X, Call).jumpIf(
      opposite(Condition(Call.getOperand(1).getImm())), Rest);
  Exit.splice(Exit.end(), &Block, Call);
  // The conditional form also names the flags, and reads and writes whatever
  // lives on past it.
  for (unsigned I = Call.getNumOperands(); I-- > 2;) {
    const MachineOperand &Operand = Call.getOperand(I);
    if (Operand.isReg() &&
        (Operand.isDef() || Operand.getReg() == X.Reg.EFLAGS))
      Call.removeOperand(I);
  }
  retarget(Call, X.Op.TAILJMPd64, MachineOperand(Call.getOperand(0)));
  recomputeLiveIn(Exit);
}

void separateConditionalJumps(const Context &C) {
  // New blocks land after the current one, so the loop reaches them too.
  for (MachineBasicBlock &Block : C.MF) {
    auto Jumps = make_filter_range(Block.terminators(), [&](MachineInstr &MI) {
      return branchesOnCondition(transferOf(C.X, MI));
    });
    if (Jumps.empty())
      continue;
    MachineInstr &First = *Jumps.begin();
    if (transferOf(C.X, First) == Transfer::ConditionalTailCall)
      expandTailCall(C.X, First);
    else if (std::next(Jumps.begin()) != Jumps.end())
      splitAfterJump(First);
    assert(count_if(Block.terminators(),
                    [&](const MachineInstr &MI) {
                      return isConditional(transferOf(C.X, MI));
                    }) == 1 &&
           "one conditional jump must be left");
  }
}

} // namespace fenceline
