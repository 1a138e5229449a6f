// Each state update reads all ones from memory, which costs no register. Where
// %r11 still holds the all ones of the last return or jump check, the update
// reads that instead: half the bytes, and no load.

#include "Analysis/Liveness.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

namespace fenceline {

void slh::poisonIf(const Context &C, const Builder &B, Condition When) {
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  Type *Word = Type::getInt64Ty(C.MF.getFunction().getContext());
  unsigned Ones = C.MF.getConstantPool()->getConstantPoolIndex(
      Constant::getAllOnesValue(Word), Align(8));
  addAddress(B.emit(X.Op.CMOV64rm, State).addReg(State),
             {X.Reg.RIP, MachineOperand::CreateCPI(Ones, 0)})
      .addImm(uint8_t(When));
}

static bool holdsOnesAfter(const Target &X, const MachineInstr &MI,
                           bool Before) {
  if (MI.getOpcode() == X.Op.MOV64ri32 &&
      MI.getOperand(0).getReg() == X.Reg.R11)
    return MI.getOperand(1).isImm() && MI.getOperand(1).getImm() == -1;
  // A thunk may use the register without saying so, and assembly may leave and
  // come back by a way that the audit cannot follow.
  return Before && !MI.isCall() && transferOf(X, MI) != Transfer::Hidden &&
         !(effectsOf(X, MI).Writes & X.setOf(X.Reg.R11));
}

static bool holdsOnesAtEnd(const Target &X, const MachineBasicBlock &Block,
                           bool AtStart) {
  for (const MachineInstr &MI : Block)
    AtStart = holdsOnesAfter(X, MI, AtStart);
  return AtStart;
}

/// The blocks on entry to which %r11 may hold something else.
static BitVector findBlocksWithoutOnes(const Context &C) {
  BitVector Without(C.MF.getNumBlockIDs());
  SmallVector<const MachineBasicBlock *> Work;
  auto Mark = [&](const MachineBasicBlock &Block) {
    if (!Without.test(Block.getNumber()))
      Work.push_back(&Block);
    Without.set(Block.getNumber());
  };
  auto Spread = [&](const MachineBasicBlock &Block, bool AtStart) {
    if (!holdsOnesAtEnd(C.X, Block, AtStart))
      for (const MachineBasicBlock *Next : Block.successors())
        Mark(*Next);
  };
  for (const MachineBasicBlock &Block : C.MF) {
    if (Block.pred_empty() || Block.isEHPad() || Block.hasAddressTaken() ||
        Block.isInlineAsmBrIndirectTarget())
      Mark(Block);
    Spread(Block, true);
  }
  while (!Work.empty())
    Spread(*Work.pop_back_val(), false);
  return Without;
}

static void setOnesOnEntry(const Context &C) {
  const Target &X = C.X;
  MachineBasicBlock &Entry = C.MF.front();
  auto End = Entry.getFirstTerminator();
  RegisterSet Live =
      End == Entry.end() ? liveOut(X, Entry) : liveBefore(X, *End);
  if (Entry.succ_empty() || (Live & X.setOf(X.Reg.R11)) ||
      holdsOnesAtEnd(X, Entry, false))
    return;
  // Ahead of a comparison that would fuse with the jump.
  if (End != Entry.begin() && std::prev(End)->isCompare() &&
      !(effectsOf(X, *std::prev(End)).Reads & X.setOf(X.Reg.R11)))
    --End;
  Builder(X, Entry, End).setTo(X.Reg.R11, -1);
}

void keepPoisonInRegister(const Context &C) {
  if (!C.State.SLHState)
    return;
  const Target &X = C.X;
  setOnesOnEntry(C);
  BitVector Without = findBlocksWithoutOnes(C);
  for (MachineBasicBlock &Block : C.MF) {
    bool HoldsOnes = !Without.test(Block.getNumber());
    if (HoldsOnes && !Block.isLiveIn(X.Reg.R11))
      Block.addLiveIn(X.Reg.R11);
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      HoldsOnes = holdsOnesAfter(X, MI, HoldsOnes);
      if (HoldsOnes && MI.getOpcode() == X.Op.CMOV64rm &&
          MI.getOperand(0).getReg() == C.State.SLHState &&
          addressOf(X, MI)->Displacement.isCPI()) {
        Builder::before(X, MI).moveIf(conditionOf(MI), C.State.SLHState,
                                      X.Reg.R11);
        MI.eraseFromParent();
      } else if (HoldsOnes) {
        MI.clearRegisterKills(X.Reg.R11, C.MF.getSubtarget().getRegisterInfo());
      }
    }
  }
}

} // namespace fenceline
