// The statements that are commonest in Linux need no fence.
// DEFINE: %{cc} = %fenceline-cc --fenceline=%{list},linux -O2 -mcmodel=kernel \
// DEFINE:   -fno-pic -mno-red-zone -mno-sse -pg -mfentry \
// DEFINE:   -fcf-protection=branch -mllvm -verify-machineinstrs %s
// DEFINE: %{list} = slh
// RUN: %{cc} -S -o - | tee %t.s | FileCheck %s
//
// Linux's build turns each call of the tracer into a no-op.
// DEFINE: %{check} = sed 's/callq.__fentry__.*/nopl 8(%%rax,%%rax)/' \
// DEFINE:   | %clang -c -xassembler - -o %t.o && %audit --require=%{list},linux %t.o
// RUN: cat %t.s | %{check}
// RUN: sed '/^keyed:/,/cfi_endproc/{/orq.%r10/d}' %t.s | %{check} > %t.out; \
// RUN:   grep 'slh-address in keyed' %t.out
// REDEFINE: %{list} = slh=strong
// RUN: %{cc} -S -o - | %{check}

extern long Current, Features;

// CHECK-LABEL: withoutInterrupts:
// CHECK:      endbr64
// CHECK-NEXT: callq __fentry__
// CHECK-NOT:  lfence
// CHECK:      retq
long withoutInterrupts(long *Counter) {
  long Flags, Task;
  __asm__ volatile("pushf; pop %0" : "=rm"(Flags) : : "memory");
  __asm__ volatile("cli" ::: "memory");
  __asm__("movq %%gs:%1, %0" : "=r"(Task) : "m"(Current));
  __asm__ volatile(".pushsection .smp_locks,\"a\"; .long 671f - .; .popsection;"
                   "671: lock; incq %0"
                   : "+m"(*Counter));
  __asm__ volatile("sti" ::: "memory");
  return Flags + Task;
}

// CHECK-LABEL: keyed:
// CHECK-NOT: lfence
// CHECK:     orq %r10
// CHECK-NOT: lfence
// CHECK:     retq
long keyed(const long *Index, const long *Table) {
  long N = *Index;
  __asm__ goto("1: .byte 0x0f, 0x1f, 0x44, 0, 0\n"
               ".pushsection __jump_table, \"aw\"\n"
               ".long 1b - ., %l0 - .; .quad 0\n"
               ".popsection" :: ::Enabled);
  return N;
Enabled:
  return Table[N];
}

// Only the test that runs before patching has fences.
// CHECK-LABEL: byFeature:
// CHECK-NOT: lfence
// CHECK:     .section .altinstr_aux
// CHECK:     lfence
// CHECK:     .text
// CHECK-NOT: lfence
// CHECK:     retq
long byFeature(const long *const *P) {
  __asm__ goto("1: jmp 6f; 2:\n"
               ".pushsection .altinstructions, \"a\"\n"
               ".long 1b - ., 4f - ., 0; .byte 2b - 1b, 5f - 4f\n"
               ".long 1b - ., 4f - ., 1; .byte 2b - 1b, 0\n"
               ".popsection\n"
               ".pushsection .altinstr_replacement, \"ax\"\n"
               "4: jmp %l2; 5:\n"
               ".popsection\n"
               ".pushsection .altinstr_aux, \"ax\"\n"
               "6: testb $1, %a0; jnz %l1; jmp %l2\n"
               ".popsection" ::"i"(&Features)::Yes,
               No);
Yes:
  return **P;
No:
  return 0;
}

// A call may go wrong, in a patch too.
// CHECK-LABEL: patchedCall:
// CHECK:      lfence
// CHECK:      #NO_APP
// CHECK-NEXT: lfence
void patchedCall(void) {
  __asm__ volatile("1: .skip 5, 0x90; 2:\n"
                   ".pushsection .altinstructions, \"a\"\n"
                   ".long 1b - ., 4f - ., 0; .byte 2b - 1b, 5f - 4f\n"
                   ".popsection\n"
                   ".pushsection .altinstr_replacement, \"ax\"\n"
                   "4: call flush; 5:\n"
                   ".popsection" ::
                       : "memory");
}

// Code in any other section comes back to a fence.
// CHECK-LABEL: byOtherSection:
// CHECK:      Inline asm indirect target
// CHECK:      lfence
long byOtherSection(const long *const *P) {
  __asm__ goto("jmp 6f\n"
               ".pushsection .elsewhere, \"ax\"\n"
               "6: testb $1, %a0; jnz %l1; jmp %l2\n"
               ".popsection" ::"i"(&Features)::Yes,
               No);
Yes:
  return **P;
No:
  return 0;
}
