// No wrong path starts in a statement that has no conditional branch.
// RUN: %asm --fenceline=slh -O2 %s | grep -vE '#.*APP|^\s*$' | FileCheck %s
// DEFINE: %{list} =
// DEFINE: %{run} = %fenceline-cc --fenceline=%{list} -O2 \
// DEFINE:   -mllvm -verify-machineinstrs %s -o %t && %t \
// DEFINE:   && %audit --require=%{list} %t
// REDEFINE: %{list} = slh
// RUN: %{run}
// REDEFINE: %{list} = slh=strong,retpoline
// RUN: %{run}
// REDEFINE: %{list} = slh=lfence
// RUN: %{run}
//
// RUN: %fenceline-cc --fenceline=slh -O2 -S %s -o - \
// RUN:   | sed '/^count:/,/retq/{/%r10, %rdi/d}' | %clang -c -xassembler - -o %t.o
// RUN: %finding %audit --require=slh %t.o | grep 'slh-store in count'

#define KEPT __attribute__((noinline))
#define LISTED_LOCK                                                            \
  ".pushsection locks,\"a\"; .long 1f - .; .popsection; 1: lock; "

// CHECK-LABEL: count:
// CHECK-NOT:  lfence
// CHECK:      orq %r10, %rdi
// CHECK-NOT:  lfence
// CHECK:      .text
// CHECK-NEXT: .Ltmp{{.*}}:
// CHECK-NEXT: lock
// CHECK-NOT:  lfence
// CHECK:      retq
KEPT void count(int *Counter) {
  __asm__ volatile(LISTED_LOCK "incl %0" : "+m"(*Counter));
}

// The address is summed first, in a register that the statement leaves alone.
// CHECK-LABEL: countFar:
// CHECK:      leaq 8000(%rdi), [[COPY:%r[a-z0-9]+]]
// CHECK-NEXT: orq %r10, [[COPY]]
// CHECK-NOT:  lfence
// CHECK:      xaddl %eax, ([[COPY]])
KEPT int countFar(int *Counters) {
  int Old;
  __asm__ volatile("movl $2, %0; " LISTED_LOCK "xaddl %0, %1"
                   : "=&a"(Old), "+m"(Counters[2000]));
  return Old;
}

// What is stored must be no secret.
// CHECK-LABEL: passOn:
// CHECK:     movq (%rsi), [[VALUE:%r[a-z0-9]+]]
// CHECK-DAG: orq %r10, [[VALUE]]
// CHECK-DAG: orq %r10, %rdi
// CHECK-NOT: lfence
// CHECK:     movq [[VALUE]], 8(%rdi)
KEPT void passOn(long *To, const long *From) {
  __asm__ volatile("1: movq %1, 8(%0)" ::"r"(To), "r"(*From) : "memory");
}

// The second address comes from the first load, so no mask can come before it.
// CHECK-LABEL: chase:
// CHECK:      lfence
// CHECK-NEXT: .Ltmp{{.*}}:
// CHECK-NOT:  lfence
// CHECK:      retq
KEPT long chase(void *P) {
  __asm__ volatile("1: movq (%0), %0; movq (%0), %0" : "+r"(P) : : "memory");
  return (long)P;
}

// CHECK-LABEL: branchAway:
// CHECK:      # Inline asm indirect target
// CHECK:      lfence
KEPT long branchAway(long Index, const long *Table) {
  __asm__ goto("testq %0, %0; jnz %l1" ::"r"(Index) : "cc" : Away);
  return 0;
Away:
  return Table[Index];
}

// Other code could jump to this label through a pointer.
// CHECK-LABEL: hasEntry:
// CHECK:      entry_in_the_middle:
// CHECK-NEXT: nop
// CHECK-NEXT: lfence
KEPT void hasEntry(void) { __asm__ volatile("entry_in_the_middle: nop"); }

// The statement alone looks straight, but not after the one before it.
// CHECK-LABEL: redefined:
// CHECK:      jne
// CHECK:      lfence
// CHECK:      retq
KEPT long redefined(long N) {
  __asm__ volatile(".macro pause; 2: decq %rax; jnz 2b; .endm");
  __asm__ volatile("1: pause" : "+a"(N) : : "cc");
  __asm__ volatile(".purgem pause");
  return N;
}

int main(int Count, char **Words) {
  (void)Words;
  static int Counters[2001];
  long Table[] = {Count, 7}, *Pointer = Table + 1;
  count(Counters + 2000 * Count);
  hasEntry();
  if (countFar(Counters + Count - 1) != 1 || Counters[2000] != 3 ||
      chase((void *)&Pointer) != 7 || branchAway(Count, Table) != 7 ||
      redefined(Count + 3) != 0)
    return 1;
  passOn(Table, Table);
  return Table[1] != 1;
}
