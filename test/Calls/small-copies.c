// Under retpoline, short copies, fills and comparisons stay in the module.
// RUN: %asm --fenceline=retpoline -O2 %s | FileCheck %s
// RUN: %asm --fenceline=retpoline -O2 -fno-builtin %s | not grep __fenceline_mem
// RUN: %asm --fenceline=retpoline -O2 -fsanitize=address %s \
// RUN:   | not grep __fenceline_mem
// RUN: %fenceline-cc --fenceline=retpoline -O2 %s -o %t && %t
// RUN: %audit --require=retpoline %t
// RUN: %fenceline-cc --fenceline=slh=strong,retpoline,call-depth -O2 %s -o %t && %t
// RUN: %audit --require=slh=strong,retpoline,call-depth %t
//
// A program needs no function that it would not need in a plain build.
// RUN: echo 'void f(void *a, void *b, long n) { __builtin_memcpy(a, b, n); }' \
// RUN:   | %fenceline-cc --fenceline=retpoline -O2 -xc -c - -o %t.o
// RUN: llvm-nm -u %t.o | FileCheck %s --check-prefix=NEEDS --implicit-check-not=memmove
// NEEDS: U memcpy

#include <string.h>

#define KEPT __attribute__((noinline))

// CHECK-LABEL: move:
// CHECK: __fenceline_memmove
KEPT void move(void *To, const void *From, size_t N) { memmove(To, From, N); }
// CHECK-LABEL: fill:
// CHECK: __fenceline_memset
KEPT void fill(void *To, int Byte, size_t N) { memset(To, Byte, N); }
// CHECK-LABEL: compare:
// CHECK: __fenceline_memcmp
KEPT int compare(const void *A, const void *B, size_t N) {
  return memcmp(A, B, N);
}

enum { Longest = 70, Size = 3 * Longest };
static unsigned char Bytes[Size], Other[Size];

static void reset(void) {
  for (int I = 0; I != Size; ++I)
    Bytes[I] = Other[I] = I;
}

// Each place gets the byte \p Shift further on, or else the number 255.
static int changesJust(int Length, int Shift, int IsFill) {
  for (int I = 0; I != Size; ++I) {
    int IsInside = I >= Longest && I < Longest + Length;
    if (Bytes[I] != (!IsInside ? I : IsFill ? 255 : I + Shift))
      return 0;
  }
  return 1;
}

int main(void) {
  for (int Length = 0; Length != Longest; ++Length) {
    for (int Shift = -Longest; Shift != Longest; ++Shift) {
      reset();
      move(Bytes + Longest, Bytes + Longest + Shift, Length);
      if (!changesJust(Length, Shift, 0))
        return 1;
    }
    reset();
    fill(Bytes + Longest, -1, Length);
    if (!changesJust(Length, 0, 1))
      return 2;
    // The first difference decides, as an unsigned byte.
    for (int At = 0; At <= Length; ++At) {
      reset();
      Bytes[At] = Other[At + 1] = 250;
      int Order = compare(Bytes, Other, Length);
      if (At == Length ? Order != 0
                       : Order <= 0 || compare(Other, Bytes, Length) >= 0)
        return 3;
    }
  }
  return 0;
}
