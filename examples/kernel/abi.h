// What the loader, the kernel and the user program agree on.

#ifndef EXAMPLE_ABI_H
#define EXAMPLE_ABI_H

// The kernel is in one of these slots. All of it is in the last top-level
// entry, as is its map of physical memory.
#define FIRST_SLOT 0xffffffff80000000
#define SLOT_BYTES 0x200000
#define SLOTS 512
#define PHYSICAL_MAP 0xffffffc000000000

// Where the run-time keeps the entry code of such a kernel.
#define ENTRY_TEXT 0xffffff7fe0001000

#define MOST_CPUS 2

#define USER_TEXT 0x400000
#define USER_WINDOW 0x500000
#define USER_STACK_TOP 0x600000

// System calls take their number in %rax, and arguments in %rdi and %rsi.
#define SYS_REPORT 0
#define SYS_WORK 1
#define SYS_EVENTS 2
#define SYS_FLIP_WINDOW 3
#define SYS_BREAK_FRAME 4
#define SYS_BREAK_STACK 5
#define SYS_FINISH 6
#define SYSCALL_VECTOR 0x80

// A fault resumes at the address in %rdx, and says why in %rax: the vector
// shifted by this, and the error code. POSIX signals tell as much.
#define FAULT_VECTOR_SHIFT 32

#ifndef __ASSEMBLER__
#include <stdint.h>

enum program { PROGRAM_PROBE, PROGRAM_TOUR, PROGRAM_STORM };

// Addresses are physical.
struct boot_info {
  uint64_t user_image, user_bytes;
  uint64_t free_start, free_end;
  uint64_t seed, cpus, program, calls;
};

// Not fit for secrets: the same seed has to give the same boot.
static inline uint64_t next_random(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  for (int round = 0; round != 2; ++round)
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}
#endif

#endif
