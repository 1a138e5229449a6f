/* Fenceline's interface for hardening by hand. It needs no library and no
   plugin, and works with clang and GCC, in C and in C++. */

#ifndef FENCELINE_H
#define FENCELINE_H

#if !defined(__x86_64__) || defined(__ILP32__)
#error "fenceline.h is for 64-bit x86-64 only"
#endif

#include <stddef.h>

/* Nothing after this runs until the branches before it are resolved. */
static __inline__ __attribute__((__always_inline__)) void
fenceline_barrier(void) {
  __asm__ __volatile__("lfence" ::: "memory");
}

/* `index` if it is below `size`, otherwise 0, on a wrong path too:

       if (i < size)
         return table[fenceline_clamp_index(i, size)];

   The comparison is assembly, so the compiler cannot drop it as known. */
static __inline__ __attribute__((__always_inline__)) size_t
fenceline_clamp_index(size_t index, size_t size) {
  size_t mask;
  __asm__ __volatile__("{cmp %2, %1|cmp %1, %2}\n\tsbb %0, %0"
                       : "=r"(mask)
                       : "r"(index), "r"(size)
                       : "cc");
  return index & mask;
}

#endif
