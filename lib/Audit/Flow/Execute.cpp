// What each instruction does to the abstract processor.

#include "Audit/Flow/Machine.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

/// An absolute address of a table is at least this.
static constexpr uint64_t LowestTable = 0x10000;

struct Machine::Step {
  const Instruction &I;
  uint32_t At;
  const Image &File;
  World In;
};

/// The table that an indexed address points into.
static Value tableAround(const Value &Base, const Value &Index,
                         const Instruction &I) {
  for (const Value *V : {&Base, &Index})
    if (V->number() &&
        (V->From == Anchor::Image || *V->number() >= LowestTable))
      return Value::at(Anchor::InTable, *V->number() + I.Displacement);
  if (I.Displacement >= int64_t(LowestTable))
    return Value::at(Anchor::InTable, I.Displacement);
  return {};
}

Value Machine::addressOf(const Instruction &I, World In) const {
  if (I.Base == RIP)
    return Value::at(Anchor::Image, I.Displacement);
  Value Sum = Value::constant(I.Displacement);
  if (isGeneral(I.Base))
    Sum = compute(Op::Add, General[I.Base], Sum, 8);
  if (isVector(I.Index))
    return {};
  if (isGeneral(I.Index) && In == World::Sketch)
    return tableAround(isGeneral(I.Base) ? General[I.Base] : Value(),
                       I.Scale == 1 ? General[I.Index] : Value(), I);
  if (isGeneral(I.Index))
    Sum = compute(Op::Add, Sum,
                  compute(Op::ShiftLeft, General[I.Index],
                          Value::constant(countr_zero(I.Scale)), 8),
                  8);
  return I.HasShortAddress ? Sum.zeroExtended(4) : Sum;
}

bool Machine::hasPinnedAddress(const Instruction &I) const {
  if (I.UsesCounter)
    return true;
  if (straysFromStack(I))
    return false;
  // A count moves the address along.
  bool IsPinned = I.Operation != Op::Opaque &&
                  !(I.Operation == Op::String && I.IsVariableTime &&
                    !(General[RDI].isAllOnes() &&
                      (!(I.Reads & setOf(RSI)) || General[RSI].isAllOnes())) &&
                    !General[RCX].isPinned());
  forEachReg(I.addressRegs() & ~UpperRegs, [&](Reg R) {
    IsPinned &= isGeneral(R) ? General[R].isPinned()
                             : VectorOnes[R - FirstVector] >= I.SourceWidth;
  });
  return IsPinned;
}

/// The bits that may be set in a value bound it from above.
bool Machine::staysInConstants(const Instruction &I, const Image &File) const {
  if (I.Stores || I.Seg != Segment::None || I.HasShortAddress ||
      isVector(I.Index) || I.Operation == Op::Opaque ||
      I.Operation == Op::String)
    return false;
  uint64_t First = I.Displacement, Span = 0;
  bool HasTable = File.mayHaveAddressAsDisplacement(I);
  for (auto [R, Scale] : {std::pair(I.Base, uint8_t(1)), {I.Index, I.Scale}}) {
    if (!isGeneral(R))
      continue;
    const Value &V = General[R];
    bool IsTable = V.From == Anchor::Image && V.number() && Scale == 1;
    if (V.IsUnsure || (!IsTable && !isUInt<32>(~V.Zeros)))
      return false;
    (IsTable ? First : Span) += IsTable ? V.Offset : ~V.Zeros * Scale;
    HasTable |= IsTable;
  }
  return HasTable && File.isReadOnly(First, Span + I.AccessSize);
}

