// Bernstein and Yang's "safegcd", in the form whose delta starts at a half.
//
// It starts from f = prime and g = number. Each step halves g, after adding or
// subtracting f if g is odd, and may first exchange the two. Within 590 steps,
// g is zero and f is 1 or -1. Beside them run d and e, for which
//
//     d * number = f   and   e * number = g   (modulo the prime),
//
// so d ends as the inverse or its negative. The next 60 steps depend only on
// the lowest 60 bits of f and g. They are taken on one word, and gathered in a
// matrix that is then applied to the whole numbers.
//
// No branch and no address depends on a number.

#include "Inverse.h"

namespace fenceline::provider {
namespace {

constexpr int Bits = 60, Limbs = 5, Words = 4, Batches = 10;
constexpr int64_t LimbMask = (int64_t(1) << Bits) - 1;

/// The last limb has the sign.
struct Wide {
  int64_t Limb[Limbs];
};

/// A new f or g, times 2^60, in terms of the old ones.
struct Row {
  int64_t OfF, OfG;
};

/// Keeps the compiler from turning the use of a mask into a branch.
int64_t opaque(int64_t Mask) {
  __asm__("" : "+r"(Mask));
  return Mask;
}

Wide widen(const uint64_t *Number) {
  Wide Made;
  for (int N = 0; N != Limbs; ++N) {
    uint64_t Low = N ? Number[N - 1] >> (64 - 4 * N) : 0;
    Made.Limb[N] = (Low | (N < Words ? Number[N] << 4 * N : 0)) & LimbMask;
  }
  return Made;
}

/// \p Below is -delta - 1/2, so it is negative when delta is positive.
void takeSteps(int64_t &Below, int64_t F, int64_t G, Row &NewF, Row &NewG) {
  Row OfF = {1, 0}, OfG = {0, 1};
#pragma unroll 4
  for (int N = 0; N != Bits; ++N) {
    int64_t IsOdd = opaque(-(G & 1)), IsAhead = opaque(Below >> 63);
    int64_t Swaps = IsOdd & IsAhead;
    // After g has become g - f, adding it to f gives the old g.
    auto Step = [=](int64_t &First, int64_t &Second) {
      Second += ((First ^ IsAhead) - IsAhead) & IsOdd;
      First += Second & Swaps;
    };
    Step(F, G);
    Step(OfF.OfF, OfG.OfF);
    Step(OfF.OfG, OfG.OfG);
    Below = (Below ^ Swaps) - 1;
    G >>= 1;
    OfF = {2 * OfF.OfF, 2 * OfF.OfG};
  }
  NewF = OfF;
  NewG = OfG;
}

/// Gives (By.OfF * A + By.OfG * B + Times * Prime) / 2^60, which must be whole.
__attribute__((always_inline)) inline Wide combine(Row By, const Wide &A,
                                                   const Wide &B, int64_t Times,
                                                   const Wide &Prime) {
  Wide Made;
  __int128 Sum = 0;
#pragma unroll
  for (int N = 0; N != Limbs; ++N) {
    Sum += __int128(By.OfF) * A.Limb[N] + __int128(By.OfG) * B.Limb[N] +
           __int128(Times) * Prime.Limb[N];
    if (N)
      Made.Limb[N - 1] = Sum & LimbMask;
    Sum >>= Bits;
  }
  Made.Limb[Limbs - 1] = Sum;
  return Made;
}

/// Sets \p A to \p Sign * A + \p Times * \p Prime, for small factors.
void add(Wide &A, int64_t Sign, int64_t Times, const Wide &Prime) {
  __int128 Sum = 0;
#pragma unroll
  for (int N = 0; N != Limbs; ++N) {
    Sum += __int128(Sign) * A.Limb[N] + __int128(Times) * Prime.Limb[N];
    A.Limb[N] = N + 1 == Limbs ? Sum : Sum & LimbMask;
    Sum >>= Bits;
  }
}

int64_t isNegative(const Wide &A) { return opaque(A.Limb[Limbs - 1] >> 63); }

} // namespace

void invert(uint64_t *Result, const uint64_t *Number, const uint64_t *Prime,
            uint64_t Factor) {
  const Wide P = widen(Prime);
  Wide F = P, G = widen(Number), D = {}, E = {{1}};
  int64_t Below = -1;
  for (int N = 0; N != Batches; ++N) {
    Row NewF, NewG;
    takeSteps(Below, F.Limb[0], G.Limb[0], NewF, NewG);
    // A multiple of the prime makes the sum divisible.
    auto Modulo = [&](Row By) __attribute__((always_inline)) {
      uint64_t Low =
          uint64_t(By.OfF) * D.Limb[0] + uint64_t(By.OfG) * E.Limb[0];
      return combine(By, D, E, Low * Factor & LimbMask, P);
    };
    Wide NextD = Modulo(NewF), NextF = combine(NewF, F, G, 0, P);
    E = Modulo(NewG);
    G = combine(NewG, F, G, 0, P);
    D = NextD;
    F = NextF;
  }
  // A batch adds at most the prime to the size of d, so that is under 16 times
  // it.
  add(D, isNegative(F) | 1, 0, P);
  for (int64_t Times = 8; Times; Times /= 2)
    add(D, 1, -Times * (isNegative(D) | 1), P);
  add(D, 1, -isNegative(D), P);
  for (int N = 0; N != Words; ++N)
    Result[N] = uint64_t(D.Limb[N]) >> 4 * N | uint64_t(D.Limb[N + 1])
                                                   << (Bits - 4 * N);
}

} // namespace fenceline::provider
