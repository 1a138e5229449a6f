# Two functions with no size share their ends, as in libsodium's Salsa20.
# RUN: %fenceline-cc --fenceline=slh -shared %s -o %t.so
# RUN: %audit --require=slh %t.so

	.text
	.globl	first
	.type	first, @function
first:	movq	(%rsi), %rdi
	jmp	._shared

	.globl	second
	.type	second, @function
second:	movq	(%rdi), %rdi
._shared:
	movq	(%rdi), %rax
	movq	%rax, (%rdx)
1:	addq	(%rdi), %rax
	decq	%rcx
	jnz	1b
	ret

	.section .note.GNU-stack, "", @progbits
