// Each state update reads all ones from memory, which costs no register. Where
// %r11 is free, it is given all ones on the way to an update, which then reads
// that instead: half the bytes, and no load. Each check of a return or a jump
// leaves them there anyway.

#include "Analysis/Liveness.h"
#include "Analysis/Solver.h"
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

static bool readsOnes(const Context &C, const MachineInstr &MI) {
  return MI.getOpcode() == C.X.Op.CMOV64rm &&
         MI.getOperand(0).getReg() == C.State.SLHState &&
         addressOf(C.X, MI)->Displacement.isCPI();
}

static bool setsOnes(const Target &X, const MachineInstr &MI) {
  if (!is_contained({X.Op.MOV64ri32, X.Op.OR64ri32}, MI.getOpcode()))
    return false;
  const MachineOperand &Value = MI.getOperand(MI.getNumExplicitOperands() - 1);
  return MI.getOperand(0).getReg() == X.Reg.R11 && Value.isImm() &&
         Value.getImm() == -1;
}

/// A thunk may use the register without saying so, and assembly may leave and
/// come back by a way that the audit cannot follow.
static bool overwrites(const Target &X, const MachineInstr &MI) {
  return MI.isCall() || transferOf(X, MI) == Transfer::Hidden ||
         (effectsOf(X, MI).Writes & X.setOf(X.Reg.R11));
}

/// Whether every predecessor can leave the ones for \p Block.
static bool mayBeGivenOnes(const Target &X, const MachineBasicBlock &Block) {
  return !Block.pred_empty() && !Block.isEHPad() && !Block.hasAddressTaken() &&
         !Block.isInlineAsmBrIndirectTarget() &&
         all_of(Block.predecessors(), [&X](const MachineBasicBlock *From) {
           return !(liveOut(X, *From) & X.setOf(X.Reg.R11)) &&
                  none_of(From->terminators(), [&X](const MachineInstr &MI) {
                    return transferOf(X, MI) != Transfer::Jump &&
                           transferOf(X, MI) != Transfer::ConditionalJump;
                  });
         });
}

/// The blocks from whose start an update is reached with %r11 unchanged.
static BitVector findBlocksThatWantOnes(const Context &C) {
  BitVector Wants(C.MF.getNumBlockIDs()), PassesOn = Wants;
  Solver<const MachineBasicBlock *> Work;
  for (const MachineBasicBlock &Block : C.MF) {
    if (!mayBeGivenOnes(C.X, Block))
      continue;
    auto First = find_if(Block, [&C](const MachineInstr &MI) {
      return readsOnes(C, MI) || overwrites(C.X, MI);
    });
    PassesOn[Block.getNumber()] = First == Block.end();
    if (First != Block.end() && readsOnes(C, *First))
      Work.schedule(&Block);
  }
  Work.run([&](const MachineBasicBlock *At) {
    const MachineBasicBlock &Block = *At;
    Wants.set(Block.getNumber());
    for (const MachineBasicBlock *From : Block.predecessors())
      if (PassesOn[From->getNumber()]) {
        PassesOn.reset(From->getNumber());
        Work.schedule(From);
      }
  });
  return Wants;
}

/// Where to put all ones into %r11 for the successors of \p Block: as early as
/// the register is free, but after any fence or label.
static MachineBasicBlock::iterator placeForOnes(const Target &X,
                                                MachineBasicBlock &Block) {
  auto Place = Block.getFirstTerminator(),
       First = firstInsertionPoint(X, Block);
  // An early place keeps the move out of a guard, and from coming between a
  // comparison and the jump that it would fuse with.
  for (auto At = Place; At != First && At != Block.begin();) {
    const MachineInstr &MI = *--At;
    RegisterEffects Effects = effectsOf(X, MI);
    if (overwrites(X, MI) || (Effects.Reads & X.setOf(X.Reg.R11)) ||
        MI.getOpcode() == X.Op.LFENCE || MI.isPosition())
      break;
    if (MI.isCompare() || MI.getOpcode() == X.Op.CMOV64rm)
      Place = At;
  }
  return Place;
}

void keepPoisonInRegister(const Context &C) {
  if (!C.State.SLHState)
    return;
  const Target &X = C.X;
  BitVector Wants = findBlocksThatWantOnes(C);
  auto WantsOnes = [&Wants](const MachineBasicBlock *Block) {
    return Wants[Block->getNumber()];
  };
  for (MachineBasicBlock &Block : C.MF) {
    bool HoldsOnes = WantsOnes(&Block), HoldsAtEnd = HoldsOnes;
    if (HoldsOnes && !Block.isLiveIn(X.Reg.R11))
      Block.addLiveIn(X.Reg.R11);
    for (const MachineInstr &MI : Block)
      HoldsAtEnd = setsOnes(X, MI) || (HoldsAtEnd && !overwrites(X, MI));
    if (!HoldsAtEnd && any_of(Block.successors(), WantsOnes))
      Builder(X, Block, placeForOnes(X, Block)).setTo(X.Reg.R11, -1);
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      HoldsOnes = setsOnes(X, MI) || (HoldsOnes && !overwrites(X, MI));
      if (HoldsOnes && readsOnes(C, MI)) {
        Builder::before(X, MI).moveIf(conditionOf(MI), C.State.SLHState,
                                      X.Reg.R11);
        MI.eraseFromParent();
      } else if (HoldsOnes) {
        MI.clearRegisterKills(X.Reg.R11, C.MF.getSubtarget().getRegisterInfo());
        MI.clearRegisterDeads(X.Reg.R11);
      }
    }
  }
}

} // namespace fenceline
