// The branch, the load and the leak are all inside the assembly.
#include "../../Oracle/Inputs/support/litmus.h"

#define LEAK "movzbl (%2,%0), %k0; shll $6, %k0; movb (%3,%0), %b0;"
#define OPERANDS : "+&r"(I) : "m"(Size), "r"(Bytes), "r"(Probe) : "cc", "memory"

// LITMUS memory-secret: not_taken(1); not_taken(FAR)
void not_taken(size_t I) {
  __asm__ volatile("cmpq %1, %0; jae 1f;" LEAK "1:" OPERANDS);
}

// LITMUS memory-secret: taken(1); taken(FAR)
void taken(size_t I) {
  __asm__ volatile("cmpq %1, %0; jb 1f; jmp 2f; 1:" LEAK "2:" OPERANDS);
}

// The bytes are those of LEAK, with fixed registers.
// LITMUS memory-secret: in_bytes(1); in_bytes(FAR)
void in_bytes(size_t I) {
  __asm__ volatile("cmpq %1, %0; jae 1f;"
                   ".byte 0x0f, 0xb6, 0x3c, 0x3e, 0xc1, 0xe7, 6, 0x8a, 4, 0x3a;"
                   "1:"
                   : "+D"(I)
                   : "m"(Size), "S"(Bytes), "d"(Probe)
                   : "rax", "cc", "memory");
}

// LITMUS injected: injected_index(0)
void injected_index(size_t I) { __asm__ volatile(LEAK OPERANDS); }
