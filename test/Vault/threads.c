// guest.test runs this with protection keys on any machine.
// RUN: %vault-cc -O2 %s -o %t
// RUN: %t accept
// RUN: %pages %t accept | FileCheck %s
// CHECK: shared pages: another thread can read an open vault
//
// RUN: not --crash %pages %t 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: fenceline: a gate would open the vault to this process's other threads
// REFUSED-SAME: call fenceline_vault_accept_shared_pages()

#include "Inputs/probe.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { Threads = 8, Rounds = 300 };

static char *Secret;
static atomic_int Inside, Released, Wiped;
static void *_Atomic Stacks[Threads];
static pthread_key_t Slot;

static void *nothing(void *Value) { return Value; }

FENCELINE_VAULT static int startThread(void) {
  pthread_t Thread;
  return pthread_create(&Thread, NULL, nothing, NULL);
}

static void wipe(void *Block) {
  Wiped += isReadable(Block);
  fenceline_vault_free(Block);
}

FENCELINE_VAULT static int makeSlot(void) {
  return pthread_key_create(&Slot, wipe);
}

FENCELINE_VAULT static void waitInside(long Number) {
  Stacks[Number] = __builtin_frame_address(0);
  ++Inside;
  while (!Released)
    sched_yield();
}

FENCELINE_VAULT static bool work(int Byte, size_t Size) {
  char OnStack[512], *Block = fenceline_vault_alloc(Size);
  memset(OnStack, Byte, Size);
  memcpy(Block, OnStack, Size);
  sched_yield();
  bool IsIntact = !memcmp(Block, OnStack, Size) && Block[Size - 1] == Byte;
  fenceline_vault_free(Block);
  return IsIntact;
}

static void *run(void *Argument) {
  long Number = (long)Argument;
  waitInside(Number);
  for (int Round = 0; Round != Rounds; ++Round)
    REQUIRE(work((int)Number, 1 + Round));
  pthread_setspecific(Slot, fenceline_vault_alloc(16));
  return NULL;
}

int main(int Count, char **) {
  Secret = fenceline_vault_alloc(1);
  // A thread that has been joined does not count.
  pthread_t Running[Threads];
  REQUIRE(!pthread_create(Running, NULL, nothing, NULL));
  REQUIRE(!pthread_join(Running[0], NULL));
  REQUIRE(startThread() == EPERM && !makeSlot());

  if (Count > 1)
    fenceline_vault_accept_shared_pages();
  for (long N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Running[N], NULL, run, (void *)N));
  while (Inside != Threads)
    sched_yield();
  bool HasKeys = fenceline_vault_mode() == FENCELINE_VAULT_KEYS;
  REQUIRE(isReadable(Secret) == !HasKeys);
  for (int N = 0; N != Threads; ++N) {
    REQUIRE(isReadable(Stacks[N]) == !HasKeys);
    for (int Other = 0; Other != N; ++Other)
      REQUIRE(Stacks[Other] != Stacks[N]);
  }
  Released = true;
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_join(Running[N], NULL));

  REQUIRE(Wiped == Threads && !isReadable(Secret));
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!isReadable(Stacks[N]));
  puts(HasKeys ? "keys: no other thread can read an open vault"
               : "shared pages: another thread can read an open vault");
}
