// A fence comes between a load and the division that uses it.
// RUN: %asm --fenceline=seses -O2 %s 2>&1 | FileCheck %s --check-prefixes=WARN,CHECK
// RUN: %asm --fenceline=seses -O0 %s | FileCheck %s
// RUN: %asm --fenceline=slh,seses -O2 -mavx512f %s | FileCheck %s
// RUN: %fenceline-cc --fenceline=seses -w -O2 %s -o %t && %t
// RUN: %fenceline-cc --fenceline=seses -w -O0 %s -o %t && %t

// WARN: warning: fenceline: in 'x87': a division or square root reads memory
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

KEEP long double x87(long double X, double *P) { return X / *P; }

int main(void) {
  return integer(-35, &(int){7}) != -5 ||
         byte(200, &(unsigned char){9}) != 22 ||
         real(9, &(double){4}) != 2.25 || x87(9, &(double){4}) != 2.25 ||
         lanes((Four){1, 2, 3, 4}, &(Four){1, 1, 1, 8})[3] != 0.5;
}
