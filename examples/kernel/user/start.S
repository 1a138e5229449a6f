// The user program's entry, and what it cannot say in C.

#include "../abi.h"

#define DIRECTION_AND_ALIGNMENT 0x40400
#define TRAP_FLAG 0x100
#define MARKED rbx, rbp, rdx, r8, r9, r10, r12, r13, r14, r15

	.section .start, "ax"
	.globl	start
start:
	callq	run
	movl	$SYS_FINISH, %eax
	syscall
	// Stays in user mode, to be looked at from outside.
1:	pause
	jmp	1b

// Each of these returns what the kernel says of its fault, or 0.
#define FAULTING(name, ...)                                                    \
	.globl name; name: leaq 1f(%rip), %rdx; xorl %eax, %eax; __VA_ARGS__; 1: retq

	.text
FAULTING(touch, cmpb $0, (%rdi))
FAULTING(bad_opcode, ud2)
FAULTING(privileged, hlt)
FAULTING(single_step, pushfq; orl $TRAP_FLAG, (%rsp); popfq; nop)
FAULTING(break_frame, movl $SYS_BREAK_FRAME, %eax; syscall)

// Makes the call SYS_WORK(%rdi, %rsi) with a mark in every other register and
// awkward flags, and lingers for interrupts. Returns the result, or its
// complement if anything else changed.
.macro work name, enter:vararg
	.globl	\name
\name:
.irp reg, rbx, rbp, r12, r13, r14, r15, rdi, rsi
	pushq	%\reg
.endr
	.set	mark, 1
.irp reg, MARKED
	leaq	mark(%rdi), %\reg
	.set	mark, mark * 3
.endr
	pushq	$DIRECTION_AND_ALIGNMENT + 2
	popfq
	movl	$SYS_WORK, %eax
	\enter
	movl	$8, %ecx
1:	loop	1b
	pushfq
	popq	%rcx
	notl	%ecx
	andl	$DIRECTION_AND_ALIGNMENT, %ecx
	pushq	$2
	popfq
	.set	mark, 1
.irp reg, MARKED
	subq	%rdi, %\reg
	subq	$mark, %\reg
	orq	%\reg, %rcx
	.set	mark, mark * 3
.endr
	// The user's GS base is 0.
	xorq	%gs:(%rsp), %rsi
	xorq	8(%rsp), %rdi
	orq	%rsi, %rcx
	orq	%rdi, %rcx
	jz	2f
	notq	%rax
2:
.irp reg, rsi, rdi, r15, r14, r13, r12, rbp, rbx
	popq	%\reg
.endr
	retq
.endm

work work_by_syscall, syscall
work work_by_int, int $SYSCALL_VECTOR
