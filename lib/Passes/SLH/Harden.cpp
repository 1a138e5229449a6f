// SLH's work on the final code: fences the gaps, checks the returns, and masks.
//
// Clang's SLH runs before register allocation. Ours pins the state to %r10, so
// it is never spilled: no store can overwrite it, and no faulting reload can
// clear it. Reloads, stack probes and late branches are in sight, shrink
// wrapping still works, and the allocator sees no extra values. The price is
// one register fewer in every block, and no value in %r11 across a branch.
//
// A wrong path reveals nothing, because three facts hold on it:
// 1. The state is poisoned, and stays so. Each conditional edge updates it from
//    the branch's own flags. Return sites and indirect targets compare their
//    own address, or their slot's, with the one that was used, and poison it
//    from immediates. They trust no other register, unless it equals %rsp. Any
//    other way in is fenced, and the state is cleared only past a fence.
// 2. No secret reaches a sink. Every flow from a source to a sink crosses the
//    cut. The state was poisoned before the source ran, so a mask anywhere on
//    the flow destroys the value. A guard moves all ones into a state that is
//    all ones already, whatever the secret flags are, and the branch tests
//    that. No register holds a secret, not even a dead one, where control may
//    pass to other code.
// 3. Memory holds no new secret, and nothing misplaced. Stored values are
//    sinks. Variable addresses of stores are masked, so return addresses and
//    constants stay intact.
//
// So at `loads`, a load from a constant address needs no mask. Nor does one
// whose index cannot leave a constant table, if the bound comes from arithmetic
// and not from a branch. The value read through a masked address is not trusted
// as an address, since a masked store may be forwarded to it. Frame pointers
// are masked after each check of a return or a jump, since they may then be
// another function's.
//
// `strong` drops the assumption that registers start free of secrets, and masks
// at each sink instead. It needs no cut, and guards every branch.

#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/Common/InlineAssembly.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"
#include "llvm/CodeGen/MachineFrameInfo.h"

using namespace llvm;

namespace fenceline {

void slh::maskFramePointers(const Context &C, const Builder &B) {
  // A base pointer reaches up into the frame. Once masked, it would reach past
  // the first page, the only one that is sure to be unmapped.
  constexpr uint64_t PageSize = 4096;
  if (frameRegisters(C.X, C.MF).contains(C.X.setOf(C.X.Reg.RBX)) &&
      C.MF.getFrameInfo().getStackSize() >= PageSize)
    B.fence();
  for (unsigned R : frameRegisters(C.X, C.MF) - C.X.setOf(C.X.Reg.RSP))
    B.bitwiseOr(C.X.generalRegister(R), C.State.SLHState);
}

/// Drops the operands that kept the state register reserved. An `asm` statement
/// that names the register does read it.
static void releaseReservation(const Context &C) {
  MCRegister State = C.State.SLHState;
  for (MachineBasicBlock &Block : C.MF) {
    for (MachineInstr &MI : Block)
      for (unsigned I = MI.getNumOperands(); I-- != 0;)
        if (const MachineOperand &Operand = MI.getOperand(I);
            Operand.isReg() && Operand.isImplicit() && Operand.isUse() &&
            Operand.getReg() == State && !MI.isInlineAsm())
          MI.removeOperand(I);
    if (!Block.isLiveIn(State))
      Block.addLiveIn(State);
  }
}

/// An epilogue that rebuilds the stack pointer from a masked frame pointer puts
/// it where masked stores land, and `ret` would read one of those.
static void poisonRebuiltStack(const Context &C) {
  if (!C.MF.getFrameInfo().hasVarSizedObjects() &&
      !C.MF.getSubtarget().getRegisterInfo()->hasStackRealignment(C.MF))
    return;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &Exit : Block.terminators())
      if (slh::handsOverInRegister(C.X, Exit)) {
        const slh::Convention &Way = slh::conventionOf(C);
        Way.Pass(C, Builder::before(C.X, Exit));
        Way.Read(C, Builder::before(C.X, Exit));
      }
}

void hardenLoads(const Context &C) {
  if (!C.P.SLH.isOn())
    return;
  separateConditionalJumps(C);
  if (C.State.SLHState)
    releaseReservation(C);
  StatementModels Statements = takeStatementModels(C);
  slh::fenceUntracedPaths(C, Statements);
  slh::checkReturns(C);
  slh::handOverState(C);
  if (C.State.SLHState) {
    slh::fenceUnreadStores(C);
    slh::applyMasks(C, std::move(Statements));
    poisonRebuiltStack(C);
    slh::receiveState(C);
  }
}

} // namespace fenceline
