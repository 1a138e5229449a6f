# The instructions that the oracle models itself. A wrong result traps, which
# the oracle reports as an error.
	.include "macros.inc"

	.macro	expect value, register
	movabsq	$\value, %r11
	cmpq	%r11, \register
	jne	abort
	.endm

# Jumps are the oracle's; `set` is Unicorn's.

# LITMUS memory-secret: conditions(0, 0); conditions(1, 2); conditions(2, 1);
#   conditions(1 << 63, 1); conditions(1, 1 << 63); conditions(-1, 2)
	function conditions
	.irp	code, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
	cmpq	%rsi, %rdi
	movb	$1, %al
	j\code	1f
	movb	$0, %al
1:	lfence
	set\code %cl
	cmpb	%al, %cl
	jne	abort
	.endr
	ret

# LITMUS memory-secret: division()
	function division
	movq	$-7, %rax
	cqto
	movl	$2, %ecx
	idivq	%rcx
	expect	-3, %rax
	expect	-1, %rdx
	movl	$1, %edx
	movq	$-1, %rax
	divl	%ecx
	expect	0xffffffff, %rax
	expect	1, %rdx
	movl	$0x107, %eax
	divb	%cl
	expect	0x183, %rax
	ret

# LITMUS memory-secret: gather()
	function gather
	leaq	.LTable+16(%rip), %rax
	vpmovsxbd .LIndices(%rip), %xmm1
	vpmovsxbq .LMask(%rip), %ymm2
	vpbroadcastq (%rax), %ymm0
	vpgatherdq %ymm2, (%rax,%xmm1,8), %ymm0
	vmovq	%xmm0, %rcx
	expect	10, %rcx
	vpextrq	$1, %xmm0, %rcx
	expect	12, %rcx
	vextracti128 $1, %ymm0, %xmm0
	vpaddq	%xmm2, %xmm0, %xmm3
	vpshufd	$0x4e, %xmm3, %xmm3
	movq	%xmm3, %rcx
	expect	11, %rcx
	vpextrq	$1, %xmm3, %rcx
	expect	13, %rcx
	ret

# The constructor replaces the trap at `patched` with a return, in the way that
# run-time code replaces a page.

# LITMUS memory-secret: patched()
	.balign	4096
	function patched
	ud2
	.balign	4096

	.macro	system number
	movl	$\number, %eax
	syscall
	.endm
constructor:
	xorl	%edi, %edi
	movl	$4096, %esi
	movl	$3, %edx
	movl	$0x22, %r10d
	system	9	# mmap
	movq	%rax, %rdi
	movb	$0xc3, (%rdi)
	movl	$5, %edx
	system	10	# mprotect
	movl	%esi, %edx
	movl	$3, %r10d
	leaq	patched(%rip), %r8
	system	25	# mremap
	ret

	.section .init_array, "aw"
	.quad	constructor

	.section .rodata
.LTable:
	.quad	10, 11, 12, 13
.LIndices:
	.byte	-2, 0x7f, 1, -1
.LMask:
	.byte	-1, 1, -1, -128
