// The storm. A system call sets a timer for a random moment, so however slow
// the machine is, tasks make progress. Each tick sends the other CPU an NMI.
// Every other timer is itself an NMI, which QEMU allows and hardware does not.

#include "kernel.h"

enum { NMI = 2, LONGEST_DELAY = 1024 };
enum { ENABLED = 0x100, MASKED = 0x10000, AS_NMI = 0x400, DIVIDE_BY_ONE = 0xb };

// Which instructions of the entry code an NMI has landed before.
static bool landed[4 * PAGE];

FENCELINE_INTERRUPT static void on_tick(struct fenceline_frame *frame) {
  (void)frame;
  check_entry();
  ++this_cpu()->ticks;
  *apic(APIC_SEND) = TO_OTHERS | SEND_NMI;
  *apic(APIC_END_OF_INTERRUPT) = 0;
}

FENCELINE_INTERRUPT static void on_spurious(struct fenceline_frame *frame) {
  (void)frame;
}

FENCELINE_NMI static void on_nmi(struct fenceline_frame *frame) {
  check_entry();
  ++this_cpu()->nmis;
  if (frame->rip - ENTRY_TEXT < sizeof landed)
    landed[frame->rip - ENTRY_TEXT] = true;
}

void install_interrupts(void) {
  require(fenceline_kernel_set_gate(NMI, on_nmi, 0));
  require(fenceline_kernel_set_gate(TIMER_VECTOR, on_tick, 0));
  require(fenceline_kernel_set_gate(SPURIOUS_VECTOR, on_spurious, 0));
}

void start_apic(struct cpu *cpu) {
  // Silences the old interrupt controller, if there is one.
  write_port(0x21, 0xff);
  cpu->apic_id = *apic(APIC_ID);
  *apic(APIC_ENABLE) = ENABLED | SPURIOUS_VECTOR;
  *apic(APIC_LEGACY_LINE) = MASKED;
  *apic(APIC_TIMER_DIVIDER) = DIVIDE_BY_ONE;
}

void set_timer(struct cpu *cpu) {
  if (boot.program != PROGRAM_STORM || *apic(APIC_TIMER_LEFT))
    return;
  uint64_t random = next_random(&cpu->random);
  *apic(APIC_TIMER) = TIMER_VECTOR | (random >> 32 & AS_NMI);
  *apic(APIC_TIMER_COUNT) = 1 + random % LONGEST_DELAY;
}

void report_interrupts(void) {
  for (unsigned n = 0; n != boot.cpus; ++n) {
    report("calls", data_of_cpu(n)->calls);
    report("ticks", data_of_cpu(n)->ticks);
    report("nmis", data_of_cpu(n)->nmis);
    report("has_counted_depth", data_of_cpu(n)->has_counted_depth);
  }
  for (unsigned offset = 0; offset != sizeof landed; ++offset)
    if (landed[offset])
      report("nmi_landed", offset);
}
