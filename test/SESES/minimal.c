// Only flows from a source to a sink get a fence.
// RUN: %asm --fenceline=seses=minimal -O2 %s \
// RUN:   | FileCheck %s --implicit-check-not=lfence
// RUN: %asm --fenceline=seses -O2 %s | not FileCheck %s --implicit-check-not=lfence
// RUN: %clang -O2 -S -o - %s | not FileCheck %s
// RUN: %asm --fenceline=seses=minimal -O2 -g -Rpass=fenceline %s -o %t.s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

void outside(void);

// The entry counts as a branch. Arithmetic and stored values are no sinks.
// CHECK-LABEL: arithmetic:
// CHECK:      lfence
// CHECK-NEXT: movl ({{%r.i}}), %eax
// CHECK:      shlq $0, (%rsp)
// CHECK-NEXT: lfence
// CHECK-NEXT: retq
void arithmetic(int *P, int *Q, int *R) { *R = *P * *Q + P[1]; }

// CHECK-LABEL: chase:
// CHECK:      lfence
// CHECK-NEXT: movq (%rdi), %rax
// CHECK-NEXT: lfence
// CHECK-NEXT: movl (%rax), %eax
// CHECK:      lfence
// REMARK: minimal.c:[[@LINE+1]]:{{.*}} fence: the load at {{.*}}minimal.c:[[@LINE+1]]:{{[0-9]+}} reaches the load at
int chase(int **P) { return **P; }

// CHECK-LABEL: grouped:
// CHECK:      lfence
// CHECK-NEXT: movq ({{%r.i}}), %r
// CHECK-NEXT: movq ({{%r.i}}), %r
// CHECK-NEXT: lfence
// CHECK:      lfence
// CHECK-NEXT: retq
long grouped(long **P, long **Q) { return **P ^ (*Q)[1]; }

// The store may be to *Q, so that load stays where it is.
// CHECK-LABEL: not_grouped:
// CHECK:      lfence
// CHECK:      lfence
// CHECK-NEXT: movb $1, (%r
// CHECK-NEXT: movq (%rsi), %r
// CHECK-NEXT: lfence
// CHECK:      lfence
long not_grouped(char **P, long **Q) {
  **P = 1;
  return **Q;
}

// A loop whose loads reach no sink runs without a fence.
// CHECK-LABEL: loop:
// CHECK:     lfence
// CHECK-DAG: cmov{{n?e}}q %rsp, %rdi
// CHECK-DAG: cmov{{n?e}}q %rsp, %rsi
// CHECK:     lfence
// CHECK-NEXT: retq
long loop(const long *P, const long *End) {
  long Sum = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  do
    Sum += *P++;
  while (P != End);
  return Sum;
}

// Plain code would use what it is given, and what it finds in memory.
// CHECK-LABEL: leaves:
// CHECK:      lfence
// CHECK:      movl %eax, (%rsi)
// CHECK:      lfence
// CHECK-NEXT: jmpq *
void leaves(const int *P, int *Q) {
  *Q = *P;
  outside();
}

// A return could be predicted to here, and run on into the next block.
// CHECK-LABEL: never_returns:
// CHECK:      lfence
// CHECK-NEXT: callq *
// CHECK-NEXT: int3
void never_returns(void) {
  outside();
  __builtin_unreachable();
}
