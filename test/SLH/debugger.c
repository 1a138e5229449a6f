// A debugger calls a static function with anything in the state's register.
// RUN: %fenceline-cc -O2 -g %s -o %t
// RUN: gdb -nx -q -batch -ex 'break main' -ex run -ex 'break getpid' -ex continue -ex 'set var $r10 = 0x7700' -ex 'print at(table, 2)' %t | FileCheck %s
// CHECK: $1 = 3
//
// It also sees the arguments on the stack at such a function's breakpoint.
// RUN: gdb -nx -q -batch -ex 'break many' -ex run %t | FileCheck %s --check-prefix=STACK
// STACK: many ({{.*}}, g={{(g@entry=)?}}7, h={{(h@entry=)?}}8)

#include <unistd.h>

int table[] = {1, 2, 3, 4};

__attribute__((noinline)) static int at(const int *p, int i) { return p[i]; }

__attribute__((noinline)) static int many(int a, int b, int c, int d, int e,
                                          int f, int g, int h) {
  return getpid() > 0 ? a * b + c * d + e * f + g * h : 0;
}

int main(void) {
  int one = getpid() > 0;
  return many(one, one + 1, one + 2, one + 3, one + 4, one + 5, one + 6,
              one + 7) +
         at(table, one) + at(table + 1, one + 1);
}
