// Where `syscall` arrives: with the user's stack, the user's view and no free
// register. Interrupts are off. It builds the frame that an interrupt would.

#include "entry.inc"

#define TRAP_AND_RESUME_FLAGS 0x10100

BEGIN_STUB(KIND_SYSCALL)
	// Ends a wrong path that was steered here from inside the kernel.
	lfence
	swapgs
	movq	%rsp, %gs:GS_USER_RSP
	LOAD_KERNEL_VIEW(%rsp)
	movq	%gs:GS_KERNEL_STACK, %rsp
	pushq	$USER_SS
	pushq	%gs:GS_USER_RSP
	pushq	%r11
	pushq	$USER_CS
	pushq	%rcx
	pushq	$0
	SAVE_REGISTERS
	CALL_HANDLER

	// `sysret` is faster than `iret`, but restores less, and faults in ring 0
	// on the user's stack if the address is not canonical. So it is only used
	// for a frame that is still as `syscall` made it.
	movq	FRAME_RIP(%rsp), %rax
	movq	%rax, %rcx
	shrq	$47, %rax
	xorq	FRAME_RCX(%rsp), %rcx
	orq	%rcx, %rax
	movq	FRAME_RFLAGS(%rsp), %rcx
	movl	%ecx, %edx
	andl	$TRAP_AND_RESUME_FLAGS, %edx
	orq	%rdx, %rax
	xorq	FRAME_R11(%rsp), %rcx
	orq	%rcx, %rax
	movq	FRAME_CS(%rsp), %rcx
	xorq	$USER_CS, %rcx
	orq	%rcx, %rax
	movq	FRAME_SS(%rsp), %rcx
	xorq	$USER_SS, %rcx
	orq	%rcx, %rax
	jz	1f
	lfence
	jmp	EXIT
1:	lfence
	movq	FRAME_RSP(%rsp), %rax
	movq	%rax, %gs:GS_USER_RSP
	RESTORE_REGISTERS
	LOAD_USER_VIEW(%rsp)
	movq	%gs:GS_USER_RSP, %rsp
	swapgs
	sysretq
END(STUB)
