// Shared by the parts of the user-space run-time that are written in C.
//
// ThinLTO keeps several copies of a constructor, so each can run twice.

#ifndef FENCELINE_RUNTIME_USER_INTERNAL_H
#define FENCELINE_RUNTIME_USER_INTERNAL_H

#include "../common.h"
#include <asm/unistd.h>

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
