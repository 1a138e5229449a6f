/* Call-depth tracking at run time. Each function is about the executable or
   shared library that calls it, and also links in one that is not hardened.
   Hidden symbols that start with __fenceline_depth are the counter, the thunks
   and their constructors.

   With call-depth-counter, the counter is your 32-bit word, which starts at
   zero. A symbol is addressed relative to %rip.

   With call-depth-thunks=extern, you define __fenceline_depth_enter, which is
   called and credits, and __fenceline_depth_return, which is called or jumped
   to and debits. Both end in `ret`, and may change only the flags and the stack
   below %rsp.

   call-depth-list-sites lists the sites in the sections __fenceline_depth_calls
   and __fenceline_depth_returns. An entry is the distance from itself to a
   five-byte `call` or `jmp`, in 32 bits, or 64 in the medium and large code
   models. To switch a site off, make a `call` a `nop` and a `jmp` a `ret`.
   Assembler padding (-mbranches-within-32B-boundaries) may come first. */

#ifndef FENCELINE_CALL_DEPTH_H
#define FENCELINE_CALL_DEPTH_H

#include "optional.h"
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only frames that need accounting are counted. */
struct fenceline_call_depth_stats {
  uint64_t calls;
  uint64_t returns;
  uint64_t stuffings;
};

/* Hardened objects define these when they need them. */
extern uint64_t __fenceline_depth_stats[3] __FENCELINE_OPTIONAL;
extern int __fenceline_depth_off __FENCELINE_OPTIONAL;
extern void __fenceline_depth_forget(void) __FENCELINE_OPTIONAL;

/* Reads the totals of all threads. Returns 0 and leaves `out` alone if nothing
   was built with call-depth-stats. */
static __inline__ int
fenceline_call_depth_get_stats(struct fenceline_call_depth_stats *out) {
  uint64_t *totals = __fenceline_depth_stats;
  if (!__FENCELINE_IS_LINKED(__fenceline_depth_stats))
    return 0;
  out->calls = __atomic_load_n(&totals[0], __ATOMIC_RELAXED);
  out->returns = __atomic_load_n(&totals[1], __ATOMIC_RELAXED);
  out->stuffings = __atomic_load_n(&totals[2], __ATOMIC_RELAXED);
  return 1;
}

/* Whether call-depth-when=affected switched the protection off at start-up. */
static __inline__ int fenceline_call_depth_is_switched_off(void) {
  return __FENCELINE_IS_LINKED(__fenceline_depth_off) && __fenceline_depth_off;
}

/* Makes this thread's next counted return stuff. Call it after plain code that
   may have run deep. */
static __inline__ __attribute__((__always_inline__)) void
fenceline_call_depth_forget(void) {
  if (__FENCELINE_IS_LINKED(__fenceline_depth_forget))
    __fenceline_depth_forget();
  /* No tail call: the caller's own return has to come after it. */
  __asm__ __volatile__("" ::: "memory");
}

#ifdef __cplusplus
}
#endif

#endif
