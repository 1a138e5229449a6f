// A masked address is -1 plus its displacement. Masking an index alone would
// give table[-1], which is mapped, so an address with an index, a symbol or a
// large displacement is first summed into a scratch register.

#include "Analysis/MaskPlanner.h"

using namespace llvm;

namespace fenceline {

/// Linux maps nothing below 64 KiB unless it is told to.
static bool isSmall(const MachineOperand &Displacement) {
  return Displacement.isImm() && isInt<16>(Displacement.getImm());
}

bool MaskPlanner::isSafe(const Address &A) const {
  if (X.isVector(A.Index))
    return false;
  RegisterSet Registers = X.setOf(A.Base) | X.setOf(A.Index);
  return (Constant | Rules.Frame).contains(Registers) ||
         (Masked.contains(Registers) && isSmall(A.Displacement) && !A.Segment);
}

bool MaskPlanner::isCounter(MCRegister R) const {
  return Counters.contains(X.setOf(R));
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
  // Next to the thread's own data, which is fine for a store but not a load.
  if (A.Segment)
    return !X.traits(Steps[I].MI->getOpcode()).Loads &&
           maskInPlace(I, Registers);

  bool FitsInPlace = isSmall(A.Displacement) && !(Registers & Rules.Frame);
  // Masking a counter in place would make each turn of a loop wait for the
  // branch of the turn before.
  bool PrefersCopy = (A.Index && !(Registers & Masked)) || isCounter(A.Base) ||
                     isCounter(A.Index);
  if (!(Registers & Steps[I + 1].LiveBefore) && !A.Index)
    PrefersCopy = false;
  if ((PrefersCopy || !FitsInPlace) && maskIntoCopy(I, A))
    return true;
  return FitsInPlace && maskInPlace(I, Registers);
}

bool MaskPlanner::maskIntoCopy(unsigned I, const Address &A) {
  std::optional<unsigned> Position =
      findMaskPosition(I, X.setOf(A.Base) | X.setOf(A.Index));
  if (!Position || usesHighByte(X, *Steps[I].MI))
    return false;
  MCRegister Copy = findScratch(*Position, I);
  if (!Copy)
    return false;

  erase_if(Copies, [Copy](const MaskedAddress &C) { return C.Copy == Copy; });
  Address Sum = A;
  Address Rest = {Copy};
  if (isSmall(A.Displacement)) {
    std::swap(Sum.Displacement, Rest.Displacement);
    Copies.push_back({A, Copy});
  }
  add(Action::ComputeAddress, *Position, Copy, Sum);
  addMask(*Position, Copy);
  add(Action::Redirect, I, {}, Rest);
  ScratchBusyUntil[Copy] = I;
  return true;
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
  if (!Lanes || !Base || A.Segment || !findMaskPosition(I, {}) ||
      *findMaskPosition(I, {}) != I || !canMaskLanes(X, *Steps[I].MI, A.Index))
    return false;
  erase_if(Copies, [Base](const MaskedAddress &C) { return C.Copy == Base; });
  add(Action::ComputeAddress, I, Base, Start);
  addMask(I, Base);
  ScratchBusyUntil[Base] = I;
  MCRegister Index = X.resize(Lanes, X.kindOf(A.Index));
  Plan.push_back({Action::MaskVector, Steps[I].MI, Index, {}, A.Index, Lanes});
  add(Action::Redirect, I, {},
      {Base, MachineOperand::CreateImm(0), Index, A.Scale});
  return true;
}

void MaskPlanner::addMask(unsigned Position, MCRegister R) {
  if (!flagsLiveAt(Position))
    return add(Action::Mask, Position, R);
  add(Action::Shift, Position, R);
  // The top bit survives one shift, and here it may be a secret.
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
    if (Position == RegionStart || I - Position == Horizon * 8)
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
  // Best is one that can serve later accesses too, and serves none now.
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
