// A cancellation waits until the gate or the reservation is over.
// RUN: printf '[vault-import|vault-plain]\nfun:*\n' > %t.txt
// RUN: %vault-cc --fenceline-ignore-list=%t.txt -O2 %s -o %t
// RUN: timeout -s KILL 60 %t
// RUN: %vault-cc --fenceline-ignore-list=%t.txt %musl -O2 %s -o %t
// RUN: timeout -s KILL 60 %t

#include "Inputs/probe.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum Way { Deferred, Asynchronous, Reserved, Disabled, Ways };

static char *Secret;
static atomic_bool IsWaiting, IsCancelled, HasFinished, WasOpen;

/// usleep() is a cancellation point.
static void awaitCancellation(void) {
  do {
    IsWaiting = true;
    usleep(50000);
  } while (!IsCancelled);
  usleep(1);
  HasFinished = true;
}

FENCELINE_VAULT static void awaitInside(void) { awaitCancellation(); }

static void cleanUp(void *) { WasOpen = isReadable(Secret); }

static void *work(void *Argument) {
  enum Way How = (long)Argument;
  pthread_cleanup_push(cleanUp, NULL);
  if (How == Asynchronous)
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  if (How == Disabled)
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  if (How == Reserved) {
    REQUIRE(!fenceline_vault_reserve(NULL));
    awaitCancellation();
    fenceline_vault_release();
  } else {
    awaitInside();
  }
  pthread_testcancel();
  pthread_cleanup_pop(true);
  return NULL;
}

FENCELINE_VAULT static void *stackInUse(void) {
  return __builtin_frame_address(0);
}

int main(void) {
  fenceline_vault_accept_shared_pages();
  fenceline_vault_accept_swapping();
  Secret = fenceline_vault_alloc(1);
  void *First = stackInUse();
  for (long How = 0; How != Ways; ++How) {
    IsWaiting = IsCancelled = HasFinished = false;
    WasOpen = true;
    pthread_t Thread;
    REQUIRE(!pthread_create(&Thread, NULL, work, (void *)How));
    while (!IsWaiting)
      usleep(1000);
    REQUIRE(!pthread_cancel(Thread));
    IsCancelled = true;
    void *Result;
    REQUIRE(!pthread_join(Thread, &Result));
    REQUIRE(Result == (How == Disabled ? NULL : PTHREAD_CANCELED));
    REQUIRE(HasFinished && !WasOpen && stackInUse() == First);
  }
}
