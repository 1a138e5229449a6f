// The state crosses calls and returns in the stack pointer's high bits, which
// plain code leaves alone. It is merged after the epilogue, so that restoring
// the stack pointer from the frame pointer cannot erase it.

#include "Passes/SLH/SLH.h"

using namespace llvm;

namespace fenceline {

/// Sets the bits above user space, and keeps the address canonical.
static constexpr unsigned StateShift = 47;

static void spreadSignBit(const Context &C, const Builder &B) {
  B.emit(C.X.Op.SAR64ri, C.State.SLHState).addReg(C.State.SLHState).addImm(63);
}

void slh::passState(const Context &C, MachineInstr &Before) {
  MCRegister State = C.State.SLHState;
  Builder B = Builder::before(C.X, Before);
  B.emit(C.X.Op.SHL64ri, State).addReg(State).addImm(StateShift);
  B.bitwiseOr(C.X.Reg.RSP, State);
}

void slh::readState(const Context &C, const Builder &B) {
  B.copy(C.State.SLHState, C.X.Reg.RSP);
  spreadSignBit(C, B);
}

void slh::mergeState(const Context &C, const Builder &B) {
  B.bitwiseOr(C.State.SLHState, C.X.Reg.RSP);
  spreadSignBit(C, B);
}

} // namespace fenceline
