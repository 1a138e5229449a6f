// The machine code at each place that counts through a thunk.

#include "Passes/CallDepth/Sites.h"
#include "Passes/Blocks.h"
#include "Passes/CallDepth/Thunks.h"
#include "Passes/SLH/SLH.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"
#include "llvm/MC/MCDwarf.h"

using namespace llvm;

namespace fenceline {

Builder atEntry(const Context &C) {
  MachineBasicBlock &First = C.MF.front();
  if (!First.pred_empty()) {
    // The first block is the head of a loop, so the entry needs a block of its
    // own.
    MachineBasicBlock *Entry = C.MF.CreateMachineBasicBlock();
    C.MF.push_front(Entry);
    Entry->splice(Entry->end(), &First, First.begin(),
                  firstInsertionPoint(C.X, First));
    Entry->addSuccessor(&First, BranchProbability::getOne());
    for (const MachineBasicBlock::RegisterMaskPair &Live : First.liveins())
      Entry->addLiveIn(Live);
  }
  return Builder::atStart(C.X, C.MF.front());
}

MachineInstr &callThunk(const Context &C, const Builder &B,
                        const MachineOperand &Thunk) {
  // slh=lfence has no state that the thunk's return could carry, so a fence
  // ends any wrong path before the call.
  if (C.P.SLH.Level == SLHLevel::Fences)
    slh::fenceAndReset(C, B, RegisterSet::flags());
  MachineInstr &Call =
      *B.emit(C.X.Op.CALL64pcrel32)
           .add(Thunk)
           .addReg(C.X.Reg.EFLAGS, RegState::ImplicitDefine | RegState::Dead);
  // Any return may be predicted to here. Poison would come too late: SLH has
  // already masked the values that are live.
  if (C.P.SLH.isOn())
    slh::fenceAndReset(C, B, RegisterSet::flags());
  return Call;
}

Builder atFencedEntry(const Context &C) {
  Builder Entry = atEntry(C);
  MachineBasicBlock &First = C.MF.front();
  auto Start = firstInsertionPoint(C.X, First);
  if (!C.P.SLH.isOn() || Start == First.end() ||
      Start->getOpcode() != C.X.Op.LFENCE)
    return Entry;
  return Builder::after(C.X, *Start);
}

/// After an epilogue, LLVM leaves the unwinder to find the saved registers in
/// their old slots below the stack pointer. A call overwrites those.
static void forgetSaveSlots(const Context &C, const Builder &B) {
  SmallSetVector<unsigned, 8> Saved;
  for (const MCCFIInstruction &Directive : C.MF.getFrameInstructions())
    if (Directive.getOperation() == MCCFIInstruction::OpOffset)
      Saved.insert(Directive.getRegister());
  for (unsigned R : Saved)
    B.emit(TargetOpcode::CFI_INSTRUCTION)
        .addCFIIndex(
            C.MF.addFrameInst(MCCFIInstruction::createRestore(nullptr, R)));
}

MachineInstr &callThunkAtExit(const Context &C, MachineInstr &Exit,
                              const MachineOperand &Thunk) {
  Builder B = Builder::before(C.X, Exit);
  forgetSaveSlots(C, B);
  return callThunk(C, B, Thunk);
}

static void addResults(const MachineInstrBuilder &Jump,
                       const MachineInstr &Return) {
  for (const MachineOperand &Result : Return.all_uses())
    Jump.addReg(Result.getReg(),
                RegState::Implicit | getUndefRegState(Result.isUndef()));
}

MachineInstr &returnThroughThunk(const Context &C, MachineInstr &Return,
                                 const MachineOperand &Thunk) {
  MachineInstrBuilder Jump =
      Builder::before(C.X, Return).emit(nearTailJump(C.X, C.MF)).add(Thunk);
  addResults(Jump, Return);
  Return.eraseFromParent();
  return *Jump;
}

void returnThroughThunkIfZero(const Context &C, MachineInstr &Return,
                              const MachineOperand &Thunk) {
  MachineBasicBlock &Block = *Return.getParent();
  DebugLoc Location = Return.getDebugLoc();
  // SESES needs room in front of the return.
  splitBlock(Block, Return.getIterator());
  MachineInstrBuilder Jump = Builder(C.X, Block, Block.end())
                                 .emit(C.X.Op.TAILJMPd64_CC)
                                 .add(Thunk)
                                 .addImm(uint8_t(Condition::Equal));
  Jump->setDebugLoc(Location);
  addResults(Jump, Return);
}

bool isBareReturn(const Context &C, const MachineInstr &Return) {
  bool IsFenced =
      C.P.SESES.isOn() && C.P.CallDepth.When == CallDepthWhen::Affected;
  return Return.getOpcode() == C.X.Op.RET64 && !IsFenced &&
         !C.MF.getFunction().hasFnAttribute(Attribute::FnRetThunkExtern);
}

void listSite(const Context &C, MachineInstr &MI, Site Kind) {
  LLVMContext &IR = C.MF.getFunction().getContext();
  SmallVector<Metadata *, 2> Sections;
  if (C.P.CallDepth.ListSites)
    Sections.push_back(MDString::get(IR, Kind == Site::Call
                                             ? "__fenceline_depth_calls"
                                             : "__fenceline_depth_returns"));
  if (C.P.CallDepth.When == CallDepthWhen::Affected) {
    Sections.push_back(MDString::get(IR, "__fenceline_depth_optional"));
    requireSwitch(C);
  }
  if (!Sections.empty())
    MI.setPCSections(C.MF, MDNode::get(IR, Sections));
}

} // namespace fenceline
