// Updates the state on every edge that a predictor chooses. This runs after
// register allocation and prologue insertion, which add branches, and before
// block layout, which then places the new blocks well.

#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"
#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/IR/Constants.h"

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

/// Leaves \p Block to indirect jumps, and sends direct ones past its start.
static void divertDirectEdges(const Target &X, MachineBasicBlock &Block) {
  MachineBasicBlock *Above = Block.getPrevNode();
  bool IsFallenInto = Above && Above->getFallThrough(false) == &Block;
  MachineBasicBlock &Body = splitBlock(Block, firstInsertionPoint(X, Block));
  if (IsFallenInto)
    Builder(X, *Above, Above->end()).jump(Block);
  for (MachineBasicBlock *From : to_vector(Block.predecessors()))
    if (!jumpsIndirectly(X, *From))
      From->ReplaceUsesOfBlockWith(&Block, &Body);
}

/// The jump has left its target in %r11, or all ones if the state was poisoned.
/// No other register is trusted: the jump may have been another function's.
static void checkJumpTarget(const Context &C, MachineBasicBlock &Block) {
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  if (Block.isEHPad() || Block.isInlineAsmBrIndirectTarget() ||
      (liveIn(X, Block) & (RegisterSet::flags() | X.setOf(X.Reg.R11))))
    return;
  if (!all_of(Block.predecessors(), [&X](const MachineBasicBlock *From) {
        return jumpsIndirectly(X, *From);
      }))
    divertDirectEdges(X, Block);

  Block.setLabelMustBeEmitted();
  Block.addLiveIn(X.Reg.R11);
  Builder B = Builder::atStart(X, Block);
  B.loadAddress(State, {X.Reg.RIP, MachineOperand::CreateMBB(&Block)});
  B.emit(X.Op.SUB64rr, State).addReg(State).addReg(X.Reg.R11);
  B.setTo(X.Reg.R11, -1);
  B.moveIf(Condition::NotEqual, State, X.Reg.R11);
  slh::maskFramePointers(C, B);
}

/// Makes \p Jump go the same way whatever the flags, if the state is poisoned.
/// Where that is not possible, the planner fences it.
static void maskCondition(const Context &C, MachineInstr &Jump,
                          RegisterSet Volatile) {
  const Target &X = C.X;
  RegisterSet Live = liveOut(X, *Jump.getParent());
  MCRegister Scratch = pickScratch(X, Volatile - Live);
  if (!Scratch || Live.contains(RegisterSet::flags()))
    return;
  MCRegister Byte = X.resize(Scratch, RegisterKind::Byte);
  Builder B = Builder::before(X, Jump);
  B.emit(X.Op.SETCCr, Byte).addImm(uint8_t(conditionOf(Jump)));
  B.emit(X.Op.OR8rr, Byte)
      .addReg(Byte)
      .addReg(X.resize(C.State.SLHState, RegisterKind::Byte));
  Jump.getOperand(1).setImm(uint8_t(Condition::NotEqual));
}

static void poisonIf(const Context &C, MachineBasicBlock &Block,
                     Condition When) {
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  Type *Word = Type::getInt64Ty(C.MF.getFunction().getContext());
  unsigned Ones = C.MF.getConstantPool()->getConstantPoolIndex(
      Constant::getAllOnesValue(Word), Align(8));
  addAddress(
      Builder::atStart(X, Block).emit(X.Op.CMOV64rm, State).addReg(State),
      {X.Reg.RIP, MachineOperand::CreateCPI(Ones, 0)})
      .addImm(uint8_t(When));
  Block.addLiveIn(X.Reg.EFLAGS);
  Block.addLiveIn(State);
  Block.sortUniqueLiveIns();
}

namespace {
/// Edges that reach the same block on the same condition share their update.
using SharedUpdates =
    DenseMap<std::pair<MachineBasicBlock *, uint8_t>, MachineBasicBlock *>;
} // namespace

/// Returns the block that an edge to \p To has to enter instead.
static MachineBasicBlock &updateFor(const Context &C, MachineBasicBlock &To,
                                    Condition WrongIf, SharedUpdates &Shared) {
  if (To.pred_size() == 1 && !To.hasAddressTaken() && !To.isEHPad() &&
      !To.isInlineAsmBrIndirectTarget()) {
    poisonIf(C, To, WrongIf);
    return To;
  }
  MachineBasicBlock *&Update = Shared[{&To, uint8_t(WrongIf)}];
  if (!Update) {
    Update = &addBlockAfter(C.MF.back());
    Update->addSuccessor(&To, BranchProbability::getOne());
    Builder(C.X, *Update, Update->end()).jump(To);
    recomputeLiveIn(*Update);
    poisonIf(C, *Update, WrongIf);
  }
  return *Update;
}

