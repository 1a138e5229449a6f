// The ways between the entry code's copy and the kernel's own text.

#include "entry.inc"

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
