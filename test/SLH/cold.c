// Code that seldom runs has fences, which are smaller than masks and checks.
// RUN: %asm --fenceline=slh -O2 %s | tee %t.s | FileCheck %s
// RUN: %clang %t.s -o %t && %t && %audit --require=slh %t
// RUN: sed '/^rare:/,/cfi_endproc/{/lfence/d}' %t.s | %clang -xassembler - -o %t
// RUN: %finding %audit --require=slh %t
// RUN: %fenceline-cc --fenceline=slh=strong,call-depth -O2 %s -o %t && %t
// RUN: %audit --require=slh=strong,call-depth %t
//
// RUN: %clang -O2 -fprofile-generate %s -o %t && env LLVM_PROFILE_FILE=%t.raw %t
// RUN: llvm-profdata merge %t.raw -o %t.profile
// RUN: %asm --fenceline=slh -O2 -fprofile-use=%t.profile %s | tee %t.s \
// RUN:   | FileCheck %s --check-prefix=PROFILE
// RUN: %clang %t.s -o %t && %t && %audit --require=slh %t

#include <stdio.h>

#define KEPT __attribute__((noinline))

// CHECK-LABEL: rare:
// CHECK:       cmov
// CHECK:       lfence
// CHECK-NOT:   {{orq %r10|cmov}}
// CHECK:       callq puts
// CHECK:       lfence
// CHECK-NEXT:  xorl %r10d, %r10d
// CHECK-NOT:   -8(%rsp)
KEPT int rare(const char **Texts, long N) {
  if (__builtin_expect(N > 2, 0))
    return puts(Texts[N]) + 1;
  return *Texts[N];
}

// A hint may be wrong, and here that would cost a fence for each branch.
// CHECK-LABEL: recursive:
// CHECK-NOT:   lfence
// CHECK:       .cfi_endproc
int recursive(int *Lock, int Self) {
  if (__builtin_expect(Lock[0], 0)) {
    if (Lock[1] == Self)
      return ++Lock[2];
    Lock[3] = 1;
  }
  return Lock[Self];
}

// CHECK-LABEL: marked:
// CHECK-NOT:   %r10
// CHECK:       lfence
// CHECK-NOT:   %r10
KEPT __attribute__((cold)) int marked(int **P) { return P ? **P : 0; }

// However seldom it is entered, a loop may run long.
// CHECK-LABEL: loop:
// CHECK:       Inner Loop Header
// CHECK-NOT:   lfence
// CHECK:       orq %r10,
// PROFILE-LABEL: loop:
// PROFILE-NOT:   %r10
// PROFILE:       lfence
// PROFILE-NOT:   %r10
KEPT long loop(long **P, int IsRare) {
  long Sum = 0;
  if (__builtin_expect(IsRare, 0))
    while (*P)
      Sum += **P++;
  return Sum;
}

// CHECK-LABEL:   hot:
// PROFILE-LABEL: hot:
// PROFILE:       orq %r10,
KEPT long hot(long **P) { return **(long *volatile *)P; }

int main(int Count, char **Words) {
  long One = 1, *volatile Pointer = &One, Sum = 0;
  for (int N = 0; N != 100000; ++N)
    Sum += hot((long **)&Pointer);
  const char *Texts[] = {"", "a", "", ""};
  if (Count > 1)
    return (int)loop((long **)Words, Count);
  return Sum != 100000 || rare(Texts, Count) != 'a' ||
         rare(Texts, Count + 2) < 1 || marked(NULL);
}

// A wrong path must not leave the loop that probes the stack early.
// RUN: %asm --fenceline=slh -O2 -fstack-clash-protection %s \
// RUN:   | FileCheck %s --check-prefix=PROBE
// PROBE-LABEL: large:
// PROBE:       subq $4096, %rsp
// PROBE:       lfence
// PROBE-NEXT:  subq ${{[0-9]+}}, %rsp
int large(void) {
  char Text[100000];
  return fgets(Text, sizeof Text, stdin) != NULL;
}
