# In a static program, ifunc resolvers and all that they call run while the FS
# base is still zero. This points it at a scratch word until the C library sets
# up the real TLS. It changes no register but the flags, so it cannot be C.
# One copy serves all options, so it is fenced throughout.

	.section .text.__fenceline_depth_early,"axG",@progbits,__fenceline_depth_early,comdat
	.weak	__fenceline_depth_early
	.hidden	__fenceline_depth_early
	.type	__fenceline_depth_early, @function
__fenceline_depth_early:
	.cfi_startproc
.irp register, %rax, %rcx, %rsi, %rdi, %r11
	lfence
	pushq	\register
	.cfi_adjust_cfa_offset 8
.endr
# arch_prctl(ARCH_GET_FS). If that is refused, a C library is running already.
	lfence
	pushq	$1
	.cfi_adjust_cfa_offset 8
	movl	$158, %eax
	movl	$0x1003, %edi
	movq	%rsp, %rsi
	lfence
	syscall
	lfence
	popq	%rax
	.cfi_adjust_cfa_offset -8
	testq	%rax, %rax
	lfence
	jnz	1f
# arch_prctl(ARCH_SET_FS)
	lfence
	movq	__fenceline_depth@gottpoff(%rip), %rax
	leaq	.Lfenceline_depth_scratch(%rip), %rsi
	subq	%rax, %rsi
	movl	$158, %eax
	movl	$0x1002, %edi
	lfence
	syscall
1:
.irp register, %r11, %rdi, %rsi, %rcx, %rax
	lfence
	popq	\register
	.cfi_adjust_cfa_offset -8
.endr
	lfence
	shlq	$0, (%rsp)
	lfence
	retq
	int3
	.cfi_endproc
	.size	__fenceline_depth_early, . - __fenceline_depth_early

	.section .bss.__fenceline_depth_early,"awG",@nobits,__fenceline_depth_early,comdat
	.p2align 2
.Lfenceline_depth_scratch:
	.zero	4
