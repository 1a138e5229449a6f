// The state crosses calls and returns in the stack pointer's high bits, which
// plain code leaves alone. It is merged after the epilogue, so that restoring
// the stack pointer from the frame pointer cannot erase it.
//
// Each environment has one row of the table below. Every row but the second
// checks a return against the address that `ret` has popped. That one is for
// Valgrind, which takes the popped word for undefined.
//
// A program's stack is in the lower half, and a wrong path sets the sign. A
// kernel's is in the upper half, or in the lower one while it boots. There a
// wrong path replaces it with a number so large that four times it overflows:
//
//                a program                  a kernel
//     pass       shlq $47, %r10             shrq    $2, %r10
//                orq  %r10, %rsp            cmovneq %r10, %rsp
//     read       movq %rsp, %r10            imulq   $4, %rsp, %r10
//                sarq $63, %r10             sbbq    %r10, %r10
//
// Clearing the high bits would move a kernel's stack into memory that the user
// controls. The number is not canonical, and is so far from every canonical
// address that no push or pop leads back to one.

#include "Passes/SLH/SLH.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

/// Sets the bits above user space, and keeps the address canonical.
static constexpr unsigned StateShift = 47;
static constexpr unsigned KernelStateShift = 2;

void slh::spreadSignBit(const Context &C, const Builder &B) {
  B.emit(C.X.Op.SAR64ri, C.State.SLHState).addReg(C.State.SLHState).addImm(63);
}

void slh::testKernelStack(const Context &C, const Builder &B,
                          MCRegister Scratch) {
  B.emit(C.X.Op.IMUL64rri32, Scratch)
      .addReg(C.X.Reg.RSP)
      .addImm(1 << KernelStateShift);
}

static void passInProgram(const Context &C, const Builder &B) {
  MCRegister State = C.State.SLHState;
  B.emit(C.X.Op.SHL64ri, State).addReg(State).addImm(StateShift);
  B.bitwiseOr(C.X.Reg.RSP, State);
}

static void readInProgram(const Context &C, const Builder &B) {
  B.copy(C.State.SLHState, C.X.Reg.RSP);
  slh::spreadSignBit(C, B);
}

static void passInKernel(const Context &C, const Builder &B) {
  MCRegister State = C.State.SLHState;
  B.emit(C.X.Op.SHR64ri, State).addReg(State).addImm(KernelStateShift);
  B.moveIf(Condition::NotEqual, C.X.Reg.RSP, State);
}

static void readInKernel(const Context &C, const Builder &B) {
  MCRegister State = C.State.SLHState;
  slh::testKernelStack(C, B, State);
  B.emit(C.X.Op.SBB64rr, State).addReg(State).addReg(State);
}

const slh::Convention &slh::conventionOf(const Context &C) {
  // clang-format off
  static constexpr Convention
    //           Pass           Read           CheckReturn         HandOver         Kernel
    Program   = {passInProgram, readInProgram, checkPoppedAddress, handOverStack,   false},
    NoRedZone = {passInProgram, readInProgram, checkHandedAddress, handOverAddress, false},
    Kernel    = {passInKernel,  readInKernel,  checkPoppedAddress, nullptr,         true},
    Linux     = {passInKernel,  readInKernel,  checkReturnInLinux, nullptr,         true};
  // clang-format on
  bool HasRedZone = !C.MF.getFunction().hasFnAttribute(Attribute::NoRedZone);
  if (C.P.Kernel.IsLinux && !HasRedZone)
    return Linux;
  if (C.P.Kernel.isKernel() ||
      C.MF.getTarget().getCodeModel() == CodeModel::Kernel)
    return Kernel;
  return HasRedZone ? Program : NoRedZone;
}

} // namespace fenceline
