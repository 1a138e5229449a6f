// An indirect call may read the popped address through its callee's copy of the
// stack pointer. Callees that leave none, or something else, work too.
// DEFINE: %{check} = %fenceline-cc -O2 %s -o %t && %t && %audit --require=slh %t
// RUN: env FENCELINE=slh %{check}
// RUN: env FENCELINE=slh,slh-budget=0 %{check}
// RUN: env FENCELINE=slh,randpoline %{check}
// RUN: env FENCELINE=slh,retpoline,call-depth,call-depth-strict %{check}
// RUN: %fenceline-cc --fenceline=slh,call-depth,call-depth-strict -O2 -fPIC -shared %s -o %t.so
// RUN: %audit --require=slh %t.so
//
// RUN: %asm --fenceline=slh -O2 %s | tee %t.s | FileCheck %s
// RUN: %asm --fenceline=slh=strong -O2 %s | FileCheck %s --check-prefix=NONE
// RUN: %asm --fenceline=slh -mcmodel=kernel -fno-pic -O2 %s | FileCheck %s --check-prefix=NONE
// RUN: %asm --fenceline=slh,randpoline -O2 %s | FileCheck %s --check-prefix=DIRECT
//
// The audit fails if a wrong copy is trusted or kept, if a wrong choice of the
// slow way is not tracked, or if the last branch shows what was read.
// DEFINE: %{fails} = %t.s | %clang -xassembler - -o %t && %finding %audit --require=slh %t
// RUN: sed '/movq.%%rsp, %%r11/,/cmovneq/{/cmovneq/d}' %{fails}
// RUN: sed 's/cmpq.%%r11, %%rsp/cmpq %%rsp, %%rsp/' %{fails}
// RUN: sed '/movq.%%rsp, %%r11/d' %{fails}
// RUN: sed 's/setne\(.*\)/movb $1,\1/' %{fails}
// RUN: sed '/cmpq.-8(%%r11)/,/testq/{/testq/d}' %{fails}
// RUN: sed '/cmpq.-8(%%r11)/,/cmovneq/{/cmovneq/d}' %{fails}

// NONE-NOT: -8(%r11)

#include <stdlib.h>

// CHECK-LABEL: walk:
// CHECK:       callq *%r11
// CHECK:       cmpq %r11, %rsp
// CHECK-NEXT:  je [[SAME:.LBB[0-9_]+]]
// CHECK:       movq %rsp, %r11
// CHECK-NEXT:  [[SAME]]:
// CHECK-NEXT:  cmovneq {{.*}}, %r10
// CHECK:       cmpq -8(%r11),
// CHECK:       testq %r10, %r10
// CHECK-NOT:   leaq 8(%rsp), %r11
// CHECK:       retq
__attribute__((noinline)) long walk(long (*Step)(long), long N,
                                    const long *Table) {
  return Table[Table[Step(N)]];
}

// CHECK-LABEL: member:
// CHECK:       cmpq -8(%r11),
long member(long (**Steps)(long)) { return Steps[1](3) + 1; }

// DIRECT-LABEL: direct:
// DIRECT:       getenv@GOTPCREL
// DIRECT-NOT:   -8(%r11)
// DIRECT:       retq
int direct(const char *Name) {
  while (getenv(Name))
    ++Name;
  return *Name;
}

// CHECK-LABEL: halve:
// CHECK:       leaq 8(%rsp), %r11
// CHECK:       orq %r10, %rsp
// CHECK-NEXT:  retq
long halve(long N) {
  static volatile int Odd;
  if (N & 1)
    Odd = 1;
  return N / 2;
}

static long leaveWildCopy(long N) {
  asm volatile("movq $1, %%r11" : : : "r10", "r11");
  return N;
}

int main(void) {
  long Table[] = {3, 2, 1, 0};
  long (*volatile Steps[])(long) = {halve, labs, leaveWildCopy};
  return walk(Steps[0], 7, Table) != 3 || walk(Steps[1], -2, Table) != 2 ||
         walk(Steps[2], 1, Table) != 1;
}
