// seses=lvi fences what was loaded, and nothing for a branch or a call alone.
// RUN: %asm --fenceline=seses=lvi -O2 %s | FileCheck %s
// RUN: %fenceline-cc --fenceline=seses=lvi -O2 -c %s -o %t.o
// RUN: %audit --require=lvi %t.o && %audit --require=seses=lvi %t.o
// RUN: %finding %audit --require=seses=minimal %t.o > /dev/null
// RUN: %fenceline-cc --fenceline=seses=lvi -O2 -S %s -o - \
// RUN:   | sed '/^passes:/,/callq/{/lfence/d}' | %clang -xassembler -c - -o %t.o
// RUN: %finding %audit --require=lvi %t.o | grep 'fence-access in chase'

// CHECK-LABEL: guarded:
// CHECK-NOT:  lfence
// CHECK:      shlq $0, (%rsp)
// CHECK-NEXT: lfence
// CHECK-NEXT: retq
void guarded(int *P, long I, long N) {
  if (I < N)
    P[I] /= 3;
}

static int chase(int **P);

// CHECK-LABEL: passes:
// CHECK:      movq (%rdi), %rdi
// CHECK-NEXT: lfence
// CHECK-NEXT: callq chase
int passes(int ***P) { return chase(*P) + 1; }

// CHECK-LABEL: chase:
// CHECK-NOT:  lfence
// CHECK:      movq (%rdi), %rax
// CHECK-NEXT: lfence
// CHECK-NEXT: movl (%rax), %eax
__attribute__((noinline)) static int chase(int **P) { return **P; }

int (*Keep)(int **) = chase;
