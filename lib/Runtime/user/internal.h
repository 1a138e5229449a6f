// Shared by the parts of the run-time that are written in C.
//
// Each part is compiled to assembly that lands in the user's own object file.
// So every symbol starts with __fenceline_, and helpers are always inlined.
// ThinLTO keeps several copies of a constructor, so each can run twice.

#ifndef FENCELINE_RUNTIME_USER_INTERNAL_H
#define FENCELINE_RUNTIME_USER_INTERNAL_H

#include <asm/unistd.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HELPER static inline __attribute__((always_inline))
#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

/// Returns a negative errno on failure, and leaves the program's errno alone.
HELPER long systemCall(long Number, long A, long B, long C, long D, long E,
                       long F) {
  register long R10 __asm__("r10") = D;
  register long R8 __asm__("r8") = E;
  register long R9 __asm__("r9") = F;
  __asm__ volatile("syscall"
                   : "+a"(Number)
                   : "D"(A), "S"(B), "d"(C), "r"(R10), "r"(R8), "r"(R9)
                   : "rcx", "r11", "memory");
  return Number;
}

#endif
