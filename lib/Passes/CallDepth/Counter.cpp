// The count is a run of ones from the top of a 32-bit word. An arithmetic shift
// right lengthens it and saturates; a shift left shortens it and tests it. Zero
// stays zero, so a new thread stuffs at its first counted return.

#include "Passes/CallDepth/Counter.h"
#include "Analysis/Liveness.h"
#include "Runtime/kernel/layout.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

static constexpr unsigned CounterBits = 32;

/// Entries that the count never promises: for a shallow call, the uncounted
/// frame that makes it, a thunk on top, and one to spare while the branch that
/// decides on stuffing is unresolved.
static constexpr unsigned ReservedEntries = CallHeights::ShallowHeight + 3;

std::optional<CounterLocation> fixedCounter(const Policy &P) {
  if (P.Kernel.MakesEntries && !P.CallDepth.Counter)
    return CounterLocation{"gs", "", GS_DEPTH_COUNTER};
  return P.CallDepth.Counter;
}

static Counter::Home chooseHome(const Context &C) {
  if (fixedCounter(C.P))
    return Counter::Home::User;
  bool MayBeShared =
      C.MF.getTarget().isPositionIndependent() &&
      C.MF.getFunction().getParent()->getPIELevel() == PIELevel::Default;
  return MayBeShared ? Counter::Home::Shared : Counter::Home::Executable;
}

Counter::Counter(const Context &C) : C(C), Where(chooseHome(C)) {}

unsigned Counter::step() const {
  assert(C.P.CallDepth.entries() > ReservedEntries &&
         "no entry is left to count");
  return divideCeil(CounterBits, C.P.CallDepth.entries() - ReservedEntries);
}

bool Counter::isReachableWith(RegisterSet Free) const {
  return Where != Home::Shared || pickScratch(C.X, Free).isValid();
}

static Address userAddress(const Context &C, const CounterLocation &Location) {
  Address A = {MCRegister(), MachineOperand::CreateImm(Location.Offset)};
  if (!Location.Symbol.empty())
    A = {C.X.Reg.RIP, C.symbol(Location.Symbol)};
  if (!Location.Segment.empty())
    A.Segment = Location.Segment == "fs" ? C.X.Reg.FS : C.X.Reg.GS;
  return A;
}

Address Counter::locate(const Builder &B, RegisterSet Free) const {
  assert(isReachableWith(Free) &&
         "no register is free for the counter's offset");
  if (Where == Home::User)
    return userAddress(C, *fixedCounter(C.P));
  const Target &X = C.X;
  MachineOperand Word = C.symbol("__fenceline_depth");
  Address A;
  A.Segment = X.Reg.FS;
  if (Where == Home::Executable) {
    Word.setTargetFlags(operandFlag(C.MF, "x86-tpoff"));
    A.Displacement = Word;
    return A;
  }
  Word.setTargetFlags(operandFlag(C.MF, "x86-gottpoff"));
  A.Base = pickScratch(X, Free);
  B.load(A.Base, {X.Reg.RIP, Word});
  addAddress(B.emit(X.Op.ADD64rm, A.Base).addReg(A.Base),
             {X.Reg.RIP, C.symbol("__fenceline_depth_distance")});
  return A;
}

MachineInstr &Counter::change(const Builder &B, RegisterSet Free,
                              unsigned Opcode, unsigned Operand) const {
  Address A = locate(B, Free);
  return *addAddress(B.emit(Opcode), A).addImm(Operand);
}

MachineInstr &Counter::credit(const Builder &B, RegisterSet Free) const {
  return change(B, Free, C.X.Op.SAR32mi, step());
}

MachineInstr &Counter::debit(const Builder &B, RegisterSet Free) const {
  return change(B, Free, C.X.Op.SHL32mi, step());
}

MachineInstr &Counter::clear(const Builder &B, RegisterSet Free) const {
  return change(B, Free, C.X.Op.MOV32mi, 0);
}

} // namespace fenceline
