// Prints a digest of what libgcc's arithmetic gives for random bits, in each
// rounding mode. One build of that library is compared with another by it.

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef __int128 Signed;
typedef unsigned __int128 Unsigned;
typedef __float128 Quad;
typedef _Complex float __attribute__((mode(TC))) ComplexQuad;

double f64addf128(Quad, Quad);
Quad logf128(Quad);

static unsigned long Digest;

static void fill(void *Object, size_t Size) {
  // Some operands are short, so that conversions are often in range.
  size_t Used = random() % 2 ? Size : 1 + random() % Size;
  for (size_t At = 0; At != Size; ++At)
    ((unsigned char *)Object)[At] = At < Used ? random() : 0;
}

static void absorb(const void *Object, size_t Size) {
  for (size_t At = 0; At != Size; ++At)
    Digest = Digest * 1000003 + ((const unsigned char *)Object)[At];
}

// Which NaN comes out is not specified. A long double has six unused bytes.
#define TRY(Type, Expression)                                                  \
  for (int N = 0; N != 20000 || report(#Type ": " #Expression); ++N) {         \
    Type A, B;                                                                 \
    fill(&A, sizeof A);                                                        \
    fill(&B, sizeof B);                                                        \
    __auto_type Result = (Expression);                                         \
    if (Result == Result)                                                      \
      absorb(&Result,                                                          \
             _Generic(Result, long double: 10, default: sizeof Result));       \
  }

static int report(const char *Name) {
  printf("%s %lx\n", Name, Digest);
  Digest = 0;
  return 0;
}

static void tryIntegers(void) {
  TRY(Signed, A / (B | 2))
  TRY(Signed, A % (B | 2))
  TRY(Unsigned, A / (B | 1))
  TRY(Unsigned, A % (B | 1))
  TRY(Signed, (float)A)
  TRY(Signed, (double)A)
  TRY(Signed, (long double)A)
  TRY(Signed, (Quad)A)
  TRY(Signed, (_Float16)A)
  TRY(Unsigned, (float)A)
  TRY(Unsigned, (double)A)
  TRY(Unsigned, (Quad)A)
}

static void tryReals(void) {
  TRY(Quad, A + B)
  TRY(Quad, A - B)
  TRY(Quad, A * B)
  TRY(Quad, A / B)
  TRY(Quad, (A < B) + 2 * (A >= B) + 4 * (A != B))
  TRY(Quad, (double)A)
  TRY(Quad, (long double)A)
  TRY(Quad, (_Float16)A)
  TRY(long, (Signed)((Quad)A * B / 3))
  TRY(long, (Signed)((double)A * (B >> 1)))
  TRY(Quad, f64addf128(A, B))
  TRY(Quad, (feclearexcept(FE_ALL_EXCEPT), logf128(A * 0),
             fetestexcept(FE_DIVBYZERO)))
  TRY(double, (_Float16)(1.0L + A))
  TRY(float, (_Float16)A)
  TRY(double, (_Float16)A)
  TRY(double, __builtin_powi(A, (int)random() % 9 - 4))
  TRY(_Float16, (float)A)
  TRY(_Float16, (Quad)A)
}

static void tryComplex(void) {
  TRY(_Complex float, A / B)
  TRY(_Complex double, A *B)
  TRY(_Complex double, A / B)
  TRY(ComplexQuad, A * B)
  TRY(ComplexQuad, A / B)
}

int main(void) {
  const int Modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  // In the other modes, each compiler moves the signs in these differently.
  tryComplex();
  for (int Mode = 0; Mode != 4; ++Mode) {
    fesetround(Modes[Mode]);
    tryIntegers();
    tryReals();
  }
}
