# Switches this module's accounting off at start-up, if both the CPU and the
# kernel say that the machine is not affected. The code is built switched on,
# so any doubt or failure leaves it on.
#
# Each site is a five-byte call, which becomes a nop, or a five-byte jump, which
# becomes a ret. Pages are patched in a private copy, which is made executable
# and then moved into place: safe beside running threads, and never writable
# and executable at once.

.macro fenceline_switch_begin name
	.weak	\name
	.hidden	\name
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro fenceline_switch_end name
	shlq	$0, (%rsp)
	lfence
	retq
	int3
	.cfi_endproc
	.size	\name, . - \name
.endm

	.section .bss.__fenceline_depth_off,"awG",@nobits,__fenceline_depth_off,comdat
	.weak	__fenceline_depth_off
	.hidden	__fenceline_depth_off
	.type	__fenceline_depth_off, @object
	.p2align 2
# 0: whether any site was switched off.  4: whether the choice has been made.
__fenceline_depth_off:
	.zero	8
	.size	__fenceline_depth_off, 8

	.section .init_array.00001,"awG",@init_array,__fenceline_depth_off,comdat
	.p2align 3
	.quad	__fenceline_depth_switch

	.section .rodata.__fenceline_depth_off,"aG",@progbits,__fenceline_depth_off,comdat
# Intel's family 6 models from Skylake to Rocket Lake that have Retbleed.
.Lfenceline_depth_models:
	.byte	0x4e, 0x55, 0x5e, 0x66, 0x7e, 0x8a, 0x8e, 0x9e, 0xa5, 0xa6, 0xa7
.Lfenceline_depth_report:
	.asciz	"/sys/devices/system/cpu/vulnerabilities/retbleed"
.Lfenceline_depth_verdict:
	.ascii	"Not affected\n"

	.weak	__start___fenceline_depth_optional, __stop___fenceline_depth_optional
	.hidden	__start___fenceline_depth_optional, __stop___fenceline_depth_optional

	.section .text.__fenceline_depth_switch,"axG",@progbits,__fenceline_depth_off,comdat

# Sets the zero flag if the CPU is a model that is known to be affected.
fenceline_switch_begin __fenceline_depth_cpu_is_affected
	movq	%rbx, %r8
	.cfi_register %rbx, %r8
	xorl	%eax, %eax
	cpuid
	movl	%ebx, %esi
	movl	$1, %eax
	cpuid
	movq	%r8, %rbx
	.cfi_restore %rbx
# "Genu", of GenuineIntel.
	cmpl	$0x756e6547, %esi
	jne	1f
	movl	%eax, %ecx
	andl	$0xf00, %ecx
	cmpl	$0x600, %ecx
	jne	1f
# The model is bits 19-16, then bits 7-4.
	movl	%eax, %ecx
	shrl	$12, %ecx
	andl	$0xf0, %ecx
	shrb	$4, %al
	orb	%cl, %al
	leaq	.Lfenceline_depth_models(%rip), %rdi
	movl	$.Lfenceline_depth_report - .Lfenceline_depth_models, %ecx
	repne scasb
1:
fenceline_switch_end __fenceline_depth_cpu_is_affected

# Sets the zero flag if the kernel's report reads "Not affected".
fenceline_switch_begin __fenceline_depth_kernel_says_safe
	subq	$16, %rsp
	.cfi_adjust_cfa_offset 16
# openat(AT_FDCWD, report, O_RDONLY and O_CLOEXEC)
	movl	$257, %eax
	movl	$-100, %edi
	leaq	.Lfenceline_depth_report(%rip), %rsi
	movl	$0x80000, %edx
	syscall
	testl	%eax, %eax
	js	1f
# read, close
	movl	%eax, %edi
	xorl	%eax, %eax
	movq	%rsp, %rsi
	movl	$16, %edx
	syscall
	movq	%rax, %rdx
	movl	$3, %eax
	syscall
	movl	$13, %ecx
	cmpq	%rcx, %rdx
	jne	1f
	leaq	.Lfenceline_depth_verdict(%rip), %rdi
	repe cmpsb
1:	leaq	16(%rsp), %rsp
	.cfi_adjust_cfa_offset -16
