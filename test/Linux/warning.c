// Linux resumes after the trap of a WARN. What follows may be a mark for
// objtool or a static key, which look like padding.
//
// RUN: %fenceline-cc --fenceline=slh,linux -O2 -mcmodel=kernel -fno-pic \
// RUN:   -mno-red-zone -c %s -o %t.o
// RUN: %audit --require=slh,linux %t.o
// RUN: %clang -O2 -fno-pic -c %s -o %t.o
// RUN: %finding %audit --require=slh,linux %t.o

long warnAndTrace(const long *const *P, long N) {
  if (N < 0)
    return 0;
  __asm__ volatile("ud2; nop");
  __asm__ goto("1: .byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n"
               ".pushsection __jump_table, \"aw\"\n"
               ".long 1b - ., %l0 - .; .quad 0\n"
               ".popsection" ::
                   :
               : Traced);
  return *P[N];
Traced:
  return **P;
}

// The frame must stay known past a trap that a fence follows.
long warnAndSet(long Bit, long *Done) {
  _Alignas(64) volatile long Bits[8] = {0};
  if (Bit > 7)
    __asm__ volatile("ud2; nop; lfence" ::: "rbx");
  if (Bits[1])
    *Done = 1;
  return Bits[0];
}

long report(void);

// And past an iret to the next instruction, whose pushes are no arguments.
long flush(long Really, long *Done) {
  _Alignas(64) volatile long Bits[8] = {0};
  if (Really)
    __asm__ volatile(
        "mov %%ss, %%eax; push %%rax; push %%rsp; addq $8, (%%rsp)\n"
        "pushfq; mov %%cs, %%eax; push %%rax; push $1f; iretq; 1:" ::
            : "rax", "rbx", "memory");
  if (Bits[1])
    *Done = report();
  return Bits[0];
}