Value Machine::load(const Value &Address, const Step &S) const {
  const Instruction &I = S.I;
  unsigned Size = I.Operation == Op::SignExtend ? I.SourceWidth : I.Width;
  Value Unknown =
      S.In == World::SecretEverything ? Value::secret(S.At) : Value();
  // What is known of one word says nothing of those after it.
  if (I.Seg != Segment::None || I.AccessSize > 8)
    return Unknown;
  // A load through a poisoned stack pointer gives the return address or zero,
  // and neither is a secret.
  if (Address.From == Anchor::Nowhere && HasJustReturned && I.Base == RSP &&
      I.Index == NoReg && I.Displacement == -8 && Size == 8)
    return {};
  if (Address.From == Anchor::InTable && Size >= 4) {
    Value Entry = Value::at(Anchor::TableEntry, Address.Offset);
    Entry.Size = Size;
    return Entry;
  }
  if (const Slot *Known = findSlot(Address); Known && !Address.MayBeMasked) {
    // A load through a poisoned %rsp faults, and some CPUs then give zero. So a
    // state that was spilled may come back clean.
    const Value &Stack = General[RSP];
    bool MayFault =
        S.In >= World::SecretMemory &&
        !((HasHighStack ? Stack.Ones : Stack.Zeros) & Value::SignBit);
    return MayFault && Known->Contents.isAllOnes() ? Unknown : Known->Contents;
  }
  if (Address.From != Anchor::Image && I.addressRegs())
    return Unknown;
  std::optional<uint64_t> Place = Address.number();
  // The top of a poisoned stack pointer.
  if (Place && Size == 2 && S.File.isReadOnly(*Place - 6, 8))
    if (uint64_t Word = S.File.read(*Place - 6, 8).value_or(0);
        Value::nowhere(Word))
      return Value::constant(Word >> 48);
  if (!Place || Size != 8)
    return Unknown;
  // The dynamic linker's words are as good as constants.
  if (S.File.isInGOT(*Place))
    return Value::at(Anchor::Image, S.File.read(*Place, 8).value_or(0));
  std::optional<uint64_t> Word =
      S.File.isReadOnly(*Place, 8) ? S.File.read(*Place, 8) : std::nullopt;
  // Any other constant may be a key.
  return Word == ~0ULL ? Value::constant(~0ULL)
                       : Value::nowhere(Word.value_or(0)).value_or(Unknown);
}

/// Whether \p I reads the return address that was just popped, through a copy
/// of %rsp in %r11. That is not kept in a slot, which a join would lose in a
/// function that computes %rsp.
bool Machine::readsPoppedWordByCopy(const Instruction &I) const {
  return HasJustReturned && I.Base == R11 && I.Index == NoReg &&
         I.Displacement == -8 && I.AccessSize == 8 && I.Seg == Segment::None &&
         !I.HasShortAddress && !(setOf(R11, RSP) & ~RegSet(Copies));
}

Value Machine::operand(Reg R, const Instruction &I, uint32_t At,
                       const Image &File, World In) const {
  if (isGeneral(R))
    return General[R];
  if (R == Imm)
    return Value::constant(I.Immediate);
  if (R != Mem)
    return OtherSecrets & setOf(R) ? Value::secret(At) : Value();
  if (readsPoppedWordByCopy(I))
    return Popped;
  if (In >= World::SecretMemory && !hasPinnedAddress(I))
    return In == World::SecretMemory && staysInConstants(I, File)
               ? Value()
               : Value::secret(At);
  return load(addressOf(I, In), {I, At, File, In});
}

bool Machine::loadsSecret(const Instruction &I, const Image &File,
                          World In) const {
  return I.Loads && In >= World::SecretMemory &&
         operand(Mem, I, 0, File, In).Secret;
}

void Machine::store(const Value &Address, unsigned Size, const Value &V) {
  if (!Address.isOnStack()) {
    if (!Address.isPinned())
      for (Slot &S : Slots)
        S.Contents.IsUnsure = true;
    return;
  }
  if (Address.From == Anchor::LooseStack)
    LowestStored = std::min<int64_t>(LowestStored, Address.Offset);
  erase_if(Slots, [&](const Slot &S) {
    return S.From == Address.From && S.Offset + 7 - Address.Offset < Size + 7;
  });
  if (Size == 8 && (V.isConstant() || V.From != Anchor::None) && !V.Secret &&
      !Address.MayBeMasked && Slots.size() < MostSlots)
    Slots.push_back({Address.From, int64_t(Address.Offset), V});
}

