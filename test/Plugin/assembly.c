// Assembly that a mitigation would have had to change draws a warning.
// RUN: %fenceline-cc --fenceline=seses,retpoline -O2 -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:

#include <cpuid.h>

// CHECK: warning: fenceline: file-scope assembly has a 'ret' that is not
asm(".pushsection .text\nby_hand: ret\n.popsection");

// CHECK: warning: fenceline: in 'jumps': inline assembly has a 'jmp'
void jumps(void *Target) { asm volatile("1: notrack jmp *%0" : : "r"(Target)); }

// CHECK: warning: fenceline: in 'chases': inline assembly has a 'movq'
void *chases(void *P) {
  asm("movq (%0), %0; movq (%0), %0" : "+r"(P));
  return P;
}

unsigned harmless(unsigned X) {
  asm("bswap %0 # then ret" : "+r"(X));
  return X + __get_cpuid_max(0, 0);
}
