# work() in assembly, with the unwind rules that hardening has to keep true.

.macro function name
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size	\name, . - \name
.endm

# A search, and then branches with the flags live and dead.
.macro search
	leaq	text(%rip), %rdi
1:	incq	%rdi
	cmpb	$0, (%rdi)
	jne	1b
	cmpb	$1, -1(%rdi)
	jb	2f
	je	2f
	cmpb	$2, -2(%rdi)
	jb	2f
	leaq	text(%rip), %rdi
	adcb	(%rdi), %dl
2:
.endm

	.text
function with_frame_pointer
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	search
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
end with_frame_pointer

.irp base, rax, rcx, r10, r11
function by_\base
	movq	%rsp, %\base
	.cfi_def_cfa_register %\base
	search
	.cfi_def_cfa_register %rsp
	xorq	%\base, %\base
	ret
end by_\base
.endr

# The frame's address is %r9 plus 8.
function by_expression
	movq	%rsp, %r9
	.cfi_escape 0x0f, 2, 0x79, 8
	search
	.cfi_def_cfa %rsp, 8
	xorl	%r9d, %r9d
	ret
end by_expression

function divides
	movl	$1, %eax
	xorl	%edx, %edx
	leaq	text(%rip), %rdi
	divl	(%rdi)
	ret
end divides

# A fence follows the pop.
function pops
	leaq	text(%rip), %rax
	testq	%rax, %rax
	jz	1f
	pushq	%rax
	.cfi_adjust_cfa_offset 8
	popq	%rax
	.cfi_adjust_cfa_offset -8
1:	movb	(%rax), %al
	ret
end pops

	.globl	gives_up
function gives_up
	pushq	%rax
	.cfi_adjust_cfa_offset 8
	callq	abort@PLT
end gives_up

	.globl	work
function work
	pushq	%rax
	.cfi_adjust_cfa_offset 8
.irp callee, with_frame_pointer, by_rax, by_rcx, by_r10, by_r11, by_expression, divides, pops
	callq	\callee
.endr
	popq	%rax
	.cfi_adjust_cfa_offset -8
	xorl	%eax, %eax
	ret
end work

	.section .rodata
text:	.asciz	"frames"
	.section .note.GNU-stack, "", @progbits
