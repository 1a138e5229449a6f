// The way out that the stubs share. It is entered with interrupts off and %rsp
// at a frame.

#include "entry.inc"

	.section __fenceline_entry_text, "axG", @progbits, EXIT, comdat
BEGIN_SHARED(EXIT)
	lfence
	RESTORE_REGISTERS
	addq	$8, %rsp
	testb	$3, 8(%rsp)
	jnz	1f
	lfence
	iretq

	// The kernel's stack is about to be unmapped, so the frame moves.
1:	lfence
	pushq	%rax
	movq	%rsp, %rax
	movq	%gs:GS_ENTRY_STACK, %rsp
	PUSH_WORDS(%rax, 40, 32, 24, 16, 8, 0)
	LOAD_USER_VIEW(%rax)
	popq	%rax
	swapgs
	iretq
END(EXIT)

.ifndef CROSS
// A retpoline to %r11, for going between this code's copy and the kernel. An
// indirect branch here would be at a known address, and would teach a predictor
// that user code can probe where the kernel is.
	.section __fenceline_entry_text, "axG", @progbits, CROSS, comdat
BEGIN_SHARED(CROSS)
	lfence
	callq	1f
	int3
1:	movq	%r11, (%rsp)
	lfence
	shlq	$0, (%rsp)
	lfence
	retq
END(CROSS)

// Runs in the kernel's own text.
	.section .text.__fenceline_kernel_enter_user, "axG", @progbits, __fenceline_kernel_enter_user, comdat
BEGIN_SHARED(__fenceline_kernel_enter_user)
	endbr64
	lfence
	cli
	PUSH_WORDS(%rdi, 160, 152, 144, 136, 128, 120, 112, 104, 96, 88, 80, 72, 64, 56, 48, 40, 32, 24, 16, 8, 0)
	leaq	EXIT(%rip), %r11
	subq	%gs:GS_SLIDE, %r11
	lfence
	jmp	CROSS
END(__fenceline_kernel_enter_user)

// Both sections have their bounds even if no handler is linked.
	.section __fenceline_entry_text, "axR", @progbits
	.section __fenceline_handlers_v1, "aR", @progbits
	.balign	4
.endif
