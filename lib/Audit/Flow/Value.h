// The audit's abstract domain: what is known of a 64-bit value on some set of
// paths. That is its known bits, the bits that may be secret, and perhaps its
// offset from a symbolic base, which is called its *anchor*:
//
//     leaq 16(%rsp), %rax      # anchor Frame, offset 16
//     andl $15, %ecx           # all but four bits are zero
//     orq  %r10, %rdx          # if %r10 is all ones, so is this, and no secret
//
// The lattice is a product. Where paths meet, join() moves each part to the
// right as far as it must, and no part ever moves back:
//
//     each bit       known to be 0, or 1    <  unknown
//     its secrecy    public                 <  Secret
//     the anchor     (From, Offset, Size)   <  the same, MayBeMasked  <  None
//     the whole      0, or all ones         <  IsEitherMask  <  any number
//     its trust      sure                   <  IsUnsure
//
// Two different anchors join to None. A constant beside an address in the image
// or the stack counts as that address, masked; so a constant gains an anchor
// once at most. Every chain is therefore finite. Source only serves the report.
//
// The transfer functions are compute() and the changes of width. Whatever is
// not listed here gives an unknown value, secret throughout if an input has a
// secret bit:
//
//     or, and        bit by bit. A bit that becomes known is no longer secret,
//                    which is all that a mask does. `or` keeps a stack's anchor
//                    if it changes only the bits above an address, or is with a
//                    mask. `and` with an alignment gives the next frame anchor.
//     add, subtract  a constant moves a public constant, or the offset from the
//                    image, a stack or a table. A table's entry plus its
//                    address is a TableTarget. Equal values cancel. An
//                    address less one that is Elsewhere is AtLeast its Size.
//     xor            of two constants, or of equal values
//     shifts         bit by bit, if the count is known. Spreading the sign
//                    gives IsEitherMask. A right shift keeps AtLeast, while the
//                    bound stays above zero.
//     narrowing,     bit by bit. The anchor is lost, unless the value is a
//     extending      table's entry of that width.
//     a low part     bit by bit, from the old value and the new part
//     byte swap      bit by bit. An anchor becomes Swapped, and a second swap
//                    brings it back.
//
// Execute.cpp has the functions that need more of the machine: loads, stores,
// flags and conditional moves.
//
// What is known of an unsure value decides no comparison, and bounds nothing.
// It is trusted only as the mask of an `or`, since SLH may spill its state.

#ifndef FENCELINE_AUDIT_FLOW_VALUE_H
#define FENCELINE_AUDIT_FLOW_VALUE_H

#include "Audit/Instructions/Instruction.h"
#include <optional>

namespace fenceline::audit {

/// What a value's offset counts from.
enum class Anchor : uint8_t {
  None,
  /// The image's base.
  Image,
  /// The stack pointer on entry, once realigned, and in a frame whose distance
  /// from either is not known.
  Frame,
  AlignedFrame,
  MovedFrame,
  /// The stack pointer where it was last computed or loaded, which may be in
  /// any data. StackPointer.cpp says which accesses through it are still
  /// constant.
  LooseStack,
  /// Far from every canonical address, with its top byte known. No wrong path
  /// is long enough for small steps to lead out of there.
  Nowhere,
  /// Anything but the address in the offset, or the `Size` - 1 before it.
  Elsewhere,
  /// An unsigned number that is no less than the offset, which is not zero.
  AtLeast,
  /// Somewhere in the table at the offset; one of its entries; such an entry
  /// plus the table's address.
  InTable,
  TableEntry,
  TableTarget,
  /// A value with its bytes in reverse order. `Size` is the anchor that it had.
  Swapped
};

struct Value {
  static constexpr uint64_t SignBit = uint64_t(1) << 63;
  /// Stands for an offset from LooseStack that is not known. It is too large
  /// for displacements to cancel.
  static constexpr uint64_t LostOffset = uint64_t(1) << 48;

  /// The bits that are known to be set and clear. The transfer functions work
  /// on them as llvm::KnownBits. That type is not kept here, since it is twice
  /// the size and cannot be copied as bytes, and each edge copies many values.
  uint64_t Ones = 0, Zeros = 0;
  /// The bits that may depend on a secret.
  uint64_t Secret = 0;
  uint64_t Offset = 0;
  /// The instruction that last handled the secret.
  uint32_t Source = NoIndex;
  Anchor From = Anchor::None;
  /// The size of a table's entries, or how many addresses Elsewhere rules out.
  uint8_t Size = 0;
  /// A mask may have put a constant in its place.
  bool MayBeMasked = false;
  /// It was in a stack slot while something else could have written there.
  bool IsUnsure = false;
  /// It is 0 or all ones, though which is not known.
  bool IsEitherMask = false;

  static Value constant(uint64_t Bits) { return {Bits, ~Bits}; }
  static Value at(Anchor From, uint64_t Offset);
  /// The number \p Bits with the anchor Nowhere, if it is such a number.
  static std::optional<Value> nowhere(uint64_t Bits);
  static Value secret(uint32_t Source) { return {0, 0, ~0ULL, 0, Source}; }

  bool isConstant() const { return !~(Ones | Zeros); }
  bool isZero() const { return !~Zeros; }
  bool isAllOnes() const { return !~Ones; }
  bool isMask() const { return IsEitherMask || isZero() || isAllOnes(); }
  bool isOnStack() const {
    return From >= Anchor::Frame && From <= Anchor::LooseStack;
  }
  bool isKnown() const { return Ones || Zeros || From != Anchor::None; }
  /// *Pinned* means that an attacker has no say in it, apart from the bit that
  /// a shift by the state leaves.
  bool isPinned() const {
    return !Secret && !IsUnsure &&
           (From == Anchor::Image || From == Anchor::Nowhere || isOnStack() ||
            !~(Ones | Zeros | 1));
  }
  /// The constant, or the address in the image.
  std::optional<uint64_t> number() const;

  /// Widens this to cover \p Other too. Returns whether it changed.
  bool join(const Value &Other);
  Value zeroExtended(unsigned Width) const;
  Value signExtended(unsigned Width) const;
  Value byteSwapped() const;
  /// This with its low \p Width bytes taken from \p Low.
  Value withLowPart(const Value &Low, unsigned Width) const;
};

/// Add, Subtract, the bitwise operations and the shifts.
Value compute(Op Operation, const Value &A, const Value &B, unsigned Width);

/// Whether the two are equal, if that is certain.
std::optional<bool> areEqual(const Value &A, const Value &B);

/// Whether \p A is below \p B as a signed number, if that is certain.
std::optional<bool> isLess(const Value &A, const Value &B);

} // namespace fenceline::audit

#endif
