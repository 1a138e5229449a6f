# Shorthand for the oracle's own tests.

	.macro	function name
	.globl	\name
\name:
	.endm

# Leaves for the next `9:` unless %rdi is in bounds.
	.macro	check
	cmpq	Size(%rip), %rdi
	jae	9f
	.endm

	.macro	fetch
	leaq	Bytes(%rip), %rax
	movzbl	(%rax,%rdi), %eax
	.endm

	.macro	transmit
	movzbl	%al, %eax
	leaq	Probe(%rip), %rcx
	movb	(%rcx,%rax), %al
	.endm

	.section .note.GNU-stack, "", @progbits
	.text
