// Where an NMI arrives, on an entry stack of its own. It can land between any
// two instructions of a switch, so the saved code segment says nothing about
// CR3 or the GS base. The stub reads both, sets both, and puts them back.
//
// HAS_CODE says whether the CPU pushes an error code.

#include "entry.inc"

// What the stub keeps on the entry stack: %rax, the error code, the CPU's frame.
#define TOP 56
// What it keeps above the handler's frame.
#define FOUND_CR3 FRAME_BYTES
#define ENTRY_STACK (FRAME_BYTES + 8)

BEGIN_STUB(KIND_NMI + @HAS_CODE@)
	lfence
.if !@HAS_CODE@
	pushq	$0
.endif
	CLEAR_FLAGS
	pushq	%rax
	movq	%cr3, %rax
	movq	%rax, -8(%rsp)
.if @SWITCH@
	andq	$CR3_KERNEL_TABLE_MASK, %rax
	orq	TOP + TOP_KERNEL_CR3_BITS(%rsp), %rax
	movq	%rax, %cr3
.endif
	movq	%rsp, %rax
	movq	TOP + TOP_HIDDEN_STACK(%rax), %rsp
	pushq	%rax
	PUSH_WORDS(%rax, -8, 48, 40, 32, 24, 16, 8)
	// If the kernel was interrupted, these words hold its addresses, in a page
	// that other CPUs have mapped in user mode.
.irp at, -8, 8, 16, 40
	movq	$0, \at(%rax)
.endr
	pushq	(%rax)
	movq	$0, (%rax)
	popq	%rax
	SAVE_REGISTERS

	// The handler keeps %r12 and %r13.
	movl	$MSR_GS_BASE, %ecx
	rdmsr
	movl	%eax, %r12d
	movl	%edx, %r13d
	movq	ENTRY_STACK(%rsp), %rdx
	lfence
	movl	TOP + TOP_GS_BASE(%rdx), %eax
	movl	TOP + TOP_GS_BASE + 4(%rdx), %edx
	wrmsr
	lfence
	CALL_HANDLER
	movl	$MSR_GS_BASE, %ecx
	movl	%r12d, %eax
	movl	%r13d, %edx
	wrmsr

	RESTORE_REGISTERS
	addq	$8, %rsp
.if @SWITCH@
	testl	$CR3_USER_TABLE, FOUND_CR3 - FRAME_RIP(%rsp)
	jnz	1f
	lfence
.endif
	testb	$3, 8(%rsp)
	jnz	1f
	lfence
	iretq

	// No register holds a kernel address while the user's view is loaded. CR3
	// is written in the way that drops the user's translations, so it does not
	// matter how far an interrupted exit had got with that.
1:	lfence
	pushq	%rax
	movq	%rsp, %rax
	movq	8 + ENTRY_STACK - FRAME_RIP(%rax), %rsp
	addq	$TOP, %rsp
	PUSH_WORDS(%rax, 40, 32, 24, 16, 8, 0)
.if @SWITCH@
	movq	8 + FOUND_CR3 - FRAME_RIP(%rax), %rax
	orq	$CR3_USER_TABLE, %rax
	movq	%rax, %cr3
.endif
	popq	%rax
	iretq
END(STUB)
