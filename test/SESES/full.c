// RUN: %asm --fenceline=seses -O2 %s | FileCheck %s
// RUN: %asm --fenceline=seses=control-flow -O2 %s \
// RUN:   | FileCheck %s --check-prefix=FLOW --implicit-check-not=lfence
// RUN: %clang -O2 -S -o - %s | not FileCheck %s

// CHECK-LABEL: accesses:
// CHECK:      lfence
// CHECK-NEXT: movl (%rdi), %eax
// CHECK-NEXT: testl
// CHECK-NEXT: lfence
// CHECK-NEXT: je
// CHECK:      lfence
// CHECK-NEXT: movl %eax, (%rsi)
// CHECK:      lfence
// CHECK-NEXT: shlq $0, (%rsp)
// CHECK-NEXT: lfence
// CHECK-NEXT: retq
//
// FLOW-LABEL: accesses:
// FLOW:      shlq $0, (%rsp)
// FLOW-NEXT: lfence
// FLOW-NEXT: retq
void accesses(int *P, int *Q) {
  int Value = *P;
  if (Value)
    *Q = Value;
}

// The fence has to come between the load and the branch.
// CHECK-LABEL: through_memory:
// CHECK:      lfence
// CHECK-NEXT: movq (%rdi), %r11
// CHECK-NEXT: lfence
// CHECK-NEXT: jmpq *%r11
//
// FLOW-LABEL: through_memory:
// FLOW:      movq (%rdi), %r11
// FLOW-NEXT: lfence
// FLOW-NEXT: jmpq *%r11
void through_memory(void (**F)(void)) { (*F)(); }

void outside(unsigned);

// CHECK-LABEL: variable_time:
// CHECK:      lfence
// CHECK-NEXT: divl
// CHECK:      movq outside@GOTPCREL(%rip), %r11
// CHECK-NEXT: lfence
// CHECK-NEXT: jmpq *%r11
//
// FLOW-LABEL: variable_time:
// FLOW: lfence
void variable_time(unsigned X, unsigned Y) { outside(X / Y); }