void Machine::write(Reg R, Value V, const Step &S) {
  if (V.Secret)
    V.Source = S.At;
  if (R == Mem)
    return store(S.I.Seg == Segment::None ? addressOf(S.I, S.In)
                                          : Value::constant(0),
                 S.I.Width, V);
  if (!isGeneral(R))
    return;
  if (R == Tested)
    Tested = NoReg;
  General[R] = S.I.Width < 4 ? General[R].withLowPart(V, S.I.Width)
                             : V.zeroExtended(std::min<unsigned>(S.I.Width, 8));
}

void Machine::moveStack(int64_t Amount) {
  General[RSP] = compute(Op::Add, General[RSP], Value::constant(Amount), 8);
}

void Machine::push(Reg R, const Step &S) {
  Value V = operand(R, S.I, S.At, S.File, S.In);
  moveStack(-8);
  // Saved registers are not worth a slot; the caller's belief in them is the
  // ABI's.
  store(General[RSP], 8, setOf(R) & CalleeSaved ? Value() : V);
}

void Machine::pop(Reg R, const Step &S) {
  Value V = S.In >= World::SecretMemory &&
                    (!General[RSP].isPinned() ||
                     !isOwnStack(General[RSP], 8, /*IsLoad=*/true, S.I))
                ? Value::secret(S.At)
                : load(General[RSP], S);
  moveStack(8);
  forget(S.I.Writes & FlagRegs);
  if (V.Secret)
    makeSecret(S.I.Writes & FlagRegs, S.At);
  write(R, V, S);
}

void Machine::setFlags(const Value &A, const Value &B, const Value &Result,
                       std::optional<bool> AreEqual, const Step &S) {
  const Instruction &I = S.I;
  RegSet Written = I.Writes & FlagRegs;
  if (!Written)
    return;
  bool IsBitwise =
      I.Operation == Op::And || I.Operation == Op::Or || I.Operation == Op::Xor;
  Value Low = Result.zeroExtended(I.Width);
  bool IsSecret = IsBitwise ? Low.Secret
                            : A.zeroExtended(I.Width).Secret ||
                                  B.zeroExtended(I.Width).Secret;
  forget(Written);
  if (IsSecret)
    makeSecret(Written, S.At);
  // A count in a register may be zero, and such a shift writes no flags.
  bool ShiftsRight =
      I.Operation == Op::ShiftRight || I.Operation == Op::ShiftRightSigned;
  if (!IsBitwise && I.Operation != Op::Subtract &&
      !(ShiftsRight && I.B == Imm && I.Immediate % 32))
    return;
  std::optional<bool> IsZero = areEqual(Low, Value::constant(0));
  if (!IsZero)
    IsZero = AreEqual;
  if (IsZero)
    Flags = outcomesWhere(*IsZero ? IfEqual : IfNotEqual);
  if (I.Operation == Op::And && (I.A == RSP || I.A == R10) && I.B == I.A &&
      I.Width == 8 && !Low.IsUnsure &&
      ((Low.Ones | Low.Zeros) & Value::SignBit))
    Flags &= outcomesWhere(Low.Ones & Value::SignBit ? IfSign : IfNoSign);
  if (I.Operation == Op::Subtract && I.A == RSP && I.Width == 8 &&
      B.From == Anchor::Nowhere)
    if (std::optional<bool> IsLess = isLess(A, B))
      Flags &= outcomesWhere(*IsLess ? IfLess : IfNotLess);
  Reg Subject = I.Operation == Op::And && I.A == I.B ? I.A : I.Result;
  if (isGeneral(Subject)) {
    Tested = Subject;
    TestedWidth = I.Width;
  }
}

void Machine::executeArithmetic(const Step &S) {
  const Instruction &I = S.I;
  Value A = operand(I.A, I, S.At, S.File, S.In);
  Value B = operand(I.B, I, S.At, S.File, S.In);
  Value Result = compute(I.Operation, A, B, I.Width);
  std::optional<bool> AreEqual;
  if (I.Operation == Op::Subtract || I.Operation == Op::Xor) {
    AreEqual = areEqual(A.zeroExtended(I.Width), B.zeroExtended(I.Width));
    if (!AreEqual && I.Width == 8)
      AreEqual = compareWithLabel(I.A, I.B);
    if (AreEqual == true)
      Result = Value::constant(0);
  }
  if (S.In == World::Sketch && I.Width == 8 && I.B != Imm) {
    bool IsMask = I.Operation == Op::Or || I.Operation == Op::ShiftRight;
    if (IsMask && (A.From != Anchor::None || A.number() >= LowestTable) &&
        !A.isAllOnes())
      Result = A;
    else if (I.Operation == Op::Or && B.From != Anchor::None)
      Result = B;
    else if (I.Operation == Op::Add && !Result.isKnown())
      Result = tableAround(A, B, Instruction());
  }
  write(I.Result, Result, S);
  setFlags(A, B, Result, AreEqual, S);
}

