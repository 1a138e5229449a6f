// Keeps %r10 away from the register allocator, in this function only. To LLVM
// it looks like a hidden argument and result: live into each block, used at the
// block's end, and passed to and from each call. The ABI does not change.

#include "Analysis/Liveness.h"
#include "Passes/Common/BranchTargets.h"
#include "Passes/Passes.h"
#include "Passes/Remarks.h"
#include "Passes/SLH/SLH.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace fenceline {

static bool isCallLike(const Target &X, const MachineInstr &MI) {
  return MI.isCall() || transferOf(X, MI) == Transfer::TLSCall;
}

namespace {
struct Obstacle {
  const MachineInstr *At;
  StringRef Cause;
};
} // namespace

/// Static chains, system calls in inline assembly and a few calling conventions
/// need %r10 or %r11 for themselves, and an `asm` statement may need every
/// register that there is. Such a function is fenced instead.
static std::optional<Obstacle> findObstacle(const Context &C) {
  const Target &X = C.X;
  RegisterSet State = X.setOf(X.Reg.R10);
  RegisterSet Helper = X.setOf(X.Reg.R11);
  if (!volatileRegisters(X, C.MF).contains(State | Helper) ||
      (liveIn(X, C.MF.front()) & State))
    return Obstacle{nullptr, "its calling convention uses %r10 or %r11"};
  for (const MachineBasicBlock &Block : C.MF)
    for (const MachineInstr &MI : Block) {
      if (MI.isInlineAsm() && !leavesRegisterFree(X, MI))
        return Obstacle{&MI, "this asm statement leaves no register free"};
      RegisterEffects Effects = effectsOf(X, MI);
      if (isCallLike(X, MI) && (argumentsOf(X, MI) & (State | Helper)))
        return Obstacle{&MI, "this call passes a value in %r10 or %r11"};
      if (!isCallLike(X, MI) && ((Effects.Reads | Effects.Writes) & State))
        return Obstacle{&MI, "this statement uses %r10"};
    }
  return std::nullopt;
}

static void addUse(MachineInstr &MI, MCRegister R) {
  MI.addOperand(MachineOperand::CreateReg(R, /*isDef=*/false, /*isImp=*/true));
}

static void keepLive(const Context &C, MachineBasicBlock &Block) {
  MCRegister State = C.State.SLHState;
  Block.addLiveIn(State);
  for (MachineInstr &MI : Block)
    if (isCallLike(C.X, MI) && !MI.isTerminator()) {
      addUse(MI, State);
      MI.addRegisterDefined(State);
      MI.clearRegisterDeads(State);
    }

  // A use at the very end needs an instruction that nothing moves or removes.
  if (Block.getFirstTerminator() == Block.end()) {
    Builder End(C.X, Block, Block.end());
    MachineBasicBlock *Next = Block.getNextNode();
    if (Next && Block.isSuccessor(Next) && !Next->isEHPad())
      End.jump(*Next);
    else
      End.emit(TargetOpcode::FAKE_USE);
  }
  addUse(*Block.getLastNonDebugInstr(), State);
}

/// A guard needs a register, and an update is shorter with all ones in one. So
/// the allocator is told that each branch changes %r11.
static void keepRoomAtBranches(const Target &X, MachineBasicBlock &Block) {
  if (liveOut(X, Block) & X.setOf(X.Reg.R11))
    return;
  for (MachineInstr &MI : Block.terminators())
    if (transferOf(X, MI) == Transfer::ConditionalJump)
      MachineInstrBuilder(*Block.getParent(), MI)
          .addReg(X.Reg.R11, RegState::ImplicitDefine | RegState::Dead);
}

void slh::takeRoomAtBranches(const Context &C) {
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block.terminators())
      if (int N = MI.findRegisterDefOperandIdx(C.X.Reg.R11, nullptr);
          N >= 0 && transferOf(C.X, MI) == Transfer::ConditionalJump)
        MI.removeOperand(N);
}