static void traceJump(const Context &C, MachineInstr &Jump,
                      SharedUpdates &Shared) {
  MachineBasicBlock &Block = *Jump.getParent();
  const MachineInstr *Otherwise = findTerminator(C.X, Block, Transfer::Jump);
  MachineBasicBlock *Taken = Jump.getOperand(0).getMBB();
  MachineBasicBlock *NotTaken =
      Otherwise ? Otherwise->getOperand(0).getMBB() : Block.getNextNode();
  if (Taken == NotTaken || !Block.isSuccessor(NotTaken))
    return;
  Jump.clearKillInfo();
  Condition When = conditionOf(Jump);
  for (auto [To, WrongIf] :
       {std::pair(Taken, opposite(When)), {NotTaken, When}}) {
    MachineBasicBlock &Update = updateFor(C, *To, WrongIf, Shared);
    if (&Update == To)
      continue;
    if (To == NotTaken && !Otherwise)
      Builder(C.X, Block, Block.end()).jump(*To);
    Block.ReplaceUsesOfBlockWith(To, &Update);
  }
}

void traceSLHEdges(const Context &C) {
  if (C.State.SLHState && !isStateRegisterUntouched(C))
    C.State.SLHState = {};
  if (!C.State.SLHState)
    return;
  const Target &X = C.X;
  // LLVM leaves the live-in lists of its stack probes incomplete.
  if (C.MF.getFunction().hasFnAttribute("probe-stack"))
    fullyRecomputeLiveIns(to_vector(make_pointer_range(C.MF)));
  separateConditionalJumps(C);

  SetVector<MachineBasicBlock *> JumpTargets;
  for (MachineBasicBlock &Block : C.MF)
    if (jumpsIndirectly(X, Block))
      JumpTargets.insert_range(Block.successors());
  for (MachineBasicBlock *Block : JumpTargets)
    checkJumpTarget(C, *Block);

  SmallVector<MachineInstr *> Jumps;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block.terminators())
      if (transferOf(X, MI) == Transfer::ConditionalJump)
        Jumps.push_back(&MI);
  // Before any update makes the flags look live out of their block.
  if (C.P.SLH.Level == SLHLevel::Strong) {
    RegisterSet Volatile = volatileRegisters(X, C.MF);
    for (MachineInstr *Jump : Jumps)
      maskCondition(C, *Jump, Volatile);
  }
  SharedUpdates Shared;
  for (MachineInstr *Jump : Jumps)
    traceJump(C, *Jump, Shared);
}

/// The first instruction that runs from \p Block on, direct jumps aside.
static const MachineInstr *firstToRun(const Target &X,
                                      const MachineBasicBlock *Block) {
  for (unsigned Hops = 0; Hops != 4; ++Hops) {
    for (const MachineInstr &MI : *Block)
      if (!emitsNoCode(MI) && MI.getOpcode() != X.Op.ENDBR64 &&
          MI.getOpcode() != X.Op.JMP_1)
        return &MI;
    if (Block->succ_size() != 1)
      break;
    Block = *Block->succ_begin();
  }
  return nullptr;
}

bool slh::isTraced(const Context &C, const MachineBasicBlock &Block,
                   const MachineBasicBlock &Successor) {
  const Target &X = C.X;
  const MachineInstr *First = firstToRun(X, &Successor);
  if (!C.State.SLHState || !First ||
      !First->definesRegister(C.State.SLHState, nullptr))
    return false;
  if (jumpsIndirectly(X, Block))
    return First->getOpcode() == X.Op.LEA64r && First->getOperand(4).isMBB() &&
           First->getOperand(4).getMBB() == &Successor;

  const MachineInstr *Jump =
      findTerminator(X, Block, Transfer::ConditionalJump);
  if (!Jump || First->getOpcode() != X.Op.CMOV64rm)
    return false;
  Condition When = conditionOf(*Jump);
  bool IsTaken = Jump->getOperand(0).getMBB() == &Successor;
  return conditionOf(*First) == (IsTaken ? opposite(When) : When);
}

} // namespace fenceline
