# Live flags and a live %rax make a mask borrow a register. It comes back from
# the stack unmasked, so it must not be one that was masked earlier for later use.
# RUN: %fenceline-cc --fenceline=slh=strong -c %s -o %t.o
# RUN: %audit --require=slh=strong %t.o

.text
.globl rounds
.type rounds, @function
rounds:
  movq %rdi, %r11
1:
  subq $1, %rdx
  jz 2f
  movq %r10, (%r11)
  jmp 1b
2:
  movl 240(%r11), %eax
  movups (%r11), %xmm0
3:
  decl %eax
  movups (%r11), %xmm1
  leaq 16(%r11), %r11
  jnz 3b
  ret
.size rounds, . - rounds
.section .note.GNU-stack, "", @progbits
