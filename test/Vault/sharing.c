// Under page protection, no gate runs beside a process that shares our memory,
// even where a filter refuses the system call that would tell.
// RUN: %vault-cc -O2 %s -o %t
// RUN: not --crash %pages %t 0 share 2>&1 | FileCheck %s
// RUN: not --crash %pages %t 1 share 2>&1 | FileCheck %s
// RUN: %pages %t 0 && %pages %t 1 && %pages %t 22
// CHECK:      alone
// CHECK-NEXT: fenceline: a gate would open the vault {{.*}} a process that shares its memory

#define _GNU_SOURCE
#include "Inputs/filter.h"
#include <fenceline/vault.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

static int Ends[2];

static int waitForParent(void *) {
  char Nothing;
  close(Ends[1]);
  return (int)read(Ends[0], &Nothing, 1);
}

FENCELINE_VAULT static bool cannotShare(void) {
  return syscall(__NR_clone, CLONE_VM | SIGCHLD, 0L) < 0 && errno == EPERM;
}

int main(int Count, char **Arguments) {
  static char Stack[1 << 16] __attribute__((aligned(16)));
  if (atoi(Arguments[1]))
    refuse(__NR_unshare, atoi(Arguments[1]));
  REQUIRE(!pipe(Ends) && cannotShare());
  // A forked child has as much memory, but its own.
  if (!fork())
    _exit(waitForParent(NULL));
  REQUIRE(cannotShare() && cannotShare());
  fputs("alone\n", stderr);
  if (Count > 2)
    clone(waitForParent, Stack + sizeof Stack, CLONE_VM | SIGCHLD, NULL);
  return !cannotShare();
}
