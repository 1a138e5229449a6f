// A fence comes between a load and the division that uses it.
// RUN: %asm --fenceline=seses -O2 %s | FileCheck %s
// RUN: %asm --fenceline=seses -O0 %s | FileCheck %s
// RUN: %asm --fenceline=slh,seses -O2 -mavx512f %s | FileCheck %s
// RUN: %fenceline-cc --fenceline=seses -O2 %s -o %t && %t
// RUN: %fenceline-cc --fenceline=seses -O0 %s -o %t && %t

#include <emmintrin.h>

#define KEEP __attribute__((noinline))

// CHECK-LABEL: integer:
// CHECK: lfence{{[[:space:]]+}}idivl %
KEEP int integer(int X, int *P) { return X / *P; }

// CHECK-LABEL: byte:
// CHECK: lfence{{[[:space:]]+i?div[bl]}} %
KEEP unsigned char byte(unsigned char X, unsigned char *P) { return X / *P; }

// CHECK-LABEL: real:
// CHECK: lfence{{[[:space:]]+v?}}divsd %
KEEP double real(double X, double *P) { return X / *P; }

typedef float Four __attribute__((vector_size(16)));
// CHECK-LABEL: lanes:
// CHECK: lfence{{[[:space:]]+v?}}divps %
KEEP Four lanes(Four X, Four *P) { return X / *P; }

// CHECK-LABEL: x87:
// CHECK: lfence{{[[:space:]]+}}fdiv{{r?}}p %
KEEP long double x87(long double X, double *P) { return X / *P; }

// CHECK-LABEL: x87Reversed:
// CHECK: lfence{{[[:space:]]+}}fdiv{{r?}}p %
KEEP long double x87Reversed(long double X, float *P) { return *P / X; }

// CHECK-LABEL: x87Integer:
// CHECK: lfence{{[[:space:]]+}}fdiv{{r?}}p %
KEEP long double x87Integer(long double X, short *P) { return X / *P; }

// CHECK-LABEL: lowLane:
// CHECK: lfence{{[[:space:]]+v?}}divss %
KEEP Four lowLane(Four X, float *P) { return _mm_div_ss(X, _mm_load_ss(P)); }

// CHECK-LABEL: lowRoot:
// CHECK: lfence{{[[:space:]]+v?}}sqrtsd %
KEEP __m128d lowRoot(__m128d X, double *P) {
  return _mm_sqrt_sd(X, _mm_load_sd(P));
}

int main(void) {
  Four Low = lowLane((Four){9, 5, 6, 7}, &(float){4});
  __m128d Root = lowRoot((__m128d){1, 5}, &(double){9});
  return Low[0] != 2.25 || Low[1] != 5 || Root[0] != 3 || Root[1] != 5 ||
         x87Reversed(4, &(float){9}) != 2.25 ||
         x87Integer(9, &(short){-4}) != -2.25 ||
         integer(-35, &(int){7}) != -5 ||
         byte(200, &(unsigned char){9}) != 22 ||
         real(9, &(double){4}) != 2.25 || x87(9, &(double){4}) != 2.25 ||
         lanes((Four){1, 2, 3, 4}, &(Four){1, 1, 1, 8})[3] != 0.5;
}
