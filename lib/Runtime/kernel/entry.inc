// What the entry and exit code has in common. All of it runs from a copy at a
// fixed address, so it may refer only to its own section, and to the kernel by
// distance. The parameters:
//
//   SWITCH    whether to switch page tables
//   SUFFIX    says that, and whether SESES is on, in the names of shared code
//   HANDLER   the marked function
//   RESET     the instruction that zeroes the depth counter, if there is one
//
// Under SESES, the result is hardened as any assembly is.

#include "layout.h"

// Registers are saved in this order. The frame lists them backwards.
#define SAVED rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
#define RESTORED r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax

#define STUB __fenceline_stub.@HANDLER@
#define CROSS __fenceline_kernel_cross
#define EXIT __fenceline_kernel_exit@SUFFIX@

#define BEGIN_SHARED(name)                                                     \
	.weak name; .hidden name; .type name, @function; .balign 16, 0xcc; name:
#define END(name) int3; .size name, . - name

// Lists the stub for kernel_entry.c, and opens it.
#define BEGIN_STUB(kind)                                                       \
	.section __fenceline_handlers_v1, "aR", @progbits;                     \
	.balign 4;                                                             \
	.long @HANDLER@ - ., STUB - ., kind;                                   \
	.section __fenceline_entry_text, "axR", @progbits;                     \
	.type STUB, @function; .balign 16, 0xcc; STUB: endbr64

// Copies the words at these offsets from a register to the stack.
#define PUSH_WORDS(base, ...)                                                  \
	.irp at, __VA_ARGS__; pushq \at(base); .endr

// Completes the frame. No value that the user chose stays in a register, where
// a wrong path in the handler could use it.
#define SAVE_REGISTERS                                                         \
	.irp reg, SAVED; pushq %\reg; .endr;                                   \
	.irp reg, eax, ebx, ecx, edx, esi, ebp, r8d, r9d, r10d, r12d, r13d, r14d, r15d; \
	xorl %\reg, %\reg; .endr

#define RESTORE_REGISTERS .irp reg, RESTORED; popq %\reg; .endr

// An interrupt leaves the direction and alignment-check flags as the user has
// set them, and the alignment-check flag switches SMAP off.
#define CLEAR_FLAGS pushq $2; popfq

// The extra word aligns the stack. The last fence stops a return that is
// predicted to here.
#define CALL_HANDLER                                                           \
	movq %rsp, %rdi;                                                       \
	pushq $0;                                                              \
	@RESET@;                                                               \
	leaq @HANDLER@(%rip), %r11;                                            \
	addq %gs:GS_SLIDE, %r11;                                               \
	lfence;                                                                \
	callq CROSS;                                                           \
	lfence;                                                                \
	cli;                                                                   \
	@RESET@;                                                               \
	addq $8, %rsp

// These two macros load CR3. They need the kernel's GS base, and change no
// register but the scratch one and the flags.
#define LOAD_KERNEL_VIEW(scratch)                                              \
	.if @SWITCH@;                                                          \
	movq %cr3, scratch;                                                    \
	andq $CR3_KERNEL_TABLE_MASK, scratch;                                  \
	orq %gs:GS_KERNEL_CR3_BITS, scratch;                                   \
	movq scratch, %cr3;                                                    \
	.endif

#define LOAD_USER_VIEW(scratch)                                                \
	.if @SWITCH@;                                                          \
	movq %cr3, scratch;                                                    \
	orq %gs:GS_USER_CR3_BITS, scratch;                                     \
	xorq %gs:GS_USER_IS_STALE, scratch;                                    \
	movq $0, %gs:GS_USER_IS_STALE;                                         \
	orq $CR3_USER_TABLE, scratch;                                          \
	movq scratch, %cr3;                                                    \
	.endif
