// What gets a mask, and what needs none.
// RUN: %asm --fenceline=slh,slh-register-calls=false -O2 %s \
// RUN:   | FileCheck %s --implicit-check-not=lfence
// RUN: %clang -O2 -S -o - %s | not FileCheck %s

static volatile int Global;
extern char Table[] __attribute__((visibility("hidden")));

// CHECK-LABEL: by_value:
// CHECK:      movl (%rdi), %eax
// CHECK-NEXT: orq %r10, %rax
int by_value(int *P) { return *P; }

// CHECK-LABEL: by_address:
// CHECK:      orq %r10, %rdi
// CHECK-NEXT: movsd (%rdi), %xmm0
double by_address(double *P) { return *P; }

// CHECK-LABEL: sunk:
// CHECK:      movl ({{%r.i}}), %eax
// CHECK-NEXT: addl ({{%r.i}}), %eax
// CHECK-NEXT: orq %r10, %rax
// CHECK-NOT:  orq
// CHECK:      retq
int sunk(int *P, int *Q) { return *P + *Q; }

// CHECK-LABEL: already_masked:
// CHECK:      movq (%rdi), %rax
// CHECK-NEXT: orq %r10, %rax
// CHECK-NEXT: movl (%rax), %eax
// CHECK-NEXT: retq
int already_masked(int **P) { return **P; }

// CHECK-LABEL: constant:
// CHECK-NOT: r10
// CHECK:     retq
int constant(void) {
  volatile int Local = Global;
  return Local;
}

// CHECK-LABEL: compared:
// CHECK:      cmpb $7, (%rdi)
// CHECK-NEXT: sete %al
// CHECK-NEXT: orq %r10, %rax
int compared(char *P) { return *P == 7; }

// Masking the index alone would write to Table[-1].
// CHECK-LABEL: store:
// CHECK:      leaq ({{%r..}},{{%r..}}), [[SUM:%r..]]
// CHECK-NEXT: orq %r10, [[SUM]]
// CHECK-NEXT: movb $1, ([[SUM]])
void store(long I) { Table[I] = 1; }

// The masks go ahead of the chain, whose carry they would destroy.
// CHECK-LABEL: live_flags:
// CHECK:     orq %r10
// CHECK:     addq {{.*}}(%r
// CHECK-NOT: orq
// CHECK:     adcq {{.*}}(%r
void live_flags(unsigned __int128 *P, unsigned __int128 X) { *P += X; }
