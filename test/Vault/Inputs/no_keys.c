// With NO_KEYS in the environment, leaves the vault no protection key.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((constructor(101))) static void takeAllKeys(void) {
  if (getenv("NO_KEYS"))
    while (syscall(SYS_pkey_alloc, 0, 0) > 0)
      ;
}
