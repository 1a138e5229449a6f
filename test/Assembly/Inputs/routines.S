// What people write by hand. caller.c checks the answers.

#define FUNCTION(Name) .globl Name; .type Name, @function; .balign 16; Name:

	.text
// The sum of some table entries. The fences push the loop's start out of reach.
FUNCTION(sum)
	movq	%rdi, %rcx
	xorl	%eax, %eax
	leaq	.Ltable(%rip), %rsi
	jrcxz	2f
1:
	.rept	25
	addl	-4(%rsi,%rcx,4), %eax
	.endr
	loop	1b
2:	.byte	0xf3, 0xc3
	.balign	16
.Ltable:
	.long	0x078b48, 0xc3, 3

// How many bytes are left after the first that differs, and the flags.
FUNCTION(compare)
	movq	%rdx, %rcx
	xorl	%eax, %eax
	repe; cmpsb
	setb	%al
	leal	(%rax,%rcx,2), %eax
	ret

// The divisor is in the red zone.
FUNCTION(divide)
	movl	%esi, -4(%rsp)
	movl	%edi, %eax
	cltd
	idivl	-4(%rsp)
	ret

// The flags and the red zone are live across the jump.
FUNCTION(choose)
	movq	$40, -8(%rsp)
	leaq	.Lcases(%rip), %rdx
	movslq	(%rdx,%rdi,4), %rax
	addq	%rdx, %rax
	stc
	jmp	*%rax
.Lfirst:
	movl	$1, %eax
	adcq	-8(%rsp), %rax
	ret
.Lsecond:
	movl	$7, %eax
	ret
	.section .rodata
.Lcases:
	.long	.Lfirst - .Lcases, .Lsecond - .Lcases
	.text

// abs((*First)(Second(X))), in Intel's syntax.
	.intel_syntax noprefix
FUNCTION(compose)
	push	rbx
	mov	rbx, rdi
	mov	edi, edx
	call	rsi
	mov	edi, eax
	call	qword ptr [rbx]
	mov	edi, eax
	pop	rbx
	jmp	abs@PLT

	.section .note.GNU-stack, "", @progbits
