// The compiler's helpers for floating point have hardened copies, which give
// the same bits as libgcc's. Asking for the CPU's features is start-up code.
// RUN: %clang -O1 %s -o %t.plain && %t.plain > %t.expected
// DEFINE: %{list} =
// DEFINE: %{check} = %fenceline-cc --fenceline=%{list} -O1 %s -o %t \
// DEFINE:   && %t | diff - %t.expected && %audit --require=%{list} %t
// REDEFINE: %{list} = slh,randpoline
// RUN: %{check}
// RUN: llvm-nm %t | not grep -E ' __(mul|div|float|fix|powi)'
// RUN: %finding %audit --require=slh --strict %t | grep __cpu_indicator_init
// REDEFINE: %{list} = slh=strong,seses,retpoline,call-depth
// RUN: %{check}

#include <float.h>
#include <stdint.h>
#include <stdio.h>

static uint64_t Seed = 1;

static uint64_t next(void) {
  Seed = Seed * 6364136223846793005 + 1442695040888963407;
  return Seed ^ Seed >> 29;
}

/// Of any size that \p Most, the largest exponent, allows, or a special value.
static long double anyReal(int Most) {
  static const long double Special[] = {
      0.0, -0.0, 1, __builtin_inf(), -__builtin_inf(), __builtin_nan("")};
  uint64_t Kind = next() % 16;
  if (Kind < 3)
    return Special[next() % 6];
  int Exponent = Kind < 8    ? (int)(next() % 40) - 20
                 : Kind < 10 ? Most - (int)(next() % 70)
                 : Kind < 12 ? (int)(next() % 140) - Most - 70
                             : (int)(next() % (2ULL * Most)) - Most;
  long double Half = __builtin_powil(2, Exponent / 2);
  return (long double)(int64_t)next() * 0x1p-63L * Half * Half;
}

static void print(long double X) { printf("%La ", X == X ? X : 0.5); }
static void printWide(unsigned __int128 X) {
  printf("%lx.%lx ", (uint64_t)(X >> 64), (uint64_t)X);
}

#define TRY(Real, Most, power)                                                 \
  do {                                                                         \
    Real A = anyReal(Most), B = anyReal(Most);                                 \
    Real C = anyReal(Most), D = anyReal(Most);                                 \
    _Complex Real Product = __builtin_complex(A, B) * __builtin_complex(C, D); \
    _Complex Real Ratio = __builtin_complex(A, B) / __builtin_complex(C, D);   \
    print(__real__ Product), print(__imag__ Product);                          \
    print(__real__ Ratio), print(__imag__ Ratio);                              \
    print(power(A, (int)(next() % 41) - 20));                                  \
    print((Real)Wide), print((Real) - (__int128)(Wide >> 1));                  \
    volatile Real Small = (Real)(Wide >> 2) * (Real)0.75;                      \
    printWide((unsigned __int128)Small), printWide((__int128)-Small);          \
    puts("");                                                                  \
  } while (0)

int main(void) {
  for (int N = 0; N != 20000; ++N) {
    // Few bits, so that some lie exactly between two results.
    unsigned __int128 Wide = (unsigned __int128)next() << 64 | next();
    Wide = (Wide >> next() % 128 << next() % 100) + next() % 2;
    TRY(float, FLT_MAX_EXP, __builtin_powif);
    TRY(double, DBL_MAX_EXP, __builtin_powi);
    TRY(long double, LDBL_MAX_EXP, __builtin_powil);
  }
  return !__builtin_cpu_supports("sse2");
}
