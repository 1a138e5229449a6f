// Where the run-time's pages and fields are. Shared by its C, its assembly and
// the passes.
//
// Everything is at a fixed distance from H, the start of the top-level entry
// that holds the kernel. So no address here depends on the kernel's own.
//
//     H - 1 GiB    for each CPU, one page: GDT, TSS, entry stacks  both views
//     H - 512 MiB  the IDT, then a copy of the entry code          both views
//     H            for each CPU: NMI stacks, private fields, and
//                  at the GS base the kernel's own data            kernel's
//                  view
//     anywhere up  the kernel                                      kernel's
//     view

#ifndef FENCELINE_RUNTIME_KERNEL_LAYOUT_H
#define FENCELINE_RUNTIME_KERNEL_LAYOUT_H

#define PAGE_BYTES 4096
#define CPU_STRIDE 0x200000
#define CPU_DATA_LIMIT 0x100000
#define CPU_LIMIT 256
#define VISIBLE_AREA_BITS 30

// A space's two tables are adjacent, so one bit of CR3 names the view.
#define CR3_USER_TABLE 0x1000
#define CR3_KERNEL_TABLE_MASK (-0x2000)

#define KERNEL_CS 0x08
#define KERNEL_SS 0x10
#define USER_SS 0x1b
#define USER_CS 0x23
#define TSS_SELECTOR 0x28

// The private fields, from the GS base.
#define GS_KERNEL_STACK (-8)
// The entry code's address in the kernel, less that of its copy.
#define GS_SLIDE (-16)
#define GS_ENTRY_STACK (-24)
// With PCID: the user's identifier, and the bit of CR3 that keeps its
// translations.
#define GS_USER_CR3_BITS (-32)
// The keeping bit if the next exit has to drop the user's translations, and
// otherwise 0. The exit XORs this into CR3.
#define GS_USER_IS_STALE (-40)
#define GS_DEPTH_COUNTER (-48)

// The page that user mode has mapped.
#define GS_VISIBLE (-(1 << VISIBLE_AREA_BITS))
#define GS_USER_RSP GS_VISIBLE
#define GS_KERNEL_CR3_BITS (GS_VISIBLE + 8)

// An NMI cannot trust the GS base, so it finds these above its entry stack.
#define TOP_KERNEL_CR3_BITS 0
#define TOP_HIDDEN_STACK 8
#define TOP_GS_BASE 16

// struct fenceline_frame.
#define FRAME_R11 32
#define FRAME_RCX 96
#define FRAME_RIP 128
#define FRAME_CS 136
#define FRAME_RFLAGS 144
#define FRAME_RSP 152
#define FRAME_SS 160
#define FRAME_BYTES 168

// The marks of fenceline/kernel.h, as the table of handlers has them.
#define KIND_SYSCALL 0
#define KIND_INTERRUPT 1
#define KIND_EXCEPTION_WITH_CODE 2
#define KIND_NMI 3
#define KIND_DOUBLE_FAULT 4

#define MSR_GS_BASE 0xc0000101

#endif
