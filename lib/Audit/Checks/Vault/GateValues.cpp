// Models the few operations that a gate's sequence has. The result of any other
// is unknown.

#include "Audit/Checks/Vault/GateValues.h"

using namespace llvm;

namespace fenceline::audit {

using V = GateValue;

static V plus(V Value, int64_t Bytes) {
  if (Value.Is == V::InFieldsStack)
    return Value;
  if (!is_contained({V::Number, V::InStack, V::InRecord}, Value.Is))
    return {};
  // No sequence has a frame of such a size, and sums stay far from overflow.
  if (Value.Is != V::Number && !(isInt<32>(Bytes) && isInt<32>(Value.Offset)))
    return {};
  return {Value.Is, int64_t(uint64_t(Value.Offset) + Bytes)};
}

GateValues::GateValues() {
  for (auto [R, Value] : enumerate(In))
    Value = {V::Argument, int64_t(R)};
  In[RSP] = {V::InStack};
}

void GateValues::forget(RegSet Registers) {
  forEachReg(Registers & GeneralRegs & ~ExtendedRegs,
             [this](Reg R) { In[R] = {}; });
  if (Registers & FlagRegs)
    Tested = {};
}

bool GateValues::assume(bool IsEqual) {
  if (Tested.Is == V::Unknown)
    return true;
  return IsZero.try_emplace(Tested, IsEqual).first->second == IsEqual;
}

V GateValues::addressIn(const Instruction &I) const {
  if (I.Index != NoReg || I.HasShortAddress)
    return {};
  if (I.Base == RIP || I.Base == NoReg)
    return {V::Number, I.Displacement};
  return I.Base < R16 ? plus(In[I.Base], I.Displacement) : V();
}

V GateValues::fieldAt(V Address, uint16_t Width) const {
  if (Record.Is == V::Unknown || Address.Is != Record.Is)
    return {};
  return {V::Field, Address.Offset - Record.Offset, Width};
}

void GateValues::store(V Address, uint16_t Width, V Value) {
  Address.Width = Width;
  Stored.emplace_back(Address, Value);
}

V GateValues::read(V Address, uint16_t Width) const {
  Address.Width = Width;
  for (auto [Place, Value] : reverse(Stored))
    if (Place.Is == Address.Is && Place.overlaps(Address))
      return Place == Address && Place.Is != V::Unknown && Width == 8 ? Value
                                                                      : V();
  return fieldAt(Address, Width);
}

V GateValues::load(const Image &File, const Instruction &I) {
  V Address = addressIn(I);
  if (I.Seg != Segment::None) {
    if (I.Seg != Segment::FS || Address.Is != V::Number || I.Width != 8 ||
        ThreadSlot.Is != V::Unknown)
      return {};
    ThreadSlot = Address;
    return {V::InRecord};
  }
  // A shared library has the slot's offset in a word of the GOT, whose address
  // tells one slot from another as well.
  if (Address.Is == V::Number && File.isInGOT(Address.Offset))
    return Address;
  return read(Address, I.AccessSize);
}

V GateValues::operand(const Image &File, const Instruction &I, Reg R) {
  if (R == Mem)
    return load(File, I);
  if (R == Imm)
    return {V::Number, I.Width == 8 ? I.Immediate : uint32_t(I.Immediate)};
  if (R >= R16)
    return {};
  bool Fits = I.Width == 8 || In[R].Width == I.Width ||
              (In[R].Is == V::Number && isUInt<32>(In[R].Offset));
  return Fits ? In[R] : V();
}

V GateValues::resultOf(const Image &File, const Instruction &I) {
  if (I.Effect == System::ReadKeyRights)
    return {V::Rights, 0, 4};
  if (I.Width < 4)
    return {};
  if (I.Operation == Op::Pop)
    return read(In[RSP], I.Width);
  if (I.Operation == Op::Lea)
    return I.Width == 8 ? addressIn(I) : V();
  if (I.Effect == System::Complement) {
    Reg Operand = firstReg(I.Writes);
    return Operand < R16 && In[Operand].Is == V::Field && In[Operand].Width == 4
               ? V{V::NotField, In[Operand].Offset, 4}
               : V();
  }
  V A = operand(File, I, I.A);
  // The decoder makes an `and` of two zeros out of `xor` with itself.
  if (I.Operation == Op::Move || I.Operation == Op::Push ||
      (I.Operation == Op::And && I.A == I.B))
    return A;
  V B = operand(File, I, I.B);
  if (I.Operation == Op::Subtract && B.isNumber(0))
    return A;
  if ((I.Operation == Op::Add || I.Operation == Op::Subtract) &&
      B.Is == V::Number && I.Width == 8 && isInt<32>(B.Offset))
    return plus(A, I.Operation == Op::Add ? B.Offset : -B.Offset);
  // A key's bits in PKRU take rights away.
  if (A.Is == V::Rights && I.Operation == Op::And && B.Is == V::NotField)
    return {V::MoreRights, B.Offset, B.Width};
  if (A.Is == V::Rights && I.Operation == Op::Or && B.Is == V::Field)
    return {V::FewerRights, B.Offset, B.Width};
  return {};
}

void GateValues::execute(const Image &File, const Instruction &I) {
  V Value = resultOf(File, I), Stack = In[RSP];
  if (I.Operation == Op::Push)
    store(plus(Stack, -I.Width), I.Width, Value);
  else if (I.Stores && I.Seg == Segment::None)
    store(addressIn(I), I.AccessSize, I.Operation == Op::Move ? Value : V());
  RegSet Written = I.Effect == System::Complement ? I.Writes : setOf(I.Result);
  forget(I.Writes);
  if (I.Operation == Op::Push || I.Operation == Op::Pop)
    In[RSP] = plus(Stack, I.Operation == Op::Push ? -I.Width : I.Width);
  if (I.Effect == System::ReadKeyRights)
    In[RAX] = Value;
  else if (Written == setOf(RSP) && Value.Is == V::Field && Value.Width == 8)
    In[RSP] = {V::InFieldsStack, Value.Offset};
  else if (Written & GeneralRegs & ~ExtendedRegs)
    In[firstReg(Written)] = Value;
  if (I.Result == NoReg &&
      (I.Operation == Op::And || I.Operation == Op::Subtract))
    Tested = Value;
}

RegSet restoredBy(const Image &File, const Body &F) {
  GateValues Values;
  for (const Instruction &I : F.Code) {
    if (I.Transfer == Control::Return)
      break;
    if (I.Transfer != Control::Next)
      return 0;
    Values.execute(File, I);
  }
  RegSet Restored = 0;
  for (auto [R, Value] : enumerate(Values.In))
    Restored |= Value == V{V::Argument, int64_t(R)} ? setOf(Reg(R)) : 0;
  return F.Blocks.size() == 1 ? Restored : 0;
}

} // namespace fenceline::audit
