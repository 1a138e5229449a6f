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
