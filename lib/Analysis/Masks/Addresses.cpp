// A masked address is -1 plus its displacement. Masking an index alone would
// give table[-1], which is mapped, so an address with an index, a symbol or a
// large displacement is first summed into a scratch register.

#include "Analysis/Masks/Planner.h"

using namespace llvm;

namespace fenceline {

/// Whether the access ends in the first page or lies in the kernel's half. Many
/// systems set vm.mmap_min_addr to 4096, and let a process map the second page.
static bool isSmall(const MachineOperand &Displacement) {
  constexpr int64_t PageSize = 4096, WidestAccess = 64;
  return Displacement.isImm() && isInt<16>(Displacement.getImm()) &&
         Displacement.getImm() <= PageSize - WidestAccess;
}

bool MaskPlanner::isSafe(const Address &A) const {
  if (X.isVector(A.Index))
    return false;
  RegisterSet Registers = X.setOf(A.Base) | X.setOf(A.Index);
  return (Constant | Rules.Frame).contains(Registers) ||
         (Masked.contains(Registers) && isSmall(A.Displacement) && !A.Segment);
}

bool MaskPlanner::fitsInPlace(const Address &A) const {
  return isSmall(A.Displacement) && !A.Segment &&
         !((X.setOf(A.Base) | X.setOf(A.Index)) & Rules.Frame);
}

bool MaskPlanner::useMaskedCopy(unsigned I, const Address &A) {
  if (!isSmall(A.Displacement) || A.Segment || usesHighByte(X, *Steps[I].MI))
    return false;
  for (const MaskedAddress &C : Copies)
    if (C.Original.sumsSameRegisters(A)) {
      add(Action::Redirect, I, {}, {C.Copy, A.Displacement});
      ScratchBusyUntil[C.Copy] = I;
      return true;
    }
  return false;
}

bool MaskPlanner::maskAddress(unsigned I, const Address &A) {
  if (X.isVector(A.Index))
    return maskGather(I, A);
  for (MCRegister R : {A.Base, A.Index})
    if (R && X.kindOf(R) != RegisterKind::Quadword)
      return false;

  RegisterSet Registers = X.setOf(A.Base) | X.setOf(A.Index);
  // With a segment, a masked address lands next to the thread's own data. A
  // store there is harmless, but a load could read a secret.
  if (A.Segment)
    return !X.traits(Steps[I].MI->getOpcode()).Loads &&
           maskInPlace(I, Registers);

  // Masking a pointer in place makes all its later loads wait for the state.
  // That does no harm if it dies here, or needs a mask as a loaded value. It
  // also measures faster than a copy, unless the pointer walks through an
  // array.
  bool FitsInPlace = fitsInPlace(A);
  bool IsHarmless =
      (!(Registers & Advanced & Steps[I + 1].LiveBefore) && !A.Index) ||
      Loaded.contains(Registers - Masked);
  if (FitsInPlace && IsHarmless && maskInPlace(I, Registers))
    return true;
  return maskIntoCopy(I, A, lastUseOf(I, A)) ||
         (FitsInPlace && !A.Index && maskInPlace(I, Registers)) ||
         maskIntoCopy(I, A, I) || maskIntoOwnRegister(I, A) ||
         (FitsInPlace && maskInPlace(I, Registers));
}

bool MaskPlanner::maskStatementAddress(unsigned I, const Address &A,
                                       bool CanRedirect) {
  for (MCRegister R : {A.Base, A.Index})
    if (R && X.kindOf(R) != RegisterKind::Quadword)
      return false;
  // A statement may write its outputs before it has used the address, so the
  // copy must be free for the next step too.
  if (!fitsInPlace(A))
    return CanRedirect && !A.Segment && maskIntoCopy(I, A, I + 1);
  return maskInPlace(I, X.setOf(A.Base) | X.setOf(A.Index));
}

/// The last step of the region that could share a masked copy of \p A.
unsigned MaskPlanner::lastUseOf(unsigned I, const Address &A) const {
  RegisterSet Registers = X.setOf(A.Base) | X.setOf(A.Index);
  unsigned Last = I;
  for (unsigned J = I; !endsRegion(J) && J - I != Horizon; ++J) {
    if (std::optional<Address> Other = addressOf(X, *Steps[J].MI);
        Other && Other->sumsSameRegisters(A))
      Last = J;
    if (Steps[J].Effects.Writes & Registers)
      break;
  }
  return Last;
}

void MaskPlanner::redirect(unsigned I, const Address &A, MCRegister Copy,
                           unsigned Position) {
  erase_if(Copies, [Copy](const MaskedAddress &C) { return C.Copy == Copy; });
  Address Sum = A;
  Address Rest = {Copy};
  if (isSmall(A.Displacement))
    std::swap(Sum.Displacement, Rest.Displacement);
  add(Action::ComputeAddress, Position, Copy, Sum);
  addMask(Position, Copy);
  add(Action::Redirect, I, {}, Rest);
  ScratchBusyUntil[Copy] = I;
}

/// Uses a register that stays free up to step \p Until.
bool MaskPlanner::maskIntoCopy(unsigned I, const Address &A, unsigned Until) {
  std::optional<unsigned> Position =
      findMaskPosition(I, X.setOf(A.Base) | X.setOf(A.Index));
  if (!Position || usesHighByte(X, *Steps[I].MI))
    return false;
  MCRegister Copy = findScratch(*Position, Until);
  if (!Copy)
    return false;
  redirect(I, A, Copy, *Position);
  if (isSmall(A.Displacement))
    Copies.push_back({A, Copy});
  return true;
}

/// With no register to spare, the sum can go into one that dies in the access.
bool MaskPlanner::maskIntoOwnRegister(unsigned I, const Address &A) {
  const Step &S = Steps[I];
  RegisterSet Dying = Rules.Volatile - Steps[I + 1].LiveBefore -
                      viewOf(X, *S.MI).Inputs - Rules.Frame;
  for (MCRegister R : {A.Index, A.Base})
    if ((Dying & X.setOf(R)) && findMaskPosition(I, {}) == I) {
      redirect(I, A, R, I);
      return true;
    }
  return false;
}

bool MaskPlanner::maskInPlace(unsigned I, RegisterSet Registers) {
  Registers -= Masked;
  if (!Registers)
    return true;
  std::optional<unsigned> Position = findMaskPosition(I, Registers);
  if (!Position)
    return false;
  for (MCRegister R : X.trackedRegisters())
    if (Registers.contains(X.setOf(R)))
      addMask(*Position, R);
  Masked |= Registers;
  return true;
}

bool MaskPlanner::maskGather(unsigned I, Address A) {
  MCRegister Lanes = findVectorScratch(I);
  // The address of the first element stands for the base and the displacement.
  Address Start = {A.Base, A.Displacement};
  MCRegister Base = findScratch(I, I);
  if (!Lanes || !Base || A.Segment || findMaskPosition(I, {}) != I ||
      !canMaskLanes(X, *Steps[I].MI, A.Index))
    return false;
  erase_if(Copies, [Base](const MaskedAddress &C) { return C.Copy == Base; });
  add(Action::ComputeAddress, I, Base, Start);
  addMask(I, Base);
  ScratchBusyUntil[Base] = I;
  MCRegister Index = X.resize(Lanes, X.kindOf(A.Index));
  add(I, {Action::MaskVector, nullptr, Index, {}, A.Index, Lanes});
  add(Action::Redirect, I, {},
      {Base, MachineOperand::CreateImm(0), Index, A.Scale});
  return true;
}

void MaskPlanner::addMask(unsigned Position, MCRegister R) {
  if (!flagsLiveAt(Position))
    return add(Action::Mask, Position, R);
  add(Action::Shift, Position, R);
  // A shift by the state leaves the register's top bit. At the strong level
  // that bit may be a secret, so a second shift drops it.
  if (Rules.ProtectsRegisters)
    add(Action::Shift, Position, R);
}

/// The latest place up to \p I where \p Inputs have their final values and a
/// mask does not destroy live flags.
std::optional<unsigned>
MaskPlanner::findMaskPosition(unsigned I, RegisterSet Inputs) const {
  if (Rules.HasShiftWithoutFlags)
    return I;
  unsigned Position = I;
  while (flagsLiveAt(Position)) {
    if (Position <= FirstMaskPosition || I - Position == Horizon * 8)
      return std::nullopt;
    if (Steps[--Position].Effects.Writes & Inputs)
      return std::nullopt;
  }
  return Position;
}

MCRegister MaskPlanner::findScratch(unsigned From, unsigned To) const {
  RegisterSet Free = Rules.Volatile - Steps[To].LiveBefore;
  for (unsigned I = From; I != To; ++I)
    Free -= Steps[I].LiveBefore | Steps[I].Effects.Writes;
  for (auto [R, Until] : ScratchBusyUntil)
    if (Until >= From)
      Free -= X.setOf(R);
  // Prefer a register that the access leaves alone, so that later accesses can
  // share the copy, and that holds no other masked address.
  RegisterSet Best = Free - Steps[To].Effects.Writes;
  for (const MaskedAddress &C : Copies)
    Best -= X.setOf(C.Copy);
  // %r11 is worth more as the source of the state's conditional moves.
  Best -= X.setOf(X.Reg.R11);
  MCRegister R = pickScratch(X, Best);
  return R ? R : pickScratch(X, Free);
}

MCRegister MaskPlanner::findVectorScratch(unsigned I) const {
  RegisterSet Taken = Steps[I].LiveBefore;
  for (const MachineOperand &Operand : Steps[I].MI->explicit_operands())
    if (Operand.isReg())
      Taken |= X.setOf(Operand.getReg());
  for (MCRegister R : reverse(X.trackedRegisters()))
    if (X.isVector(R) && (Rules.Volatile - Taken).contains(X.setOf(R)))
      return R;
  return {};
}

} // namespace fenceline