/// A kernel tells a poisoned stack pointer by whether its product overflows.
void Machine::executeMultiply(const Step &S) {
  Value Stack = General[RSP];
  executeOther(S);
  if (!HasHighStack || S.I.A != RSP || S.I.Immediate != 4 ||
      (S.I.Writes & FlagRegs) != FlagRegs)
    return;
  if (isPoisonedKernelStack(Stack))
    Flags = outcomesWhere(IfOverflow) & outcomesWhere(IfCarry);
  else if (Stack.isOnStack() && (Stack.Ones & Value::SignBit))
    Flags = ~outcomesWhere(IfOverflow) & ~outcomesWhere(IfCarry);
  if (Flags != AnyOutcome)
    OtherSecrets &= ~FlagRegs;
}

void Machine::executeSpreadCarry(const Step &S) {
  bool MayBeSet = Flags & outcomesWhere(IfCarry);
  bool MayBeClear = Flags & ~outcomesWhere(IfCarry);
  executeOther(S);
  if (MayBeSet != MayBeClear)
    write(S.I.Result, Value::constant(MayBeSet ? ~0ULL : 0), S);
  else
    General[S.I.Result].IsEitherMask = true;
}

void Machine::executeConditional(const Step &S) {
  const Instruction &I = S.I;
  bool IsMove = I.Operation == Op::MoveIf;
  // A conditional move from %rsp replaces a register only on a wrong path. The
  // register may hold a table's address, which the sketch has to keep.
  if (S.In == World::Sketch && IsMove && I.B == RSP)
    return;
  Value IfTrue =
      IsMove ? operand(I.B, I, S.At, S.File, S.In) : Value::constant(1);
  Value Result = IsMove ? General[I.A] : Value::constant(0);
  // A register that is kept only if it has just come out as zero.
  if (IsMove && I.Condition == IfNotEqual && Tested == I.A &&
      TestedWidth == 8 && S.In == World::Right)
    Result = Value::constant(0);
  Outcomes True = outcomesWhere(I.Condition);
  if (IsMove && I.Width == 2 && !(Flags & True))
    return;
  if (!(Flags & ~True)) {
    Result = IfTrue;
  } else if (Flags & True) {
    bool Differ = areEqual(Result, IfTrue) != true &&
                  !(Result.isAllOnes() && IfTrue.isAllOnes());
    Result.join(IfTrue);
    if (Differ && (OtherSecrets & I.Reads & FlagRegs)) {
      Result = {Result.Ones, Result.Zeros, ~(Result.Ones | Result.Zeros)};
    }
  }
  write(I.Result, Result, S);
}

void Machine::executeVector(const Step &S) {
  const Instruction &I = S.I;
  auto OnesIn = [&](Reg R) -> unsigned {
    if (isVector(R))
      return VectorOnes[R - FirstVector];
    return operand(R, I, S.At, S.File, S.In).isAllOnes() ? 8 : 0;
  };
  unsigned Ones = OnesIn(I.A);
  if (I.Operation == Op::VectorOr)
    Ones = std::max(Ones, OnesIn(I.B));
  else if (I.Operation == Op::Broadcast)
    Ones = Ones && (I.B == NoReg || OnesIn(I.B)) ? I.Width : 0;
  executeOther(S);
  if (!isVector(I.Result))
    return;
  VectorOnes[I.Result - FirstVector] = std::min<unsigned>(Ones, I.Width);
  if (Ones >= I.Width)
    OtherSecrets &= ~(I.Writes & withUppers(setOf(I.Result)));
}

