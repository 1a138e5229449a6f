// Calls 400 functions of leaves.py with random registers, and prints a digest
// of the registers, the flags and the memory that it leaves. It is built plain.

#include <stdio.h>
#include <stdlib.h>

extern void (*const Leaves[])(void);
__asm__(
    ".pushsection .data.rel.ro; Leaves:; .altmacro;"
    ".macro entry n; .quad leaf\\n; .endm; n = 0;"
    ".rept 400; entry %n; n = n + 1; .endr; .quad 0; .noaltmacro; .popsection");

static unsigned char Buffer[128];
static unsigned long Data[7], Flags, Pointer;

static void call(void (*Leaf)(void)) {
  __asm__ volatile(
      "leaq -128(%%rsp), %%rsp; leaq %[Buffer], %%rsi; movq %%rsi, %%rdi;"
      ".irp r, rax, rcx, rdx, r8, r9, r10, r11; movq (%%rbx), %%\\r;"
      "addq $8, %%rbx; .endr; cmpq %%rax, %%rcx; callq *%[Leaf];"
      "pushfq; popq %[Flags]; subq %%rsi, %%rdi; movq %%rdi, %[Pointer];"
      ".irp r, r11, r10, r9, r8, rdx, rcx, rax; subq $8, %%rbx;"
      "movq %%\\r, (%%rbx); .endr; leaq 128(%%rsp), %%rsp"
      : [Flags] "=m"(Flags), [Pointer] "=m"(Pointer)
      : "b"(Data), [Leaf] "r"(Leaf), [Buffer] "m"(Buffer)
      : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
}

int main(void) {
  // All but the half carry, which xor leaves undefined.
  enum { DefinedFlags = 0x8c5 };
  for (int N = 0; Leaves[N]; ++N) {
    unsigned long Digest = 0;
    for (int Round = 0; Round != 100; ++Round) {
      for (int At = 0; At != 64; ++At)
        Buffer[At] = random() % 8;
      for (int At = 0; At != 7; ++At)
        Data[At] = random() % 8 - 2;
      call(Leaves[N]);
      Digest = Digest * 1000003 + (Flags & DefinedFlags) + (Pointer << 12);
      for (int At = 0; At != 7; ++At)
        Digest = Digest * 1000003 + Data[At];
      for (int At = 0; At != 64; ++At)
        Digest = Digest * 1000003 + Buffer[At];
    }
    printf("leaf%d %lx\n", N, Digest);
  }
}
