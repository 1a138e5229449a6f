// Threads that once had a right to every protection key have none to the
// vault's. Under the name "late" they exist before the vault is loaded, as in
// the host of a plugin; under "deaf", one of them also takes no signal at all.
// Under "busy", one is inside a signal handler just then, and under "nested",
// inside a second one on its alternate stack.

#define _GNU_SOURCE
#include "probe.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { Threads = 4 };

static pthread_t Running[Threads];
static pthread_barrier_t Step;
static char *Secret;

static void probeAllKeys(void) {
  int Last = 0;
  while (pkey_alloc(0, 0) > 0)
    ++Last;
  for (int Key = 15; Last--; --Key)
    pkey_free(Key);
}

static bool isNamed(const char *Name) {
  return !strcmp(program_invocation_short_name, Name);
}

static void linger(int) {
  pthread_barrier_wait(&Step);
  for (int Nap = 0; Nap != 50; ++Nap)
    usleep(10000);
}

static void raiseSecond(int) { raise(SIGUSR2); }

static void waitInHandler(bool IsNested) {
  static char Other[1 << 16];
  if (IsNested)
    sigaltstack(&(stack_t){.ss_sp = Other, .ss_size = sizeof Other}, NULL);
  signal(SIGUSR1, raiseSecond);
  sigaction(SIGUSR2,
            &(struct sigaction){.sa_handler = linger, .sa_flags = SA_ONSTACK},
            NULL);
  raise(IsNested ? SIGUSR1 : SIGUSR2);
}

static void waitWithSignalsBlocked(bool IsDeaf) {
  sigset_t All;
  sigfillset(&All);
  pthread_sigmask(SIG_BLOCK, &All, NULL);
  if (IsDeaf)
    syscall(__NR_rt_sigprocmask, SIG_BLOCK, &(long){-1}, NULL, sizeof(long));
  pthread_barrier_wait(&Step);
}

static void *look(void *Number) {
  if (!Number && (isNamed("busy") || isNamed("nested")))
    waitInHandler(isNamed("nested"));
  else
    waitWithSignalsBlocked(!Number && isNamed("deaf"));
  pthread_barrier_wait(&Step);
  return isReadable(Secret) ? Secret : NULL;
}

static void startThreads(void) {
  probeAllKeys();
  pthread_barrier_init(&Step, NULL, Threads + 1);
  for (long N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Running[N], NULL, look, (void *)N));
  pthread_barrier_wait(&Step);
}

__attribute__((constructor(101))) static void beforeVault(void) {
  if (!isNamed("early"))
    startThreads();
}

static void *load(void *) { return Secret = fenceline_vault_alloc(1); }

int main(void) {
  if (isNamed("early"))
    startThreads();
  pthread_t Loader;
  REQUIRE(!pthread_create(&Loader, NULL, load, NULL));
  REQUIRE(!pthread_join(Loader, NULL));
  REQUIRE(fenceline_vault_mode() == FENCELINE_VAULT_KEYS);
  // The C library's own use of the signal still works.
  REQUIRE(!setuid(getuid()) && !isReadable(Secret));
  pthread_barrier_wait(&Step);
  for (int N = 0; N != Threads; ++N) {
    void *CouldRead;
    REQUIRE(!pthread_join(Running[N], &CouldRead) && !CouldRead);
  }
}
