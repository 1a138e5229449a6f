// Masks go where they run least often, and a comparison may need none.
// RUN: %asm --fenceline=slh -O2 %s | FileCheck %s
// RUN: %asm --fenceline=slh,slh-budget=0 -O2 %s | FileCheck %s --check-prefix=EAGER
// RUN: %asm --fenceline=slh -O2 -g -Rpass=fenceline %s -o %t.s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %asm --fenceline=slh,slh-budget=0 -O2 -Rpass=fenceline %s -o %t.s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BUDGET

// BUDGET: ran past 'slh-budget', so every load is masked

static volatile int Global;
extern volatile char Table[] __attribute__((visibility("hidden")));

// CHECK-LABEL: after_the_loop:
// CHECK:     addq (%rdi), %rax
// CHECK-NOT: orq
// CHECK:     j{{n?e}}
// CHECK:     orq %r10, %rax
// EAGER-LABEL: after_the_loop:
// EAGER:      addq (%rdi), %rax
// EAGER-NEXT: orq %r10, %rax
long after_the_loop(const long *P, const long *End) {
  long Sum = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  do
    Sum += *P++;
  while (P != End);
  return Sum;
}

// CHECK-LABEL: guarded:
// CHECK:      cmpb $7, (%rdi)
// CHECK-NEXT: movq %r10, [[SAVED:%r..]]
// CHECK-NEXT: cmoveq {{.*}}, %r10
// CHECK:      testq %r10, %r10
// CHECK-NEXT: jne [[RARE:.LBB[0-9_]+]]
// CHECK:      [[RARE]]:
// CHECK-NEXT: movq [[SAVED]], %r10
// CHECK-NEXT: cmoveq {{.*}}, %r10
void guarded(const char *P) {
  // REMARK: cut.c:[[@LINE+1]]:{{.*}} guard: the load at {{.*}} reaches the branch
  if (__builtin_expect_with_probability(*P == 7, 1, 0.01))
    Global = 1;
}

// The comparison does not wait for the mask that the value needs later.
// CHECK-LABEL: compared_then_used:
// CHECK:      movq (%rdi), [[VALUE:%r[a-z]+]]
// CHECK-NOT:  orq
// CHECK:      movq %r10, [[SAVED:%r..]]
// CHECK-NEXT: cmov{{.*}}, %r10
// CHECK-NEXT: orq [[SAVED]], [[VALUE]]
// CHECK-NEXT: testq %r10, %r10
// RUN: %asm --fenceline=slh -O2 %s -o %t.s && %clang -c %t.s -o %t.o
// RUN: %audit --require=slh %t.o
// RUN: sed -E '/orq.%%r(ax|cx|dx|si|di), %%r/d' %t.s | %clang -c -xassembler - -o %t.o
// RUN: %finding %audit --require=slh %t.o
long compared_then_used(const long *P) {
  long Value;
  do
    Value = *P++;
  while (Value > 0 && (Global = (int)Value));
  return Value;
}

// With a value for each register that needs no saving, there is still one for
// the guard.
// CHECK-LABEL: crowded:
// CHECK:       cmpb $7, (%r{{.*}})
// CHECK:       movq %r10,
// CHECK-NEXT:  cmov
void crowded(const char *P) {
  long A = 0, B = 0, C = 0, D = 0, E = 0, F = 0, G = 0;
  do
    asm volatile(""
                 : "+r"(A), "+r"(B), "+r"(C), "+r"(D), "+r"(E), "+r"(F),
                   "+r"(G));
  while (*P++ != 7);
}

// Nothing needs the loaded value, but a mispredicted return could.
// CHECK-LABEL: dead:
// CHECK:      movl (%rdi), %eax
// CHECK-NEXT: xorl %eax, %eax
void dead(const volatile int *P) { (void)*P; }

// CHECK-LABEL: stored:
// CHECK:       orq %r10, %rax
void stored(const int *P) {
  int Value = *P;
  // REMARK: mask of %rax: the load at {{.*}}cut.c:[[@LINE-1]]:{{[0-9]+}} reaches the store at {{.*}}cut.c:[[@LINE+1]]
  Global = Value;
}

// The index needs a mask anyway. On the whole address it serves the result too.
// CHECK-LABEL: indexed:
// CHECK:       movzbl (%rdi),
// CHECK-NEXT:  leaq ({{.*}}), [[SUM:%r..]]
// CHECK-NEXT:  orq %r10, [[SUM]]
// CHECK-NEXT:  movzbl ([[SUM]]), %eax
// CHECK-NEXT:  retq
unsigned indexed(const unsigned char *P, const unsigned char *Kinds) {
  return Kinds[*P];
}

// A mask straight after the load would hold up the arithmetic for the address.
// CHECK-LABEL: late:
// CHECK:       movq (%rdi), %rax
// CHECK-NEXT:  movl %eax, %e[[INDEX:..]]
// CHECK-NOT:   orq %r10, %r[[INDEX]]
// CHECK:       andl $127, %e[[INDEX]]
unsigned long late(const unsigned long *P, char *Marks) {
  unsigned long Word = *P;
  Marks[(Word >> 9) & 127] = 1;
  return Word;
}

// One fence is cheaper than this many masks.
// CHECK-LABEL: heavy:
// CHECK:     lfence
// CHECK-NOT: orq
// CHECK:     retq
void heavy(const volatile unsigned char *P) {
#pragma clang loop unroll(full)
  for (int I = 0; I != 70; ++I)
    Table[P[I]] = 0;
}
