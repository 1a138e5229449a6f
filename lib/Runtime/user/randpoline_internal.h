// Shared by the parts of the randpoline's run-time.

#ifndef FENCELINE_RUNTIME_USER_RANDPOLINE_INTERNAL_H
#define FENCELINE_RUNTIME_USER_RANDPOLINE_INTERNAL_H

#include "internal.h"
#include <fenceline/randpoline.h>

#define COMPLAIN(Text)                                                         \
  systemCall(__NR_write, 2, (long)"fenceline: " Text "\n",                     \
             sizeof "fenceline: " Text "\n" - 1, 0, 0, 0)

/// Returns 0, or a negative errno if there is no source of entropy.
HIDDEN int __fenceline_randpoline_draw(uint64_t *Words, size_t Count);

/// Has \p Handler run in the child of each fork(), until dlclose().
HIDDEN void __fenceline_randpoline_on_fork(void (*Handler)(void));

// Only present if some site uses the register hop.
HIDDEN WEAK int __fenceline_randpoline_seed_gs(void);
HIDDEN WEAK bool __fenceline_randpoline_owns_gs(void);

#endif
