// Hardened stand-ins for ceil() and floor(), by which the C++ library's headers
// size a hash table. They are the same on both sides of a gate.

#include "libc.h"

/// Takes and gives the bits of a double.
NOINLINE uint64_t __fenceline_vault_round(uint64_t Bits, bool GoesUp) {
  enum { FractionBits = 52, Bias = 1023 };
  const uint64_t Sign = 1ULL << 63, One = (uint64_t)Bias << FractionBits;
  int Exponent = (int)((Bits & ~Sign) >> FractionBits) - Bias;
  if (Exponent >= FractionBits || !(Bits & ~Sign))
    return Bits;
  bool Grows = GoesUp != (Bits >= Sign);
  if (Exponent < 0)
    return (Bits & Sign) | (Grows ? One : 0);
  uint64_t Fraction = (1ULL << (FractionBits - Exponent)) - 1;
  return (Bits + (Grows ? Fraction : 0)) & ~Fraction;
}

#define ROUNDS(Name, GoesUp)                                                   \
  __attribute__((target("sse2"))) double STAND_IN(Name)(double Value) {        \
    union {                                                                    \
      double Real;                                                             \
      uint64_t Bits;                                                           \
    } Both = {Value};                                                          \
    Both.Bits = __fenceline_vault_round(Both.Bits, GoesUp);                    \
    return Both.Real;                                                          \
  }

ROUNDS(ceil, true)
ROUNDS(floor, false)