fenceline_switch_end __fenceline_depth_kernel_says_safe

# Patches the sites listed from %r12 up to %r13, which lie in the pages from
# %r14 up to %r15. Advances %r12. Sets the zero flag on success.
fenceline_switch_begin __fenceline_depth_patch
# mmap(0, size, PROT_READ and PROT_WRITE, MAP_PRIVATE and MAP_ANONYMOUS, -1, 0)
	movl	$9, %eax
	xorl	%edi, %edi
	movq	%r15, %rsi
	subq	%r14, %rsi
	movl	$3, %edx
	movl	$0x22, %r10d
	movq	$-1, %r8
	xorl	%r9d, %r9d
	syscall
	testq	%rax, %rax
	js	6f
	movq	%rax, %r9
	movq	%rsi, %rdx
	movq	%rsi, %rcx
	movq	%rax, %rdi
	movq	%r14, %rsi
	rep movsb
1:	movslq	(%r12), %rax
	leaq	1(%rax), %rcx
	cmpq	$1, %rcx
	jbe	3f
	addq	%r12, %rax
	subq	%r14, %rax
# Any other byte is a breakpoint, or padding that the assembler added.
	cmpb	$0xe8, (%r9,%rax)
	jne	2f
	movl	$0x00441f0f, (%r9,%rax)
	movb	$0, 4(%r9,%rax)
2:	cmpb	$0xe9, (%r9,%rax)
	jne	3f
	movb	$0xc3, (%r9,%rax)
	movl	$0xcccccccc, 1(%r9,%rax)
3:	addq	$4, %r12
	cmpq	%r13, %r12
	jb	1b
# mprotect(copy, size, PROT_READ and PROT_EXEC)
	movl	$10, %eax
	movq	%r9, %rdi
	movq	%rdx, %rsi
	movl	$5, %edx
	syscall
	testq	%rax, %rax
	jnz	5f
# mremap(copy, size, size, MREMAP_MAYMOVE and MREMAP_FIXED, pages)
	movl	$25, %eax
	movq	%rsi, %rdx
	movl	$3, %r10d
	movq	%r14, %r8
	syscall
	cmpq	%r14, %rax
	je	6f
# munmap(copy, size)
5:	movl	$11, %eax
	syscall
	orl	$1, %eax
6:
fenceline_switch_end __fenceline_depth_patch

fenceline_switch_begin __fenceline_depth_switch
	endbr64
.irp register, %rbx, %r12, %r13, %r14, %r15
	pushq	\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
.endr
	btsl	$0, __fenceline_depth_off+4(%rip)
	jc	6f
	callq	__fenceline_depth_cpu_is_affected
	jz	6f
	callq	__fenceline_depth_kernel_says_safe
	jnz	6f
	movq	__start___fenceline_depth_optional@GOTPCREL(%rip), %r12
	movq	__stop___fenceline_depth_optional@GOTPCREL(%rip), %rbx
# Collect a run of sites on adjacent pages. A page with no site may not be code.
1:	movq	%r12, %r13
	xorl	%r14d, %r14d
	xorl	%r15d, %r15d
2:	cmpq	%rbx, %r13
	jae	5f
# The larger code models use 64-bit entries, whose upper half is 0 or -1.
	movslq	(%r13), %rax
	leaq	1(%rax), %rcx
	cmpq	$1, %rcx
	jbe	4f
	addq	%r13, %rax
	leaq	4+4096(%rax), %rcx
	andq	$-4096, %rax
	andq	$-4096, %rcx
	testq	%r15, %r15
	cmovzq	%rax, %r14
	jz	3f
	cmpq	%r14, %rax
	jb	5f
	cmpq	%r15, %rax
	ja	5f
3:	cmpq	%r15, %rcx
	cmovaq	%rcx, %r15
4:	addq	$4, %r13
	jmp	2b
5:	testq	%r15, %r15
	jz	6f
	callq	__fenceline_depth_patch
	jnz	6f
	movl	$1, __fenceline_depth_off(%rip)
	jmp	1b
6:
.irp register, %r15, %r14, %r13, %r12, %rbx
	popq	\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
.endr
fenceline_switch_end __fenceline_depth_switch

.purgem fenceline_switch_begin
.purgem fenceline_switch_end
