// Fork handlers may enter gates, whenever they were registered, and a child has
// a whole vault whatever the other threads were doing.
// RUN: %vault-cc -O2 %s -o %t && timeout -s KILL 60 %t
// RUN: %pages timeout -s KILL 60 %t

#include "Inputs/process.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum { Threads = 4 };

static int *Counter;
static pthread_mutex_t Mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool IsForking, IsOver;
static atomic_int Inside;
static void *_Atomic Stacks[Threads];

/// It allocates, so it needs the vault's lock with either mechanism.
FENCELINE_VAULT static int add(int Amount) {
  free(fenceline_vault_alloc(100));
  return *Counter += Amount;
}

static void prepare(void) { add(1); }
static void inParent(void) { add(10); }
static void inNewProcess(void) { add(100); }

static void takeMutex(void) {
  IsForking = true;
  pthread_mutex_lock(&Mutex);
}

static void dropMutex(void) { pthread_mutex_unlock(&Mutex); }

/// These come before the vault's own, as a host's do before its module's.
__attribute__((constructor(101))) static void registerEarly(void) {
  pthread_atfork(takeMutex, dropMutex, dropMutex);
  pthread_atfork(prepare, inParent, inNewProcess);
}

static void countHandlers(void) {
  sigset_t Blocked;
  sigprocmask(SIG_BLOCK, NULL, &Blocked);
  REQUIRE(add(0) == 202 && !isReadable(Counter));
  REQUIRE(!sigismember(&Blocked, SIGTERM));
}

static void useVault(void) {
  REQUIRE(!isReadable(Counter));
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!isReadable(Stacks[N]));
  REQUIRE(add(0) && !isReadable(Counter));
}

/// It needs the vault before it can give the forking thread its mutex.
static void *holdUpFork(void *) {
  pthread_mutex_lock(&Mutex);
  ++Inside;
  while (!IsForking)
    sched_yield();
  add(0);
  pthread_mutex_unlock(&Mutex);
  return NULL;
}

FENCELINE_VAULT static void *churn(void *Number) {
  Stacks[(long)Number] = __builtin_frame_address(0);
  ++Inside;
  for (size_t Size = 1; !IsOver; Size = Size * 7 % 1009)
    fenceline_vault_free(fenceline_vault_alloc(Size));
  return NULL;
}

int main(void) {
  fenceline_vault_accept_shared_pages();
  Counter = fenceline_vault_alloc(sizeof *Counter);
  pthread_atfork(prepare, inParent, inNewProcess);
  REQUIRE(!inChild(countHandlers) && add(0) == 22);

  pthread_t Running[Threads];
  IsForking = false;
  REQUIRE(!pthread_create(Running, NULL, holdUpFork, NULL));
  while (!Inside)
    sched_yield();
  REQUIRE(!inChild(useVault) && !pthread_join(Running[0], NULL));

  for (long N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Running[N], NULL, churn, (void *)N));
  while (Inside != Threads + 1)
    sched_yield();
  for (int Round = 0; Round != 20; ++Round)
    REQUIRE(!inChild(useVault));
  IsOver = true;
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_join(Running[N], NULL));
}
