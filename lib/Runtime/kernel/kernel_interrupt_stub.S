// Where an interrupt or an exception arrives. From user mode, the CPU has put
// its frame on the entry stack. From the kernel there is nothing to switch,
// because the switching code runs with interrupts off.
//
// HAS_CODE says whether the CPU pushes an error code.

#include "entry.inc"

BEGIN_STUB(KIND_INTERRUPT + @HAS_CODE@)
	lfence
.if !@HAS_CODE@
	pushq	$0
.endif
	CLEAR_FLAGS
	testb	$3, 16(%rsp)
	jnz	1f
	lfence
.if @HAS_CODE@
	// The `iret` to user mode faults if the frame is bad: in ring 0, but after
	// the switch. Only then is the stack in the same area as this code.
	pushq	%rax
	leaq	STUB(%rip), %rax
	xorq	%rsp, %rax
	shrq	$VISIBLE_AREA_BITS, %rax
	popq	%rax
	jnz	2f
	// Report it as the user's fault. The bad frame lies above this one, and
	// the word that aligned the stack between them takes the error code.
	lfence
	popq	40(%rsp)
	addq	$40, %rsp
.else
	jmp	2f
.endif

1:	lfence
	swapgs
	pushq	%rax
	LOAD_KERNEL_VIEW(%rax)
	movq	%rsp, %rax
	movq	%gs:GS_KERNEL_STACK, %rsp
	PUSH_WORDS(%rax, 48, 40, 32, 24, 16, 8)
	movq	(%rax), %rax

2:	lfence
	SAVE_REGISTERS
	CALL_HANDLER
	jmp	EXIT
END(STUB)
