// What the example runs in ring 3.

#include "../abi.h"

uint64_t touch(uint64_t address), bad_opcode(void), privileged(void);
uint64_t single_step(void), break_frame(void);
uint64_t work_by_syscall(uint64_t a, uint64_t b);
uint64_t work_by_int(uint64_t a, uint64_t b);

static uint64_t call(uint64_t number, uint64_t a, uint64_t b) {
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b)
                   : "rcx", "r11", "memory");
  return number;
}

static void report(const char *name, uint64_t value) {
  call(SYS_REPORT, (uintptr_t)name, value);
}

// A page fault's error code tells a forbidden page from a missing one. That is
// what the timing of a fault, a prefetch or a transaction gives away too.
static uint64_t is_mapped(uint64_t address) { return touch(address) & 1; }

// Looks for the kernel. With nothing to go on, it guesses the first slot.
static void probe(void) {
  uint64_t guess = FIRST_SLOT, mapped = 0;
  for (uint64_t slot = SLOTS; slot-- != 0;)
    if (is_mapped(FIRST_SLOT + slot * SLOT_BYTES)) {
      guess = FIRST_SLOT + slot * SLOT_BYTES;
      ++mapped;
    }
  report("guess", guess);
  report("slots_mapped", mapped);
  // Shows that the probe does see what is there.
  report("entry_text_mapped", is_mapped(ENTRY_TEXT));
}

// Takes each way into the kernel and out of it. It counts on the physical map
// being in the kernel's top-level entry, to see which view each exit leaves.
static void tour(void) {
  uint64_t mapped = is_mapped(PHYSICAL_MAP);
#define TRY(name, step)                                                        \
  do {                                                                         \
    uint64_t result = step;                                                    \
    mapped += is_mapped(PHYSICAL_MAP);                                         \
    report(name, result);                                                      \
  } while (0)
  TRY("syscall", work_by_syscall(40, 2));
  TRY("int", work_by_int(40, 2));
  TRY("page_fault", touch(0));
  TRY("bad_opcode", bad_opcode());
  TRY("privileged", privileged());
  TRY("single_step", single_step());
  TRY("broken_frame", break_frame());
  report("exits_mapped", mapped);
  for (int n = 0; n != 3; ++n) {
    report("window", *(volatile uint64_t *)USER_WINDOW);
    call(SYS_FLIP_WINDOW, 0, 0);
  }
  call(SYS_BREAK_STACK, 0, 0);
}

// Goes on until every CPU has had its share of interrupts too.
static void storm(uint64_t calls) {
  uint64_t random = calls, wrong = 0, mapped = 0;
  for (uint64_t n = 0; n < calls || call(SYS_EVENTS, 0, 0) < calls / 10; ++n) {
    uint64_t a = next_random(&random), depth = a % 16 ? 0 : 40;
    wrong += (n % 4 ? work_by_syscall : work_by_int)(a, depth) != a + depth;
    if (a % 7 == 0)
      mapped += is_mapped(PHYSICAL_MAP);
  }
  report("wrong", wrong);
  report("exits_mapped", mapped);
}

void run(enum program program, uint64_t calls) {
  if (program == PROGRAM_PROBE)
    probe();
  else if (program == PROGRAM_TOUR)
    tour();
  else
    storm(calls);
}
