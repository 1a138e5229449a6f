// A jump's destination may check the address of its slot in the table.
// DEFINE: %{check} = %fenceline-cc -O2 %s -o %t && %t && %audit --require=slh %t
// RUN: env FENCELINE=slh %{check}
// RUN: env FENCELINE=slh,randpoline=register %{check}
// RUN: %fenceline-cc --fenceline=slh -O2 -fbasic-block-sections=all %s -o %t && %t
// RUN: %audit --require=slh %t
// RUN: %fenceline-cc --fenceline=slh -O2 -fno-pic -no-pie -fcf-protection %s -o %t && %t
// RUN: %audit --require=slh %t
//
// RUN: %asm --fenceline=slh -O2 %s | tee %t.s | FileCheck %s
// RUN: %asm --fenceline=slh=strong -O2 %s | not FileCheck %s
//
// The audit fails if the slot is not handed over, or is not the jump's, or if a
// case takes another's for its own.
// DEFINE: %{fails} = %t.s | %clang -xassembler - -o %t && %finding %audit --require=slh %t
// RUN: sed -E '/movq.%%r[a-z0-9]+, %%r10$/{N;s/.*\n(.*jmpq)/\1/}' %{fails}
// RUN: sed -E '/movq.%%r[a-z0-9]+, %%r10$/{N;s/.*\n(.*jmpq)/movq %%rdi, %%r10;\1/}' %{fails}
// RUN: sed 's/addq.$8, %%r11/addq $16, %%r11/' %{fails}

// CHECK-LABEL: run:
// CHECK:       movq {{%r.*}}, %r10{{[[:space:]]+}}jmpq *%r11
// CHECK:       addq $8, %r11
// CHECK-NEXT:  subq %r11, %r10
__attribute__((noinline)) long run(const unsigned char *Code, long **Data) {
  static void *const Labels[] = {&&Add, &&Double, &&End, &&Twice, &&Twice};
  long Sum = 0;
  goto *Labels[*Code++];
Add:
  Sum += **Data++;
  goto *Labels[*Code++];
Double:
  Sum *= 2 + **Data;
  goto *Labels[*Code++];
Twice:
  Sum -= **Data;
  goto *Labels[*Code++];
End:
  return Sum;
}

// These labels are copied out of their table, so no jump has a slot.
// CHECK-LABEL: threaded:
// CHECK-NOT:   Labels(%rip), %r11
// CHECK-LABEL: main:
__attribute__((noinline)) long threaded(int First) {
  static void *const Labels[] = {&&One, &&Two, &&End};
  void *volatile Code[] = {Labels[First], Labels[1 - First], Labels[2]};
  void *volatile *Next = Code;
  long Sum = 0;
  goto **Next++;
One:
  Sum += 1;
  goto **Next++;
Two:
  Sum *= 5;
  goto **Next++;
End:
  return Sum;
}

int main(void) {
  long Three = 3, *Data[] = {&Three, &Three, &Three};
  const unsigned char Code[] = {0, 1, 3, 0, 4, 2};
  return run(Code, Data) != 12 || threaded(0) != 5 || threaded(1) != 1;
}
