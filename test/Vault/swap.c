// Under a limit on locked memory, a gate has locked memory or says that it has
// not. Each case runs in a process of its own.
// REQUIRES: memlock
// RUN: %vault-cc -O2 %s -o %t && %t 2>&1 | FileCheck %s
// RUN: %pages %t 2>&1 | FileCheck %s

#include "Inputs/process.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { Usual = 8 << 20, Low = 64 << 10, Threads = 64 };

FENCELINE_VAULT static void *stackInUse(void) {
  sched_yield();
  return __builtin_frame_address(0);
}

static bool isLocked(const void *Address) { return hasFlag(Address, " lo"); }

static void lockAllBefore(void) {
  limitLocking(Usual);
  REQUIRE(!mlockall(MCL_CURRENT | MCL_FUTURE) && isLocked(stackInUse()));
}

static void lockAllAfter(void) {
  limitLocking(Usual);
  void *Stack = stackInUse();
  REQUIRE(!mlockall(MCL_CURRENT | MCL_FUTURE) && isLocked(Stack));
  REQUIRE(!isReadable(Stack) && stackInUse() == Stack);
}

static void warnsOnce(void) {
  limitLocking(Low);
  REQUIRE(!isLocked(stackInUse()) && !isLocked(stackInUse()));
}

static void isAccepted(void) {
  limitLocking(Low);
  fenceline_vault_accept_swapping();
  REQUIRE(!fenceline_vault_reserve(NULL) && !isLocked(stackInUse()));
}

static void refusesUntilRaised(void) {
  const char *Why;
  REQUIRE(fenceline_vault_reserve(&Why) == -EAGAIN);
  REQUIRE(strstr(Why, "RLIMIT_MEMLOCK"));
  limitLocking(Usual);
  REQUIRE(!fenceline_vault_reserve(&Why) && !Why && isLocked(stackInUse()));
}

/// What was locked stays so, but not in a child.
static void dropsPrivileges(void) {
  stackInUse();
  limitLocking(Low);
  REQUIRE(!fenceline_vault_reserve(NULL) && isLocked(stackInUse()));
  fenceline_vault_release();
  REQUIRE(!inChild(refusesUntilRaised));
}

static void *Stacks[Threads];
static pthread_barrier_t Start;
static atomic_int Inside;

static void *reserveAndEnter(void *Place) {
  pthread_barrier_wait(&Start);
  REQUIRE(!fenceline_vault_reserve(NULL));
  *(void **)Place = stackInUse();
  usleep(10000);
  fenceline_vault_release();
  return NULL;
}

FENCELINE_VAULT static void *waitForAll(void *Place) {
  *(void **)Place = __builtin_frame_address(0);
  for (++Inside; Inside != Threads;)
    sched_yield();
  return NULL;
}

/// Returns how many of the threads had a locked stack.
static int runThreads(void *(*Run)(void *)) {
  limitLocking(Usual);
  fenceline_vault_accept_shared_pages();
  pthread_barrier_init(&Start, NULL, Threads);
  pthread_t Running[Threads];
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Running[N], NULL, Run, (void *)&Stacks[N]));
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_join(Running[N], NULL));
  int Locked = 0;
  for (int N = 0; N != Threads; ++N)
    Locked += isLocked(Stacks[N]);
  return Locked;
}

static void takeTurns(void) { REQUIRE(runThreads(reserveAndEnter) == Threads); }
static void needAllAtOnce(void) { REQUIRE(runThreads(waitForAll) < Threads); }

#define TRY(Case) fprintf(stderr, #Case ": status %d\n", inChild(Case))

int main(void) {
  // CHECK-NOT: fenceline:
  // CHECK: lockAllBefore: status 0
  TRY(lockAllBefore);
  // CHECK-NEXT: lockAllAfter: status 0
  TRY(lockAllAfter);
  // CHECK-NEXT: fenceline: the vault's memory cannot be locked{{.*}}RLIMIT_MEMLOCK
  // CHECK-NEXT: warnsOnce: status 0
  TRY(warnsOnce);
  // CHECK-NEXT: isAccepted: status 0
  TRY(isAccepted);
  // CHECK-NEXT: dropsPrivileges: status 0
  TRY(dropsPrivileges);
  // CHECK-NEXT: takeTurns: status 0
  TRY(takeTurns);
  // CHECK-NEXT: fenceline: the vault's memory cannot be locked
  // CHECK-NEXT: needAllAtOnce: status 0
  TRY(needAllAtOnce);
}