void Machine::executeOther(const Step &S) {
  const Instruction &I = S.I;
  bool IsSecret = secretsAmong(I.Reads, I) || loadsSecret(I, S.File, S.In);
  if (I.Stores)
    store(I.Operation == Op::String || I.Operation == Op::Opaque
              ? Value()
              : addressOf(I, S.In),
          I.AccessSize, {});
  if (I.Operation == Op::String && I.Stores && General[RDI].isOnStack())
    store(General[RDI], LargestAccess, {});
  RegSet Kept = I.Keeps & I.Writes ? secrets() & I.Keeps & I.Writes : 0;
  // A string instruction moves its pointers whatever the data is.
  RegSet Pointers =
      I.Operation == Op::String && I.Stores ? setOf(RSI, RDI, RCX) : 0;
  forget(I.Writes);
  if (RegSet Secrets = Kept | (IsSecret ? I.Writes & ~Pointers : 0))
    makeSecret(Secrets, S.At);
}

void Machine::execute(const Instruction &I, uint32_t At, const Image &File,
                      World In) {
  Step S = {I, At, File, In};
  auto Source = [&] { return operand(I.A, I, At, File, In); };
  if (I.Stack == StackUse::InFrame && General[RSP].From == Anchor::LooseStack)
    anchorStack(Anchor::MovedFrame);
  // A stray store may hit any slot.
  if ((I.Stores || I.Operation == Op::Push) && straysFromStack(I))
    store({}, 0, {});
  if (I.Transfer == Control::Stuff) {
    moveStack(-8);
    store(General[RSP], 8, {});
  }
  if (I.Transfer != Control::Next && I.Transfer != Control::Branch)
    return;
  switch (I.Operation) {
  case Op::Nop:
  case Op::Fence:
    return;
  case Op::Move:
    write(I.Result, Source(), S);
    break;
  case Op::ZeroExtend:
    write(I.Result, Source().zeroExtended(I.SourceWidth), S);
    break;
  case Op::SignExtend:
    write(I.Result, Source().signExtended(I.SourceWidth), S);
    break;
  case Op::Lea:
    write(I.Result, addressOf(I, In), S);
    break;
  case Op::Add:
  case Op::Subtract:
  case Op::And:
  case Op::Or:
  case Op::Xor:
  case Op::ShiftLeft:
  case Op::ShiftRight:
  case Op::ShiftRightSigned:
    executeArithmetic(S);
    break;
  case Op::Multiply:
    executeMultiply(S);
    break;
  case Op::SpreadCarry:
    executeSpreadCarry(S);
    break;
  case Op::SwapBytes:
    write(I.Result, Source().byteSwapped(), S);
    break;
  case Op::MoveIf:
  case Op::SetIf:
    executeConditional(S);
    break;
  case Op::Push:
    push(I.A, S);
    if (I.movesPair())
      push(I.B, S);
    break;
  case Op::Leave:
    General[RSP] = General[RBP];
    pop(RBP, S);
    break;
  case Op::Pop:
    pop(I.Result, S);
    if (I.movesPair())
      pop(I.A, S);
    break;
  case Op::ToVector:
  case Op::Broadcast:
  case Op::VectorMove:
  case Op::VectorOr:
    executeVector(S);
    break;
  default:
    executeOther(S);
  }
  forgetRelations(I.Writes);
  bool IsBelowSlot = I.Operation == Op::Move && I.Base == RSP &&
                     I.Index == NoReg && I.Displacement + I.AccessSize <= -8;
  HasJustReturned &=
      (!I.Stores || IsBelowSlot || I.UsesCounter) && !(I.Writes & setOf(RSP));
  if (I.Operation == Op::Move && I.Width == 8 && isGeneral(I.Result) &&
      isGeneral(I.A))
    Copies = (Copies & setOf(I.A) ? Copies : 0) | setOf(I.Result, I.A);
  if (I.Operation == Op::Lea && I.Base == RIP && I.Width == 8)
    relateToLabel(I.Result);
  if (I.Writes & setOf(RSP))
    followStack(I, In);
}

} // namespace fenceline::audit
