// 128-bit division. The compiler's own library has it too, but not hardened.

#include <stdint.h>

typedef unsigned __int128 Unsigned;
typedef __int128 Signed;

#define INLINE static inline __attribute__((always_inline))

// The quotient must fit in 64 bits.
INLINE uint64_t divideNarrow(Unsigned Dividend, uint64_t Divisor) {
  uint64_t Low = Dividend;
  uint64_t High = Dividend >> 64;
  __asm__("divq %2" : "+a"(Low), "+d"(High) : "r"(Divisor) : "cc");
  return Low;
}

INLINE Unsigned divide(Unsigned Dividend, Unsigned Divisor) {
  uint64_t Top = Divisor >> 64;
  if (Top == 0) {
    uint64_t High = (uint64_t)(Dividend >> 64) / (uint64_t)Divisor;
    Unsigned Rest = Dividend - ((Unsigned)(High * (uint64_t)Divisor) << 64);
    return (Unsigned)High << 64 | divideNarrow(Rest, Divisor);
  }
  // The divisor's leading 64 bits give the quotient, or one more than it.
  int Shift = __builtin_clzll(Top);
  uint64_t Quotient =
      divideNarrow(Dividend >> 1, (Divisor << Shift) >> 64) >> (63 - Shift);
  Quotient -= Quotient != 0;
  return Quotient + (Dividend - Quotient * Divisor >= Divisor);
}

// Negates Value if Sign is negative.
INLINE Unsigned applySign(Unsigned Value, Signed Sign) {
  return (Value ^ (Sign >> 127)) - (Sign >> 127);
}

INLINE Unsigned divideSigned(Signed A, Signed B) {
  return applySign(divide(applySign(A, A), applySign(B, B)), A ^ B);
}

Unsigned __fenceline_udivti3(Unsigned A, Unsigned B) { return divide(A, B); }

Unsigned __fenceline_umodti3(Unsigned A, Unsigned B) {
  return A - divide(A, B) * B;
}

Signed __fenceline_divti3(Signed A, Signed B) { return divideSigned(A, B); }

Signed __fenceline_modti3(Signed A, Signed B) {
  return A - divideSigned(A, B) * B;
}
