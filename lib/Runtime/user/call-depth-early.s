# In a static program, ifunc resolvers and all that they call run while the FS
# base is still zero. This points it at a scratch word until the C library sets
# up the real TLS. It changes no register but the flags.

	.section .text.__fenceline_depth_early,"axG",@progbits,__fenceline_depth_early,comdat
	.weak	__fenceline_depth_early
	.hidden	__fenceline_depth_early
	.type	__fenceline_depth_early, @function
__fenceline_depth_early:
	.cfi_startproc
.irp register, %rax, %rcx, %rsi, %rdi, %r11
	pushq	\register
	.cfi_adjust_cfa_offset 8
.endr
# arch_prctl(ARCH_GET_FS). If that is refused, a C library is running already.
	pushq	$1
	.cfi_adjust_cfa_offset 8
	movl	$158, %eax
	movl	$0x1003, %edi
	movq	%rsp, %rsi
	syscall
	popq	%rax
	.cfi_adjust_cfa_offset -8
	testq	%rax, %rax
	jnz	1f
# arch_prctl(ARCH_SET_FS)
	movq	__fenceline_depth@gottpoff(%rip), %rax
	leaq	.Lfenceline_depth_scratch(%rip), %rsi
	subq	%rax, %rsi
	movl	$158, %eax
	movl	$0x1002, %edi
	syscall
1:
.irp register, %r11, %rdi, %rsi, %rcx, %rax
	popq	\register
	.cfi_adjust_cfa_offset -8
.endr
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
