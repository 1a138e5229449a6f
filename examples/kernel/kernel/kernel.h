#ifndef EXAMPLE_KERNEL_H
#define EXAMPLE_KERNEL_H

#include "../apic.h"
#include <fenceline.h>
#include <stdbool.h>

enum { PAGE = 4096, TIMER_VECTOR = 32, SPURIOUS_VECTOR = 255 };

// Each CPU finds its own at %gs:0.
struct cpu {
  struct cpu *self;
  unsigned apic_id;
  uint64_t random;
  // The page table of its task, and the two pages that take turns in it.
  uint64_t *user_pages, window[2];
  bool has_counted_depth;
  volatile uint64_t calls, ticks, nmis;
};

static inline struct cpu *this_cpu(void) {
  struct cpu *cpu;
  __asm__ volatile("movq %%gs:0, %0" : "=r"(cpu));
  return cpu;
}

// Stays zero without call-depth.
static inline uint32_t depth_counter(void) {
  uint32_t counter;
  __asm__ volatile("movl %%gs:-48, %0" : "=r"(counter) : : "memory");
  return counter;
}

static inline void write_port(uint16_t port, uint8_t value) {
  __asm__ volatile("outb %0, %1" : : "a"(value), "d"(port));
}

extern struct boot_info boot;

// console.c
void report(const char *name, uint64_t value);
_Noreturn void panic(const char *why, uint64_t detail);
void require(enum fenceline_kernel_status status);

// memory.c
extern const struct fenceline_kernel_hooks memory_hooks;
struct cpu *data_of_cpu(unsigned number);
uint64_t create_user_space(struct cpu *cpu);
void flip_window(struct cpu *cpu);

// traps.c
void install_traps(void);
void check_entry(void);

// interrupts.c
void install_interrupts(void);
void start_apic(struct cpu *cpu);
void set_timer(struct cpu *cpu);
void report_interrupts(void);

// syscalls.c
void install_syscalls(void);

#endif
