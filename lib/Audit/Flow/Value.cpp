// Joins, arithmetic and comparisons of abstract values.

#include "Audit/Flow/Value.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/MathExtras.h"
#include <tuple>

using namespace llvm;

namespace fenceline::audit {

/// The bits of a user-space address. SLH keeps its state above them.
static constexpr uint64_t AddressBits = (uint64_t(1) << 47) - 1;

static uint64_t maskOf(unsigned Width) {
  return maskTrailingOnes<uint64_t>(Width * 8);
}

static KnownBits bitsOf(const Value &V) {
  assert(!(V.Ones & V.Zeros) && "a bit cannot be both set and clear");
  KnownBits Known(64);
  Known.One = V.Ones;
  Known.Zero = V.Zeros;
  return Known;
}

static void setBits(Value &V, const KnownBits &Known) {
  V.Ones = Known.One.getZExtValue();
  V.Zeros = Known.Zero.getZExtValue();
}

/// A value with no anchor.
static Value fromBits(const KnownBits &Known, uint64_t Secret,
                      uint32_t Source) {
  Value V = {0, 0, Secret, 0, Source};
  setBits(V, Known);
  return V;
}

Value Value::at(Anchor From, uint64_t Offset) {
  Value V;
  V.From = From;
  V.Offset = Offset;
  if (V.isOnStack())
    V.Zeros = SignBit;
  return V;
}

static constexpr uint64_t TopByte = uint64_t(0xff) << 56;

/// The number must lie in the middle of its top byte's range, and still be
/// negative when it is the base and a scaled index too. Its low 48 bits, which
/// some CPUs use for a moment, must be in the kernel's half.
std::optional<Value> Value::nowhere(uint64_t Bits) {
  unsigned Top = Bits >> 56;
  if (Top < 0xc0 || Top == 0xff || (Bits >> 48 & 0xff) != 0x80 ||
      (Bits >> 45 & 7) != 7 || (Bits >> 24 & 0xffff))
    return std::nullopt;
  Value V = at(Anchor::Nowhere, 0);
  V.Ones = Bits & TopByte;
  V.Zeros = ~Bits & TopByte;
  return V;
}

std::optional<uint64_t> Value::number() const {
  if (From == Anchor::Image && !MayBeMasked)
    return Offset;
  return isConstant() ? std::optional(Ones) : std::nullopt;
}

/// All that the lattice orders.
static auto factsOf(const Value &V) {
  return std::tie(V.Ones, V.Zeros, V.Secret, V.Offset, V.From, V.Size,
                  V.MayBeMasked, V.IsUnsure, V.IsEitherMask);
}

bool Value::join(const Value &Other) {
  // Most registers are the same on both paths.
  if (factsOf(*this) == factsOf(Other))
    return false;
  Value Old = *this;
  auto IsAddress = [](const Value &V) {
    return V.From == Anchor::Image || V.isOnStack();
  };
  if (From == Other.From && Offset == Other.Offset && Size == Other.Size) {
    MayBeMasked |= Other.MayBeMasked;
  } else if (IsAddress(*this) && Other.isConstant()) {
    MayBeMasked = true;
  } else if (isConstant() && IsAddress(Other)) {
    From = Other.From;
    Offset = Other.Offset;
    MayBeMasked = true;
  } else {
    From = Anchor::None;
    Offset = Size = MayBeMasked = 0;
  }
  setBits(*this, bitsOf(*this).intersectWith(bitsOf(Other)));
  IsEitherMask = Old.isMask() && Other.isMask() && !isConstant();
  if (Other.Secret & ~Secret)
    Source = Other.Source;
  Secret |= Other.Secret;
  IsUnsure |= Other.IsUnsure;
  return factsOf(*this) != factsOf(Old);
}

/// What is certain of a value that may have been overwritten. Narrowing that
/// gives a bound which holds whatever the value is.
static Value asUnknown(const Value &V) {
  return {0, 0, V.Secret ? ~0ULL : 0, 0, V.Source};
}

Value Value::zeroExtended(unsigned Width) const {
  if (Width == 8)
    return *this;
  if (IsUnsure && Width < 4)
    return asUnknown(*this).zeroExtended(Width);
  Value V = fromBits(bitsOf(*this).trunc(Width * 8).zext(64),
                     Secret & maskOf(Width), Source);
  V.IsUnsure = IsUnsure;
  if (From == Anchor::TableEntry && Size == Width) {
    V.From = From;
    V.Offset = Offset;
    V.Size = Size;
  }
  return V;
}

Value Value::signExtended(unsigned Width) const {
  Value V = zeroExtended(Width);
  setBits(V, bitsOf(V).sextInReg(Width * 8));
  V.Secret = SignExtend64(V.Secret, Width * 8);
  return V;
}

Value Value::byteSwapped() const {
  Value V = fromBits(bitsOf(*this).byteSwap(), byteswap(Secret), Source);
  V.IsUnsure = IsUnsure;
  if (From == Anchor::Swapped ||
      (From != Anchor::None && From != Anchor::LooseStack && !Size)) {
    V.From = From == Anchor::Swapped ? Anchor(Size) : Anchor::Swapped;
    V.Size = From == Anchor::Swapped ? 0 : uint8_t(From);
    V.Offset = Offset;
    V.MayBeMasked = MayBeMasked;
  }
  return V;
}

Value Value::withLowPart(const Value &Low, unsigned Width) const {
  uint64_t Mask = maskOf(Width);
  KnownBits Known = bitsOf(*this);
  Known.insertBits(bitsOf(Low).trunc(Width * 8), 0);
  Value V = fromBits(Known, (Secret & ~Mask) | (Low.Secret & Mask),
                     Low.Secret & Mask ? Low.Source : Source);
  V.IsUnsure = IsUnsure || Low.IsUnsure;
  // In a stack's address with its bytes reversed, the low bytes are those above
  // the address. Setting them keeps the anchor.
  if (From == Anchor::Swapped && byteSwapped().isOnStack() && !MayBeMasked &&
      Low.isConstant())
    std::tie(V.From, V.Size, V.Offset) = std::tie(From, Size, Offset);
  return V;
}

/// The result of an operation that we cannot follow bit by bit.
static Value mixOf(const Value &A, const Value &B) {
  Value V;
  if (A.Secret || B.Secret)
    V = Value::secret(A.Secret ? A.Source : B.Source);
  return V;
}

static Value addTo(const Value &A, uint64_t Amount) {
  if (A.isConstant())
    return Value::constant(A.Ones + Amount);
  if (Amount == 0)
    return A;
  if (A.From == Anchor::Nowhere)
    return isInt<17>(int64_t(Amount)) ? A : Value();
  if (A.From != Anchor::Image && A.From != Anchor::InTable && !A.isOnStack())
    return {};
  // An offset in a frame does not carry into the sign.
  Value V = A;
  V.Ones &= Value::SignBit;
  V.Zeros &= Value::SignBit;
  V.Offset += Amount;
  return V;
}

static Value add(const Value &A, const Value &B) {
  for (auto [X, Y] : {std::pair(&A, &B), {&B, &A}})
    if (X->From == Anchor::TableEntry && Y->number() == X->Offset) {
      Value V = Value::at(Anchor::TableTarget, X->Offset);
      V.Size = X->Size;
      return V;
    }
  if (B.isConstant())
    return addTo(A, B.Ones);
  return A.isConstant() ? addTo(B, A.Ones) : Value();
}

static Value subtract(const Value &A, const Value &B) {
  if (areEqual(A, B) == true)
    return Value::constant(0);
  if (B.From == Anchor::Elsewhere && B.Size && A.number() == B.Offset)
    return Value::at(Anchor::AtLeast, B.Size);
  return B.isConstant() ? addTo(A, -B.Ones) : Value();
}

static Value bitwiseOr(const Value &A, const Value &B) {
  if (A.isAllOnes() || B.isAllOnes())
    return Value::constant(~0ULL);
  if (A.isZero() || B.isZero())
    return B.isZero() ? A : B;
  Value V;
  for (auto [X, Y] : {std::pair(&A, &B), {&B, &A}})
    if ((X->isOnStack() || X->From == Anchor::Nowhere) &&
        !(~Y->Zeros & AddressBits)) {
      V = *X;
    } else if (X->isOnStack() && Y->isMask() && !Y->IsUnsure) {
      V = *X;
      V.MayBeMasked = true;
    }
  setBits(V, bitsOf(A) | bitsOf(B));
  V.Secret = (A.Secret | B.Secret) & ~V.Ones;
  V.Source = A.Secret ? A.Source : B.Source;
  return V;
}

static Value bitwiseAnd(const Value &A, const Value &B) {
  Value V;
  if (A.isOnStack() && B.isConstant() && isPowerOf2_64(-B.Ones)) {
    V = A;
    V.From = A.From == Anchor::Frame          ? Anchor::AlignedFrame
             : A.From == Anchor::AlignedFrame ? Anchor::MovedFrame
                                              : Anchor::LooseStack;
    V.Offset = V.From == Anchor::LooseStack ? Value::LostOffset : 0;
  }
  setBits(V, bitsOf(A) & bitsOf(B));
  V.Secret = A.Secret | B.Secret;
  V.Source = A.Secret ? A.Source : B.Source;
  return V;
}

static Value shift(Op Operation, const Value &A, const Value &B,
                   unsigned Width) {
  assert(is_contained({Op::ShiftLeft, Op::ShiftRight, Op::ShiftRightSigned},
                      Operation) &&
         "this operation has no transfer function");
  uint64_t CountBits = Width == 8 ? 63 : 31;
  if (~(B.Ones | B.Zeros) & CountBits)
    return mixOf(A, B);
  unsigned Count = B.Ones & CountBits;
  if (Count == 0)
    return A;
  if (A.From == Anchor::AtLeast && Operation == Op::ShiftRight && Width == 8 &&
      A.Offset >> Count)
    return Value::at(Anchor::AtLeast, A.Offset >> Count);
  Value In = Operation == Op::ShiftRightSigned ? A.signExtended(Width)
                                               : A.zeroExtended(Width);
  KnownBits By = KnownBits::makeConstant(APInt(64, Count));
  Value V = Operation == Op::ShiftLeft
                ? fromBits(KnownBits::shl(bitsOf(In), By), In.Secret << Count,
                           A.Source)
            : Operation == Op::ShiftRight
                ? fromBits(KnownBits::lshr(bitsOf(In), By), In.Secret >> Count,
                           A.Source)
                : fromBits(KnownBits::ashr(bitsOf(In), By),
                           int64_t(In.Secret) >> Count, A.Source);
  V.IsEitherMask =
      Operation == Op::ShiftRightSigned && Count == 63 && !V.isConstant();
  return V;
}

Value compute(Op Operation, const Value &A, const Value &B, unsigned Width) {
  // An `and` or a right shift by a sure constant bounds the result even if the
  // input is unsure. So does a shift by the state.
  bool Narrows = (Operation == Op::And || Operation == Op::ShiftRight) &&
                 B.isConstant() && (!B.IsUnsure || B.isAllOnes());
  if (Narrows && A.IsUnsure && !(Operation == Op::And && A.isOnStack()))
    return compute(Operation, asUnknown(A), B, Width);
  Value V;
  switch (Operation) {
  case Op::Or:
    // A spilled state is trusted as a mask, and for nothing else.
    V = bitwiseOr(A, B);
    if (A.isAllOnes() || B.isAllOnes() || A.isZero() || B.isZero())
      return V;
    V.IsUnsure = !V.isOnStack() && (A.IsUnsure || B.IsUnsure);
    return V;
  case Op::And:
    V = bitwiseAnd(A, B);
    break;
  case Op::Add:
    V = A.Secret || B.Secret ? mixOf(A, B) : add(A, B);
    break;
  case Op::Subtract:
    V = A.Secret || B.Secret ? mixOf(A, B) : subtract(A, B);
    break;
  case Op::Xor:
    V = A.isConstant() && B.isConstant() ? Value::constant(A.Ones ^ B.Ones)
        : areEqual(A, B) == true         ? Value::constant(0)
                                         : mixOf(A, B);
    break;
  default:
    V = shift(Operation, A, B, Width);
  }
  V.IsUnsure = V.isKnown() && (A.IsUnsure || B.IsUnsure);
  if (!V.IsUnsure)
    V.Secret &= ~(V.Ones | V.Zeros);
  return V;
}

std::optional<bool> areEqual(const Value &A, const Value &B) {
  if (A.IsUnsure || B.IsUnsure)
    return std::nullopt;
  if (A.number() && B.number())
    return A.number() == B.number();
  for (auto [X, Y] : {std::pair(&A, &B), {&B, &A}})
    if ((X->From == Anchor::Elsewhere && Y->number() == X->Offset) ||
        (X->From == Anchor::AtLeast && Y->isZero()))
      return false;
  return KnownBits::eq(bitsOf(A), bitsOf(B));
}

std::optional<bool> isLess(const Value &A, const Value &B) {
  auto RangeOf = [](const Value &V) -> std::pair<int64_t, int64_t> {
    // A stack that the program uses has a canonical address.
    constexpr int64_t Canonical = int64_t(1) << 56;
    if (V.isOnStack() && !V.MayBeMasked &&
        ((V.Ones | V.Zeros) & Value::SignBit))
      return {-Canonical, Canonical};
    KnownBits Known = bitsOf(V);
    return {Known.getSignedMinValue().getSExtValue(),
            Known.getSignedMaxValue().getSExtValue()};
  };
  auto [LeastA, MostA] = RangeOf(A);
  auto [LeastB, MostB] = RangeOf(B);
  if (A.IsUnsure || B.IsUnsure || (MostA >= LeastB && LeastA < MostB))
    return std::nullopt;
  return MostA < LeastB;
}

} // namespace fenceline::audit
