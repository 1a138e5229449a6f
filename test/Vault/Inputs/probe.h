#ifndef VAULT_TEST_PROBE_H
#define VAULT_TEST_PROBE_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#define REQUIRE(Condition)                                                     \
  ((Condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #Condition), _Exit(1)))

/// The kernel reads a path with the rights of the thread that passes it.
static inline bool isReadable(const void *Address) {
  long Result = __NR_access;
  __asm__ volatile("syscall"
                   : "+a"(Result)
                   : "D"(Address), "S"(0)
                   : "rcx", "r11", "memory");
  return Result != -EFAULT;
}

#endif
