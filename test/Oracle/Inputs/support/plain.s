# Stands for the C library and other code that is not hardened; see litmus.h.
# The oracle recognises it by its section.

	.macro	define name
	.globl	\name
\name:
	.endm

	.macro	array name, size
	.balign	64
	# Masked addresses land just outside an array, where nothing may matter.
	.zero	64
	define	\name
	.zero	\size
	.endm

	.data
	.balign	8
	define	Size
	.quad	16
# HIDDEN in layout.py.
HiddenPointer:
	.quad	0x600000000000

	.bss
	array	Bytes, 256
	array	Words, 256
	array	Doubles, 256
	array	LongDoubles, 256
	array	Probe, 256 * 64
	array	Result, 8
	array	Key, 64
	# The oracle fills in, for each call site: start, end, landing pad.
	array	LandingPads, 64 * 24

	.section plain_text, "ax", @progbits

# Whoever can steer execution to an address of their choice comes here.
	define	plain_gadget
	movq	HiddenPointer(%rip), %rdi
	define	plain_transmit_at
	movzbl	(%rdi), %edi
	define	plain_transmit
	movzbl	%dil, %edi
	shll	$6, %edi
	leaq	Probe(%rip), %rax
	movzbl	(%rax,%rdi), %eax
	define	plain_nothing
	ret

	define	plain_transmit_double
	movq	%xmm0, %rdi
	jmp	plain_transmit

	define	plain_transmit_seventh
	movq	8(%rsp), %rdi
	jmp	plain_transmit_at

	define	plain_call
	pushq	%rax
	movq	%rdi, %rax
	movq	%rsi, %rdi
	movq	%rdx, %rsi
	call	*%rax
	movq	%rax, %rdi
	popq	%rax
	jmp	plain_transmit

	define	memcpy
	movq	%rdi, %rax
	movq	%rdx, %rcx
	shrq	$3, %rcx
	rep movsq
	movl	%edx, %ecx
	andl	$7, %ecx
	rep movsb
	ret

	define	memset
	movq	%rdi, %r8
	movl	%esi, %eax
	movq	%rdx, %rcx
	rep stosb
	movq	%r8, %rax
	ret

	define	_setjmp
	movq	%rbx, (%rdi)
	movq	%rbp, 8(%rdi)
	movq	%r12, 16(%rdi)
	movq	%r13, 24(%rdi)
	movq	%r14, 32(%rdi)
	movq	%r15, 40(%rdi)
	leaq	8(%rsp), %rax
	movq	%rax, 48(%rdi)
	movq	(%rsp), %rax
	movq	%rax, 56(%rdi)
	xorl	%eax, %eax
	ret

	define	_longjmp
	movl	%esi, %eax
	movq	(%rdi), %rbx
	movq	8(%rdi), %rbp
	movq	16(%rdi), %r12
	movq	24(%rdi), %r13
	movq	32(%rdi), %r14
	movq	40(%rdi), %r15
	movq	48(%rdi), %rsp
	jmp	*56(%rdi)

	define	plain_throw_if
	testl	%edi, %edi
	jz	plain_nothing
	define	plain_throw
	popq	%rcx
	leaq	LandingPads-24(%rip), %rax
1:	addq	$24, %rax
	cmpq	$0, (%rax)
	je	_Unwind_Resume
	cmpq	(%rax), %rcx
	jbe	1b
	cmpq	8(%rax), %rcx
	ja	1b
	movl	$1, %edx
	jmp	*16(%rax)

	define	__cxa_begin_catch
	define	__cxa_end_catch
	define	_pthread_cleanup_push
	define	_pthread_cleanup_pop
	ret

	define	pthread_atfork
	define	pthread_setcancelstate
	xorl	%eax, %eax
	ret

	define	__errno_location
	leaq	Result(%rip), %rax
	ret

	define	_Unwind_Resume
	define	_Unwind_Resume_or_Rethrow
	define	malloc
	define	malloc_usable_size
	define	realloc
	define	free
	define	__gxx_personality_v0
	define	__stack_chk_fail
	define	abort
	ud2

	.section .note.GNU-stack, "", @progbits
