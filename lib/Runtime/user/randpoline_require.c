// Stops a program that would rather not run than take the slow path.

#include "randpoline_internal.h"

void __fenceline_randpoline_refuse_fallback(void) {
  if (__fenceline_randpoline_mode() >= FENCELINE_RANDPOLINE_DIRECT)
    return;
  COMPLAIN("cannot set up the randpoline, and 'randpoline-require' forbids "
           "the retpoline");
  // The status that the loader gives for a program that cannot start.
  systemCall(__NR_exit_group, 127, 0, 0, 0, 0, 0);
  __builtin_trap();
}
