// The MIR between two stages says how each `asm` statement is protected.
//
// RUN: %clang -O2 -S -emit-llvm %s -o %t.ll
// RUN: %llc -fenceline-slh -stop-after=fenceline-harden %t.ll -o %t.mir
// RUN: FileCheck %s < %t.mir
// RUN: %llc -run-pass=fenceline-fence %t.mir -o - | FileCheck %s

// CHECK-LABEL: name: lifted
// CHECK:      ADD64rm
// CHECK-NEXT: OR64rr $rax, $r10
// CHECK-NEXT: INLINEASM &""
long lifted(long Sum, const long *P) {
  __asm__("addq %1, %0" : "+r"(Sum) : "m"(*P) : "cc");
  return Sum;
}

// LLVM 23 cannot read an "m" operand back from MIR.
// CHECK-LABEL: name: covered
// CHECK: INLINEASM &"1: lock; incl ($0){{.*}} &fenceline.covered,
void covered(int *P) {
  __asm__ volatile("1: lock; incl (%0)" : : "r"(P) : "memory");
}

// CHECK-LABEL: name: sharesState
// CHECK: INLINEASM {{.*}} &fenceline.shares-state, {{.*}} implicit $r10
void sharesState(int *P, int N) {
  __asm__ volatile("1: incl (%1); decl %0; jnz 1b"
                   : "+r"(N)
                   : "r"(P)
                   : "cc", "memory");
}

// CHECK-LABEL: name: separate
// CHECK:     LFENCE
// CHECK:     INLINEASM {{.*}}syscall
// CHECK-NOT: &fenceline.
// CHECK:     LFENCE
void separate(void) { __asm__ volatile("syscall" ::: "rcx", "r11", "memory"); }
