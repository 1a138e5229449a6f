// Exceptions. A task survives its own; the kernel does not.

#include "kernel.h"

enum {
  DEBUG = 1,
  BAD_OPCODE = 6,
  DOUBLE_FAULT = 8,
  PROTECTION = 13,
  PAGING = 14
};
enum { TRAP_FLAG = 0x100, INTERRUPTS_DIRECTION_ALIGNMENT = 0x40600 };

// What every stub owes its handler.
void check_entry(void) {
  if (depth_counter())
    panic("entered with an old depth count", depth_counter());
  uint64_t flags = __builtin_ia32_readeflags_u64();
  if (flags & INTERRUPTS_DIRECTION_ALIGNMENT)
    panic("entered with the wrong flags", flags);
  if (this_cpu()->apic_id != *apic(APIC_ID))
    panic("entered with the wrong GS base", this_cpu()->apic_id);
  if ((uintptr_t)__builtin_frame_address(0) % 16)
    panic("entered with a misaligned stack", 0);
}

static void deliver(struct fenceline_frame *frame, uint64_t vector) {
  check_entry();
  if (frame->cs != FENCELINE_USER_CS)
    panic("fault in the kernel", frame->rip);
  frame->rax = vector << FAULT_VECTOR_SHIFT | frame->error;
  frame->rip = frame->rdx;
  frame->rflags &= ~TRAP_FLAG;
  frame->ss = FENCELINE_USER_SS;
}

FENCELINE_NMI static void on_debug(struct fenceline_frame *frame) {
  deliver(frame, DEBUG);
}

FENCELINE_EXCEPTION static void on_bad_opcode(struct fenceline_frame *frame) {
  deliver(frame, BAD_OPCODE);
}

FENCELINE_EXCEPTION_WITH_CODE static void
on_protection_fault(struct fenceline_frame *frame) {
  deliver(frame, PROTECTION);
}

FENCELINE_EXCEPTION_WITH_CODE static void
on_page_fault(struct fenceline_frame *frame) {
  deliver(frame, PAGING);
}

FENCELINE_DOUBLE_FAULT static void
on_double_fault(struct fenceline_frame *frame) {
  check_entry();
  panic("double fault", frame->rsp);
}

void install_traps(void) {
  require(fenceline_kernel_set_gate(DEBUG, on_debug, 0));
  require(fenceline_kernel_set_gate(BAD_OPCODE, on_bad_opcode, 0));
  require(fenceline_kernel_set_gate(DOUBLE_FAULT, on_double_fault, 0));
  require(fenceline_kernel_set_gate(PROTECTION, on_protection_fault, 0));
  require(fenceline_kernel_set_gate(PAGING, on_page_fault, 0));
}