/// A machine call shows its callee, but not the attributes of the call itself.
static bool namesEachThatReturnsTwice(const Function &F) {
  return none_of(instructions(F), [](const Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    return Call && Call->hasFnAttr(Attribute::ReturnsTwice) &&
           !(Callee && Callee->hasFnAttribute(Attribute::ReturnsTwice));
  });
}

static bool mayReturnTwice(const MachineInstr &Call) {
  for (const MachineOperand &Operand : Call.explicit_operands())
    if (Operand.isGlobal())
      if (auto *Callee = dyn_cast<Function>(Operand.getGlobal()))
        return Callee->hasFnAttribute(Attribute::ReturnsTwice);
  return true;
}

/// Looks at calls while their frames are still explicit. Arguments on the stack
/// cannot be masked, so a call that hands any to plain code is fenced.
static void inspectCalls(const Context &C, MachineBasicBlock &Block,
                         bool NamesAll) {
  const TargetInstrInfo &TII = *C.MF.getSubtarget().getInstrInfo();
  bool HasStackArguments = false;
  MachineInstr *LastCall = nullptr;
  for (MachineInstr &MI : Block) {
    if (TII.isFrameSetup(MI))
      HasStackArguments = TII.getFrameSize(MI) != 0;
    else if (TII.isFrameInstr(MI) && MI.getOperand(1).getImm() != 0 && LastCall)
      LastCall->setFlag(slh::Uncheckable);
    if (!MI.isCall())
      continue;
    LastCall = &MI;
    slh::markIfThroughPointer(C, MI);
    if (C.MF.exposesReturnsTwice() && (!NamesAll || mayReturnTwice(MI)))
      MI.setFlag(slh::Uncheckable);
    // A tail call may pass on the arguments that this function got on the
    // stack. The machine code does not show that it has none, so the audit asks
    // for a poisoned %rsp or a fence.
    if (MI.isReturn())
      HasStackArguments =
          C.P.SLH.FenceCalls || C.MF.getFrameInfo().getNumFixedObjects() != 0;
    if (HasStackArguments && mayReachPlainCode(MI))
      Builder::before(C.X, MI).fence();
  }
}

/// In a function with no frame, a computed goto cannot be told from a tail call
/// through a pointer, which needs other protection. An empty call sequence
/// makes LLVM build a frame, and do so on entry.
static void keepFrameForComputedGoto(const Context &C) {
  if (none_of(C.MF.getFunction(), [](const BasicBlock &Block) {
        return isa<IndirectBrInst>(Block.getTerminator());
      }))
    return;
  const TargetInstrInfo &TII = *C.MF.getSubtarget().getInstrInfo();
  Builder B = Builder::atStart(C.X, C.MF.front());
  B.emit(TII.getCallFrameSetupOpcode()).addImm(0).addImm(0).addImm(0);
  B.emit(TII.getCallFrameDestroyOpcode()).addImm(0).addImm(0);
  C.MF.getFrameInfo().setAdjustsStack(true);
}

void reserveSLHState(const Context &C) {
  if (!C.P.SLH.masks() || C.isNaked())
    return;
  if (slh::isColdThroughout(C.MF.getFunction()))
    return C.remark("Cold",
                    "it seldom runs, and fences are smaller than masks");
  if (std::optional<Obstacle> Found = findObstacle(C))
    return explainFallback(C, Found->At, Found->Cause);
  C.State.SLHState = C.X.Reg.R10;
  keepFrameForComputedGoto(C);
  bool NamesAll = C.MF.exposesReturnsTwice() &&
                  namesEachThatReturnsTwice(C.MF.getFunction());
  for (MachineBasicBlock &Block : C.MF) {
    inspectCalls(C, Block, NamesAll);
    keepLive(C, Block);
    keepRoomAtBranches(C.X, Block);
  }
}

} // namespace fenceline
