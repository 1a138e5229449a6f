// Montgomery exponentiation of two numbers at once. OpenSSL uses this
// multiplier where the CPU has it, and BoringSSL does not, which alone would
// double the time of a signature.
//
// A number is cut into limbs of 52 bits, one to a lane. The two numbers take
// turns, so each instruction works on both:
//
//     lane   0    1    2    3    4    5   ...
//            p0   q0   p1   q1   p2   q2
//
// The limbs hold at least two bits more than the modulus. So a product of two
// numbers below twice the modulus is again below that, and no step subtracts.
//
// No branch and no address depends on a number: the loops have fixed counts,
// and each look-up reads the whole table.

#include "VectorPower.h"
#include <immintrin.h>

#pragma clang attribute push(__attribute__((target("avx512f,avx512ifma"))),    \
                             apply_to = function)

namespace fenceline::provider {
namespace {

using Vector = __m512i;
using LaneSet = unsigned __int128;

constexpr unsigned LimbBits = 52, LanesInVector = 8;
constexpr uint64_t LimbMask = (uint64_t(1) << LimbBits) - 1;
constexpr unsigned DigitBits = 4, DigitValues = 1 << DigitBits;

/// Gives the first number's lanes \p First, and the other's \p Second.
Vector alternate(uint64_t First, uint64_t Second) {
  return _mm512_set4_epi64(Second, First, Second, First);
}

template <size_t Words> class Pair {
public:
  static constexpr size_t Limbs = (64 * Words + 2 + LimbBits - 1) / LimbBits;
  static constexpr size_t Vectors =
      (2 * Limbs + LanesInVector - 1) / LanesInVector;

  static Pair fromWords(const uint64_t *First, const uint64_t *Second) {
    Pair Made = {};
    const uint64_t *Numbers[] = {First, Second};
#pragma unroll
    for (size_t Lane = 0; Lane != 2 * Limbs; ++Lane) {
      size_t Bit = Lane / 2 * LimbBits, Word = Bit / 64;
      unsigned __int128 Both = Numbers[Lane % 2][Word];
      if (Word + 1 < Words)
        Both |= decltype(Both)(Numbers[Lane % 2][Word + 1]) << 64;
      Made.Lanes[Lane] = uint64_t(Both >> Bit % 64) & LimbMask;
    }
    return Made;
  }

  static Pair powerOfTwo(size_t Bit) {
    Pair Made = {};
    size_t Lane = Bit / LimbBits * 2;
    Made.Lanes[Lane] = Made.Lanes[Lane + 1] = uint64_t(1) << Bit % LimbBits;
    return Made;
  }

  void toWords(uint64_t *First, uint64_t *Second) const {
    uint64_t Made[2][Words + 1] = {};
#pragma unroll
    for (size_t Lane = 0; Lane != 2 * Limbs; ++Lane) {
      size_t Bit = Lane / 2 * LimbBits, Word = Bit / 64;
      unsigned __int128 Both = decltype(Both)(Lanes[Lane]) << Bit % 64;
      Made[Lane % 2][Word] |= uint64_t(Both);
      Made[Lane % 2][Word + 1] |= uint64_t(Both >> 64);
    }
    __builtin_memcpy(First, Made[0], Words * sizeof *First);
    __builtin_memcpy(Second, Made[1], Words * sizeof *Second);
  }

  Vector vector(size_t N) const {
    return _mm512_load_si512(Lanes + N * LanesInVector);
  }
  void setVector(size_t N, Vector Value) {
    _mm512_store_si512(Lanes + N * LanesInVector, Value);
  }

  /// Limb \p N of each number, in all of that number's lanes.
  Vector spread(size_t N) const {
    return _mm512_broadcast_i32x4(
        _mm_load_si128(reinterpret_cast<const __m128i *>(Lanes + 2 * N)));
  }

private:
  /// One more limb, which is zero, ends the loop of a multiplication.
  alignas(Vector) uint64_t Lanes[Vectors * LanesInVector + 2];
};

/// Carries what each lane holds beyond 52 bits into the next limb.
template <size_t Vectors>
__attribute__((always_inline)) inline void carry(Vector (&Sum)[Vectors]) {
  const Vector Mask = _mm512_set1_epi64(LimbMask);
  Vector Below = _mm512_setzero_si512();
  LaneSet Over = 0, Full = 0;
#pragma unroll
  for (size_t V = 0; V != Vectors; ++V) {
    Vector Excess = _mm512_srli_epi64(Sum[V], LimbBits);
    Sum[V] =
        (Sum[V] & Mask) + _mm512_alignr_epi64(Excess, Below, LanesInVector - 2);
    Below = Excess;
    Over |= LaneSet(_mm512_cmpgt_epu64_mask(Sum[V], Mask)) << V * LanesInVector;
    Full |= LaneSet(_mm512_cmpeq_epu64_mask(Sum[V], Mask)) << V * LanesInVector;
  }
  // A lane now carries one at most, which ripples through full lanes. Adding
  // two sets of lanes does the same, if the other number's lanes count as full.
  constexpr LaneSet EvenLanes = ~LaneSet(0) / 3;
  auto RippleIn = [=](LaneSet Own) {
    LaneSet Passes = Full | ~Own;
    return ((((Over & Own) << 1) + Passes) ^ Passes) & Own;
  };
  LaneSet Raised = RippleIn(EvenLanes) | RippleIn(~EvenLanes);
#pragma unroll
  for (size_t V = 0; V != Vectors; ++V)
    Sum[V] =
        _mm512_mask_add_epi64(Sum[V], __mmask8(Raised >> V * LanesInVector),
                              Sum[V], _mm512_set1_epi64(1)) &
        Mask;
}

template <size_t Words> struct Moduli {
  using Number = Pair<Words>;
  static constexpr size_t Vectors = Number::Vectors;

  /// Sets \p A to A * B / 2^(52 * Limbs). \p B may be \p A. It has no branch,
  /// since slh=strong puts a fence between each one and a vector's product.
  __attribute__((noinline)) void multiply(Number &A, const Number &B) const {
    const Vector Zero = _mm512_setzero_si512();
    Vector Sum[Vectors], Limb = B.spread(0);
#pragma unroll
    for (size_t V = 0; V != Vectors; ++V)
      Sum[V] = _mm512_madd52lo_epu64(Zero, A.vector(V), Limb);
#pragma unroll
    for (size_t N = 0; N != Number::Limbs; ++N) {
      // Adding the modulus times this clears the lowest limb, which is dropped.
      Vector Factor = _mm512_madd52lo_epu64(
          Zero, _mm512_shuffle_i64x2(Sum[0], Sum[0], 0), Inverse);
      Vector NextLimb = B.spread(N + 1);
#pragma unroll
      for (size_t V = 0; V != Vectors; ++V)
        Sum[V] = _mm512_madd52lo_epu64(Sum[V], Modulus.vector(V), Factor);
      Vector Excess = _mm512_maskz_srli_epi64(0b11, Sum[0], LimbBits);
#pragma unroll
      for (size_t V = 0; V != Vectors; ++V) {
        // What belongs one limb higher: the upper halves, and the next product.
        Vector Upper = _mm512_madd52hi_epu64(Zero, A.vector(V), Limb);
        Upper = _mm512_madd52lo_epu64(Upper, A.vector(V), NextLimb);
        Upper = _mm512_madd52hi_epu64(Upper, Modulus.vector(V), Factor);
        Vector Above = V + 1 == Vectors ? Zero : Sum[V + 1];
        Sum[V] = _mm512_alignr_epi64(Above, Sum[V], 2) +
                 (V ? Upper : Upper + Excess);
      }
      Limb = NextLimb;
    }
    carry(Sum);
#pragma unroll
    for (size_t V = 0; V != Vectors; ++V)
      A.setVector(V, Sum[V]);
  }

  Number Modulus;
  Vector Inverse;
};

template <typename Number>
void lookUp(const Number (&Table)[DigitValues], Vector Digits, Number &Found) {
  Vector Chosen[Number::Vectors] = {};
#pragma unroll
  for (unsigned Digit = 0; Digit != DigitValues; ++Digit) {
    Vector Keep = _mm512_maskz_set1_epi64(
        _mm512_cmpeq_epu64_mask(Digits, _mm512_set1_epi64(Digit)), -1);
    // Or the compiler would make masked loads, which may skip the cache.
    __asm__("" : "+v"(Keep));
#pragma unroll
    for (size_t V = 0; V != Number::Vectors; ++V)
      Chosen[V] |= Table[Digit].vector(V) & Keep;
  }
#pragma unroll
  for (size_t V = 0; V != Number::Vectors; ++V)
    Found.setVector(V, Chosen[V]);
}

} // namespace

template <size_t Words> void raiseBoth(const Power (&Both)[2]) {
  using Number = Pair<Words>;
  // Only with this mode does Intel promise a fixed time for the multiplier.
  constexpr unsigned FixedTime = 0x1fbf;
  unsigned Mode = _mm_getcsr();
  _mm_setcsr(FixedTime);
  _mm_lfence();

  const auto &[P, Q] = Both;
  const Moduli<Words> In = {Number::fromWords(P.Modulus, Q.Modulus),
                            alternate(P.Inverse, Q.Inverse)};
  const Number One = Number::powerOfTwo(0);

  // With w bits in the words and l in the limbs, this takes 2^(2w) to 2^(2l):
  // the first step gives 2^(4w - l), and the second multiplies by 2^(4l - 4w).
  Number RR = Number::fromWords(P.RR, Q.RR);
  In.multiply(RR, RR);
  In.multiply(RR,
              Number::powerOfTwo(4 * (LimbBits * Number::Limbs - 64 * Words)));

  Number Table[DigitValues];
  Table[0] = One;
  Table[1] = Number::fromWords(P.Base, Q.Base);
  In.multiply(Table[0], RR);
  In.multiply(Table[1], RR);
  for (unsigned Digit = 2; Digit != DigitValues; ++Digit)
    In.multiply(Table[Digit] = Table[Digit - 1], Table[1]);

  Number Result = Table[0], Factor = {};
  for (size_t Bit = 64 * Words; Bit;) {
    Bit -= DigitBits;
    for (unsigned N = 0; N != DigitBits; ++N)
      In.multiply(Result, Result);
    Vector Digits = alternate(P.Exponent[Bit / 64] >> Bit % 64,
                              Q.Exponent[Bit / 64] >> Bit % 64);
    lookUp(Table, Digits & _mm512_set1_epi64(DigitValues - 1), Factor);
    In.multiply(Result, Factor);
  }
  In.multiply(Result, One);
  Result.toWords(P.Base, Q.Base);
  _mm_lfence();
  _mm_setcsr(Mode);
}

template void raiseBoth<16>(const Power (&)[2]);
template void raiseBoth<24>(const Power (&)[2]);
template void raiseBoth<32>(const Power (&)[2]);

} // namespace fenceline::provider

#pragma clang attribute pop
