// Locks and pthread_once() work behind gates, in the vault and shared with
// plain code. guest.test runs this with protection keys on any machine.
// RUN: %vault-cc -O2 %s -o %t && %t && %pages %t
// RUN: %audit --require=vault %t
// RUN: %vault-cc -O2 %musl %s -o %t.musl && %t.musl

#include "Inputs/probe.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { Threads = 4, Rounds = 300 };

typedef struct {
  pthread_mutex_t Mutex, Recursive;
  pthread_rwlock_t Shared;
  pthread_once_t Once;
  volatile int UnderMutex, UnderRecursive, UnderShared;
} Counters;

static Counters *Inside, *Outside;
static volatile int Beginnings;
static char *Secret;

/// Without a lock, threads would lose counts here.
#define COUNT(Counter)                                                         \
  ({                                                                           \
    int Before = (Counter);                                                    \
    sched_yield();                                                             \
    (Counter) = Before + 1;                                                    \
  })

#define SET_UP(C)                                                              \
  ({                                                                           \
    pthread_mutexattr_t Type;                                                  \
    !(pthread_mutex_init(&(C)->Mutex, NULL) ||                                 \
      pthread_rwlock_init(&(C)->Shared, NULL) ||                               \
      pthread_mutexattr_init(&Type) ||                                         \
      pthread_mutexattr_settype(&Type, PTHREAD_MUTEX_RECURSIVE) ||             \
      pthread_mutex_init(&(C)->Recursive, &Type) ||                            \
      pthread_mutexattr_destroy(&Type));                                       \
  })

#define COUNT_UNDER_EACH(C)                                                    \
  ({                                                                           \
    int Error = pthread_mutex_lock(&(C)->Mutex);                               \
    COUNT((C)->UnderMutex);                                                    \
    Error |= pthread_mutex_trylock(&(C)->Mutex) != EBUSY;                      \
    Error |= pthread_mutex_unlock(&(C)->Mutex);                                \
    Error |= pthread_mutex_lock(&(C)->Recursive);                              \
    Error |= pthread_mutex_lock(&(C)->Recursive);                              \
    Error |= pthread_mutex_unlock(&(C)->Recursive);                            \
    COUNT((C)->UnderRecursive);                                                \
    Error |= pthread_mutex_unlock(&(C)->Recursive);                            \
    Error |= pthread_mutex_unlock(&(C)->Recursive) != EPERM;                   \
    Error |= pthread_rwlock_wrlock(&(C)->Shared);                              \
    COUNT((C)->UnderShared);                                                   \
    Error |= pthread_rwlock_tryrdlock(&(C)->Shared) != EBUSY;                  \
    Error |= pthread_rwlock_unlock(&(C)->Shared);                              \
    Error |= pthread_rwlock_rdlock(&(C)->Shared);                              \
    Error |= pthread_rwlock_rdlock(&(C)->Shared);                              \
    int Seen = (C)->UnderShared;                                               \
    Error |= pthread_rwlock_unlock(&(C)->Shared);                              \
    sched_yield();                                                             \
    Error |= pthread_rwlock_trywrlock(&(C)->Shared) != EBUSY;                  \
    Error |= Seen != (C)->UnderShared;                                         \
    Error | pthread_rwlock_unlock(&(C)->Shared);                               \
  })

FENCELINE_VAULT static bool setUp(Counters *C) { return SET_UP(C); }

FENCELINE_VAULT static int countInside(Counters *C) {
  return COUNT_UNDER_EACH(C);
}

static void begin(void) {
  usleep(20000);
  *Secret = 1;
  ++Beginnings;
}

FENCELINE_VAULT static bool hasBegun(Counters *C) {
  return !pthread_once(&C->Once, begin) && *Secret;
}

static void mustNotRun(void) { abort(); }

static void *run(void *) {
  REQUIRE(hasBegun(Inside) && hasBegun(Outside) && Beginnings == 2);
  REQUIRE(!pthread_once(&Outside->Once, mustNotRun));
  for (int Round = 0; Round != Rounds; ++Round) {
    REQUIRE(!countInside(Inside) && !countInside(Outside));
    REQUIRE(!COUNT_UNDER_EACH(Outside));
  }
  return NULL;
}

FENCELINE_VAULT static bool finish(Counters *C, int Expected) {
  return C->UnderMutex == Expected && C->UnderRecursive == Expected &&
         C->UnderShared == Expected && !pthread_mutex_destroy(&C->Mutex) &&
         !pthread_rwlock_destroy(&C->Shared);
}

FENCELINE_VAULT static int lockInside(Counters *C) {
  return pthread_mutex_lock(&C->Mutex) | pthread_rwlock_rdlock(&C->Shared);
}

/// No gate can call this, though its address is taken.
void (*volatile Plain)(void) = mustNotRun;

int main(void) {
  fenceline_vault_accept_shared_pages();
  Secret = fenceline_vault_alloc(1);
  Inside = fenceline_vault_alloc(sizeof *Inside);
  Outside = calloc(1, sizeof *Outside);
  REQUIRE(setUp(Inside) && setUp(Outside));
  // What a gate has locked, plain code may unlock.
  for (int Round = 0; Round != 2; ++Round)
    REQUIRE(!lockInside(Outside) && !pthread_mutex_unlock(&Outside->Mutex) &&
            !pthread_rwlock_unlock(&Outside->Shared));
  pthread_t Running[Threads];
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Running[N], NULL, run, NULL));
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_join(Running[N], NULL));
  REQUIRE(finish(Inside, Threads * Rounds));
  REQUIRE(finish(Outside, 2 * Threads * Rounds));
}
