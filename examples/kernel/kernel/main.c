// Sets the run-time up, and starts one task on each CPU.

#include "kernel.h"

struct boot_info boot;

static uint64_t spaces[MOST_CPUS];
static _Alignas(16) char stacks[MOST_CPUS][8 * PAGE];

// A real kernel draws from its random number generator here.
static int draw(uint64_t *words, size_t count) {
  while (count--)
    *words++ = next_random(&boot.seed);
  return 0;
}

// This kernel's text is writable.
static void patch(uint64_t *text, const uint64_t *words, size_t count) {
  while (count--)
    *(volatile uint64_t *)text++ = *words++;
}

static void set_up(void) {
  static const struct fenceline_randpoline_hooks hop_hooks = {draw, patch};
  report("base", (uintptr_t)set_up & -SLOT_BYTES);
  require(fenceline_kernel_start_randpolines(&hop_hooks));
  report("randpoline", fenceline_randpoline_active());

  require(fenceline_kernel_init(&memory_hooks, boot.cpus));
  install_traps();
  install_interrupts();
  install_syscalls();
  for (unsigned n = 0; n != boot.cpus; ++n) {
    struct cpu *cpu = data_of_cpu(n);
    cpu->self = cpu;
    cpu->random = next_random(&boot.seed);
    spaces[n] = create_user_space(cpu);
  }
}

static void wait_for(const unsigned *counter, unsigned value) {
  while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) < value)
    __builtin_ia32_pause();
}

_Noreturn void kernel_start(const struct boot_info *given, unsigned number) {
  static unsigned is_set_up, running;
  if (number == 0) {
    boot = *given;
    set_up();
    __atomic_store_n(&is_set_up, 1, __ATOMIC_RELEASE);
  }
  wait_for(&is_set_up, 1);
  require(fenceline_kernel_start_cpu(number, spaces[number]));
  fenceline_kernel_set_stack(stacks[number] + sizeof *stacks);
  start_apic(this_cpu());
  // An NMI must not reach a CPU that has no descriptor tables yet.
  __atomic_add_fetch(&running, 1, __ATOMIC_RELEASE);
  wait_for(&running, boot.cpus);

  enum { INTERRUPTS_ON = 0x202 };
  static struct fenceline_frame frames[MOST_CPUS];
  struct fenceline_frame *first = &frames[number];
  first->rip = USER_TEXT;
  first->cs = FENCELINE_USER_CS;
  first->rflags = INTERRUPTS_ON;
  first->rsp = USER_STACK_TOP;
  first->ss = FENCELINE_USER_SS;
  first->rdi = boot.program;
  first->rsi = boot.calls;
  fenceline_kernel_enter_user(first);
}
