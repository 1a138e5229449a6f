/* Fenceline's interface: macros that choose mitigations for one function, and
   hardening by hand, which needs no library and no plugin. It works with clang
   and GCC, in C and in C++. */

#ifndef FENCELINE_H
#define FENCELINE_H

#if !defined(__x86_64__) || defined(__ILP32__)
#error "fenceline.h is for 64-bit x86-64 only"
#endif

#include "fenceline/attributes.h"
#include "fenceline/call_depth.h"
#include "fenceline/kernel.h"
#include "fenceline/randpoline.h"
#include <stddef.h>

#define FENCELINE_INLINE static __inline__ __attribute__((__always_inline__))

/* Nothing after this runs until the branches before it are resolved. */
FENCELINE_INLINE void fenceline_barrier(void) {
  __asm__ __volatile__("lfence" ::: "memory");
}

/* The outcome of a comparison, held as data that no predictor guesses:

       fenceline_guard ok = fenceline_below(i, size);
       if (fenceline_holds(ok))
         use(fenceline_mask_value(table[i], ok));

   A plain C condition would not do. Inside the `if`, the compiler knows that it
   is true, and would drop the mask. For the same reason, make the guard before
   the branch: inside `if (tag == POINTER)`, it would compare two constants. */
typedef struct {
  size_t mask;
} fenceline_guard;

/* a < b, unsigned. */
FENCELINE_INLINE fenceline_guard fenceline_below(size_t a, size_t b) {
  fenceline_guard guard;
  __asm__ __volatile__("{cmp %2, %1|cmp %1, %2}\n\tsbb %0, %0"
                       : "=r"(guard.mask)
                       : "r"(a), "r"(b)
                       : "cc");
  return guard;
}

FENCELINE_INLINE fenceline_guard fenceline_equal(size_t a, size_t b) {
  return fenceline_below(a ^ b, 1);
}

FENCELINE_INLINE fenceline_guard fenceline_both(fenceline_guard a,
                                                fenceline_guard b) {
  a.mask &= b.mask;
  return a;
}

FENCELINE_INLINE int fenceline_holds(fenceline_guard guard) {
  return guard.mask != 0;
}

/* An integer or a pointer: `value` if the guard holds, otherwise 0, on a wrong
   path too. Each argument is evaluated once. */
#define fenceline_mask_value(value, guard)                                     \
  (__extension__({                                                             \
    typedef __typeof__((value) + 0) fenceline_type;                            \
    (void)sizeof(char[sizeof(fenceline_type) <= sizeof(size_t) ? 1 : -1]);     \
    (fenceline_type)((size_t)(value) & (guard).mask);                          \
  }))

/* `index` if it is below `size`, otherwise 0, on a wrong path too:

       if (i < size)
         return table[fenceline_clamp_index(i, size)]; */
FENCELINE_INLINE size_t fenceline_clamp_index(size_t index, size_t size) {
  return index & fenceline_below(index, size).mask;
}

#undef FENCELINE_INLINE

#endif
