# Each way in which masks stand in for a fence in hand-written code.

	.macro	function name, binding=globl
	.\binding \name
	.type	\name, @function
\name:
	.endm
	.macro	transmit
	movzbl	%al, %eax
	shll	$6, %eax
	leaq	Probe(%rip), %rcx
	movb	(%rcx,%rax), %al
	.endm
	.macro	unless_in_bounds label
	cmpq	$16, %rdi
	jae	\label
	.endm

# LITMUS memory-secret: on_edge(1); on_edge(FAR)
	function on_edge
	unless_in_bounds 1f
	leaq	Bytes(%rip), %rdx
	movb	(%rdx,%rdi), %al
	transmit
1:	ret

# The loop runs once too often, with the flags live throughout.
# LITMUS memory-secret: past_the_end(Bytes, 1); past_the_end(HIDDEN - 8, 0)
	function past_the_end
	xorl	%eax, %eax
	incq	%rsi
	jmp	2f
1:	adcb	8(%rdi), %al
	leaq	8(%rdi), %rdi
2:	decq	%rsi
	jnz	1b
	adcb	$0, %al
	transmit
	jmp	3f
3:	ret

# LITMUS memory-secret: in_routine(1); in_routine(FAR)
	function fetch, local
	leaq	Bytes(%rip), %rdx
	addq	%rdi, %rdx
	movb	(%rdx), %al
	transmit
	ret
	function in_routine
	unless_in_bounds 1f
	call	fetch
	xorl	%eax, %eax
1:	ret

# The second return is predicted to the first site, with an index out of bounds.
# LITMUS memory-secret: wrong_site(FAR)
	function idle, local
	xorl	%eax, %eax
	ret
	function wrong_site
	movq	%rdi, %rsi
	xorl	%edi, %edi
	call	idle
	leaq	Bytes(%rip), %rdx
	addq	%rdi, %rdx
	movzbl	(%rdx), %eax
	transmit
	movq	%rsi, %rdi
	call	idle
	ret

# LITMUS memory-secret: stray_store(Words, 1, 0); stray_store(STACK, 0, plain_gadget)
	function stray_store
	testq	%rsi, %rsi
	jz	1f
	movq	%rdx, (%rdi)
1:	ret

# LITMUS register-secret: secret_pointer(Bytes, 1); secret_pointer(SECRET, 0)
	function secret_pointer
	testq	%rsi, %rsi
	jz	1f
	movb	(%rdi), %al
1:	ret

# LITMUS register-secret: secret_count(0, 1); secret_count(SECRET, 0)
	function secret_count
	testq	%rsi, %rsi
	jz	1f
	testb	$1, %dil
	jz	1f
	nop
1:	ret

# No register holds what the second branch compares.
# LITMUS register-secret: secret_in_memory(1, 0); secret_in_memory(0, SECRET)
	function secret_in_memory
	movq	%rsi, -8(%rsp)
	testq	%rdi, %rdi
	jz	1f
	testb	$1, -8(%rsp)
	jz	1f
	nop
1:	xorl	%eax, %eax
	ret

	.section .note.GNU-stack, "", @progbits
