// Thread-specific data is shared between gates and plain code, and a value in
// the vault is destroyed behind a gate.
// RUN: %vault-cc -O2 %s -o %t && %t && %pages %t
// RUN: %audit --require=vault %t
// RUN: %vault-cc -O2 %musl %s -o %t.musl && %t.musl

#include "Inputs/probe.h"
#include <fenceline/attributes.h>
#include <fenceline/vault.h>
#include <pthread.h>

/// More than a gate fetches ahead.
enum { KeyCount = 40, Threads = 3 };

static FENCELINE_PUBLIC pthread_key_t Keys[KeyCount];
static pthread_key_t MadeOutside;
static _Atomic int Destroyed;

static void destroy(void *Block) {
  Destroyed += *(char *)Block;
  free(Block);
}

FENCELINE_VAULT static int makeKey(pthread_key_t *Key) {
  pthread_key_t Local;
  int Error = pthread_key_create(&Local, destroy);
  *Key = Local;
  return Error;
}

FENCELINE_VAULT static int deleteKey(pthread_key_t Key) {
  return pthread_key_delete(Key);
}

FENCELINE_VAULT static void *get(pthread_key_t Key) {
  return pthread_getspecific(Key);
}

FENCELINE_VAULT static void *setAnew(pthread_key_t Key) {
  char *Block = malloc(1);
  *Block = 1;
  return !pthread_getspecific(Key) && !pthread_setspecific(Key, Block) &&
                 pthread_getspecific(Key) == Block
             ? Block
             : NULL;
}

// As in OpenSSL: a hardened library makes its key outside any gate. The value
// lies outside too, and leads into the vault.
#define LIBRARY                                                                \
  FENCELINE_HARDEN("slh=strong,retpoline") __attribute__((noinline))

LIBRARY static void destroyHolder(void *Holder) {
  destroy(*(void **)Holder);
  free(Holder);
}

LIBRARY static int startLibrary(void) {
  return pthread_key_create(&MadeOutside, destroyHolder);
}

FENCELINE_VAULT static void fillHolder(void) {
  char **Holder = (char **)pthread_getspecific(MadeOutside);
  *Holder = malloc(1);
  **Holder = 1;
}

static void *run(void *) {
  for (int N = 0; N != KeyCount; ++N) {
    REQUIRE(!get(Keys[N]) && !pthread_setspecific(Keys[N], &N));
    REQUIRE(get(Keys[N]) == &N && !pthread_setspecific(Keys[N], NULL));
    void *Block = setAnew(Keys[N]);
    REQUIRE(Block && pthread_getspecific(Keys[N]) == Block);
  }
  REQUIRE(!pthread_setspecific(MadeOutside, malloc(sizeof(void *))));
  fillHolder();
  return NULL;
}

int main(void) {
  // More keys than a process can have at once, deleted on either side.
  for (int N = 0; N != 1100; ++N) {
    REQUIRE(!makeKey(Keys) && !get(*Keys) && !pthread_setspecific(*Keys, &N));
    REQUIRE(!(N % 2 ? deleteKey(*Keys) : pthread_key_delete(*Keys)));
  }
  fenceline_vault_accept_shared_pages();
  for (int N = 0; N != KeyCount; ++N)
    REQUIRE(!makeKey(&Keys[N]));
  REQUIRE(!startLibrary());
  pthread_t Running[Threads];
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Running[N], NULL, run, NULL));
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_join(Running[N], NULL));
  REQUIRE(Destroyed == Threads * (KeyCount + 1));
}
