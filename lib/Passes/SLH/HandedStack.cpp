// A return site reads the popped address through the stack pointer, which has
// just taken the callee's state. The next state then waits for a load. So a
// function that pointers may lead to also leaves a copy of its stack pointer in
// %r11, made before that merge, and an indirect call reads through the copy:
//
//     leaq    8(%rsp), %r11            callq   *%r11
//     shlq    $47, %r10                movq    %rsp, %r10
//     orq     %r10, %rsp               sarq    $63, %r10
//     retq                             cmpq    %r11, %rsp
//                                      je      1f
//                                      setne   %cl      # it left no copy
//                                      cmpb    $1, %cl
//                                      movq    %rsp, %r11
//                                  1:  cmovneq ones, %r10
//                                      ...
//                                      cmpq    -8(%r11), %rcx
//
// Nothing is trusted: unless the copy equals the stack pointer, it is replaced
// or the state is poisoned. A direct call does without, for the 27 bytes.

#include "Passes/Blocks.h"
#include "Passes/SLH/SLH.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace llvm;

namespace fenceline {

/// LLVM has no use for this flag on a call.
static constexpr auto ThroughPointer = MachineInstr::IsExact;

/// `strong` may not load through an unchecked register, and beside SESES's
/// fences nothing would be gained.
static bool usesCopies(const Policy &P) {
  return P.SLH.Level == SLHLevel::Loads && !P.SESES.isOn();
}

/// Clang says of a virtual function that its address is not significant, also
/// where the vtable is another file's. A wrong guess only costs time.
static bool looksCalledIndirectly(const Function &F) {
  return F.hasAddressTaken() ||
         (F.hasGlobalUnnamedAddr() && !F.hasLocalLinkage());
}

bool slh::handOverStack(const Context &C, const Builder &B) {
  if (!usesCopies(C.P) || !looksCalledIndirectly(C.MF.getFunction()))
    return false;
  B.loadAddress(C.X.Reg.R11, {C.X.Reg.RSP, MachineOperand::CreateImm(8)});
  return true;
}

static bool namesFunction(const MachineInstr &MI) {
  return any_of(MI.explicit_uses(), [](const MachineOperand &Use) {
    return Use.isSymbol() ||
           (Use.isGlobal() && Use.getGlobal()->getValueType()->isFunctionTy());
  });
}

/// A call through the GOT, or through a register that keeps what was loaded
/// from there, is a direct one in the source.
void slh::markIfThroughPointer(const Context &C, MachineInstr &Call) {
  if (transferOf(C.X, Call) != Transfer::IndirectCall || namesFunction(Call))
    return;
  const MachineOperand &Target = Call.getOperand(0);
  const MachineInstr *Setter =
      Target.isReg() && Target.getReg().isVirtual()
          ? C.MF.getRegInfo().getUniqueVRegDef(Target.getReg())
          : nullptr;
  if (!Setter || !namesFunction(*Setter))
    Call.setFlag(ThroughPointer);
}

bool slh::expectsHandedStack(const Context &C, const MachineInstr &Call) {
  return Call.getFlag(ThroughPointer) && usesCopies(C.P) &&
         conventionOf(C).HandOver == handOverStack;
}

MachineBasicBlock &slh::checkHandedStack(const Context &C, MachineInstr &Call,
                                         MCRegister Scratch) {
  const Target &X = C.X;
  Call.addRegisterDefined(X.Reg.R11);
  Call.clearRegisterDeads(X.Reg.R11);
  MachineBasicBlock &Block = *Call.getParent();
  MachineBasicBlock &Other = splitBlock(Block, Block.end());
  MachineBasicBlock &Check = splitBlock(Other, Other.end());
  Builder B = Builder::atEnd(X, Block, Call);
  B.emit(X.Op.CMP64rr).addReg(X.Reg.RSP).addReg(X.Reg.R11);
  B.jumpIf(Condition::Equal, Check);
  Block.addSuccessor(&Check, BranchProbability::getZero());

  // This block inverts the zero flag, so that one update of the state serves
  // both edges into Check.
  MCRegister Flag = X.resize(Scratch, RegisterKind::Byte);
  Builder Replace = Builder::atEnd(X, Other, Call);
  Replace.emit(X.Op.SETCCr, Flag).addImm(uint8_t(Condition::NotEqual));
  Replace.emit(X.Op.CMP8ri).addReg(Flag).addImm(1);
  Replace.copy(X.Reg.R11, X.Reg.RSP);
  poisonIf(C, Builder::atEnd(X, Check, Call), Condition::NotEqual);
  return Check;
}

} // namespace fenceline
