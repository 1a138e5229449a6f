// Conversions between floating point and 128-bit integers, and integer powers.
// The compiler's own library has them too, but not hardened.

#include <stdint.h>

typedef unsigned __int128 Unsigned;
typedef __int128 Signed;

#define INLINE static inline __attribute__((always_inline))

/// Shortens \p X to 62 bits, of which the last says whether any that were
/// dropped is set. That rounds to a float or a double just as \p X would.
INLINE long double shorten(Unsigned X) {
  uint64_t High = X >> 62 >> 2, Next = X >> 62;
  int Dropped = High ? 66 - __builtin_clzll(High) : Next ? 2 : 0;
  int64_t Kept = X >> Dropped;
  Kept |= (Unsigned)Kept << Dropped != X;
  return (long double)Kept * (int64_t)(1ULL << Dropped / 2) *
         (int64_t)(1ULL << (Dropped - Dropped / 2));
}

INLINE long double shortenSigned(Signed X) {
  long double Size = shorten(X < 0 ? -(Unsigned)X : (Unsigned)X);
  return X < 0 ? -Size : Size;
}

float __fenceline_floattisf(Signed X) { return shortenSigned(X); }
double __fenceline_floattidf(Signed X) { return shortenSigned(X); }
float __fenceline_floatuntisf(Unsigned X) { return shorten(X); }
double __fenceline_floatuntidf(Unsigned X) { return shorten(X); }

// Each half fits a long double exactly, so only the sum is rounded.
long double __fenceline_floattixf(Signed X) {
  return (int64_t)(X >> 64) * 0x1p64L + (uint64_t)X;
}

long double __fenceline_floatuntixf(Unsigned X) {
  return (uint64_t)(X >> 64) * 0x1p64L + (uint64_t)X;
}

INLINE Unsigned truncate(long double X) {
  uint64_t High = X * 0x1p-64L;
  return (Unsigned)High << 64 | (uint64_t)(X - High * 0x1p64L);
}

INLINE Signed truncateSigned(long double X) {
  Unsigned Size = truncate(__builtin_fabsl(X));
  return X < 0 ? -Size : Size;
}

Signed __fenceline_fixsfti(float X) { return truncateSigned(X); }
Signed __fenceline_fixdfti(double X) { return truncateSigned(X); }
Signed __fenceline_fixxfti(long double X) { return truncateSigned(X); }
Unsigned __fenceline_fixunssfti(float X) { return truncate(X); }
Unsigned __fenceline_fixunsdfti(double X) { return truncate(X); }
Unsigned __fenceline_fixunsxfti(long double X) { return truncate(X); }

#define POWER(Name, Real)                                                      \
  Real Name(Real Base, int Exponent) {                                         \
    unsigned Rest = Exponent < 0 ? -(unsigned)Exponent : (unsigned)Exponent;   \
    Real Result = Rest & 1 ? Base : 1;                                         \
    for (Rest >>= 1; Rest; Rest >>= 1) {                                       \
      Base *= Base;                                                            \
      if (Rest & 1)                                                            \
        Result *= Base;                                                        \
    }                                                                          \
    return Exponent < 0 ? 1 / Result : Result;                                 \
  }

POWER(__fenceline_powisf2, float)
POWER(__fenceline_powidf2, double)
POWER(__fenceline_powixf2, long double)
