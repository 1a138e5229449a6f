# A thread has one return stack, so all modules must use one counter. An
# exported symbol would not do: version scripts, RTLD_LOCAL and executables
# that export nothing all split it. Instead, a module that owns a counter says
# so in an ELF note, and each library looks for one when it is loaded.
#
#   type 0x44450001  the counter's offset from the thread pointer
#   type 0x44450002  the distance to a word with that offset, or with zero

	.section .bss.__fenceline_depth_distance,"awG",@nobits,__fenceline_depth_distance,comdat
	.weak	__fenceline_depth_distance
	.hidden	__fenceline_depth_distance
	.type	__fenceline_depth_distance, @object
	.p2align 3
# 0: from this module's own counter to the one in use.
# 8: the offset that this module offers.  12: whether it has looked.
__fenceline_depth_distance:
	.zero	16
	.size	__fenceline_depth_distance, 16

	.section .note.fenceline.depth,"aG",@note,__fenceline_depth_distance,comdat
	.p2align 2
	.long	10, 4, 0x44450002
	.asciz	"Fenceline"
	.p2align 2
	.long	__fenceline_depth_distance + 8 - .

	.section .init_array.00001,"awG",@init_array,__fenceline_depth_distance,comdat
	.p2align 3
	.quad	__fenceline_depth_share

# Weak, unless the program itself uses them.
	.weakref __fenceline_depth_iterate, dl_iterate_phdr
	.weakref __fenceline_depth_dlopen, dlopen

	.section .text.__fenceline_depth_share,"axG",@progbits,__fenceline_depth_distance,comdat
	.weak	__fenceline_depth_share
	.hidden	__fenceline_depth_share
	.type	__fenceline_depth_share, @function
__fenceline_depth_share:
	.cfi_startproc
	endbr64
# 0(%rsp): the offset that was found.  8(%rsp): the name of its module.
	subq	$24, %rsp
	.cfi_adjust_cfa_offset 24
	btsl	$0, __fenceline_depth_distance+12(%rip)
	jc	2f
	movq	__fenceline_depth_iterate@GOTPCREL(%rip), %rax
	testq	%rax, %rax
	jz	1f
	leaq	__fenceline_depth_search(%rip), %rdi
	movq	%rsp, %rsi
	lfence
	callq	*%rax
	testl	%eax, %eax
	jz	1f
	movq	__fenceline_depth@gottpoff(%rip), %rcx
	movq	(%rsp), %rax
	subq	%rcx, %rax
	movq	%rax, __fenceline_depth_distance(%rip)
# The owner's TLS has to outlive us. The executable has an empty name.
	movq	8(%rsp), %rdi
	cmpb	$0, (%rdi)
	je	2f
	movq	__fenceline_depth_dlopen@GOTPCREL(%rip), %rax
	testq	%rax, %rax
	jz	2f
# RTLD_LAZY, RTLD_NOLOAD and RTLD_NODELETE
	movl	$0x1005, %esi
	lfence
	callq	*%rax
	jmp	2f
1:	movq	__fenceline_depth@gottpoff(%rip), %rax
	movl	%eax, __fenceline_depth_distance+8(%rip)
2:	addq	$24, %rsp
	.cfi_adjust_cfa_offset -24
	shlq	$0, (%rsp)
	lfence
	retq
	int3
	.cfi_endproc
	.size	__fenceline_depth_share, . - __fenceline_depth_share

# The callback of dl_iterate_phdr: %rdi is the module, %rdx the result.
	.weak	__fenceline_depth_search
	.hidden	__fenceline_depth_search
	.type	__fenceline_depth_search, @function
__fenceline_depth_search:
	.cfi_startproc
	endbr64
	movq	16(%rdi), %r8
	movzwl	24(%rdi), %r9d
	subq	$56, %r8
# For each program header %r8 of type PT_NOTE and alignment 4:
1:	xorl	%eax, %eax
	addq	$56, %r8
	decl	%r9d
	js	5f
	cmpl	$4, (%r8)
	jne	1b
	cmpq	$4, 48(%r8)
	jne	1b
	movq	(%rdi), %rsi
	addq	16(%r8), %rsi
	movq	40(%r8), %r10
	leaq	-28(%rsi,%r10), %r10
# For each note %rsi that has room to be one of ours:
2:	cmpq	%r10, %rsi
	ja	1b
# The sizes of the name and the value, then "Fencelin".
	movabsq	$0x40000000a, %rax
	cmpq	%rax, (%rsi)
	jne	4f
	movabsq	$0x6e696c65636e6546, %rax
	cmpq	%rax, 12(%rsi)
	jne	4f
	movslq	24(%rsi), %rax
	cmpl	$0x44450001, 8(%rsi)
	je	3f
	cmpl	$0x44450002, 8(%rsi)
	jne	4f
	movslq	24(%rsi,%rax), %rax
	testq	%rax, %rax
	jz	4f
3:	movq	%rax, (%rdx)
	movq	8(%rdi), %rax
	movq	%rax, 8(%rdx)
	movl	$1, %eax
	jmp	5f
4:	movl	(%rsi), %eax
	movl	4(%rsi), %ecx
	leaq	15(%rsi,%rax), %rsi
	andq	$-4, %rsi
	leaq	3(%rsi,%rcx), %rsi
	andq	$-4, %rsi
	jmp	2b
5:	shlq	$0, (%rsp)
	lfence
	retq
	int3
	.cfi_endproc
	.size	__fenceline_depth_search, . - __fenceline_depth_search
