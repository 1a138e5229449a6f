/* Sends what BoringSSL or OpenSSL allocates behind a gate to the vault. Include
   this in one file of the program or library that has the gates, and call
   fenceline_vault_hook_openssl() before anything else uses the library.

   If the program also uses its OpenSSL outside gates, use each algorithm once
   outside before a gate does, since OpenSSL's tables would otherwise grow in
   the vault. A thread that has used it behind a gate must keep to that side,
   and its state is freed there when it ends. */

#ifndef FENCELINE_VAULT_OPENSSL_H
#define FENCELINE_VAULT_OPENSSL_H

#include "attributes.h"
#include "vault.h"
#include <openssl/crypto.h>
#include <pthread.h>

/* No gate calls a hook directly, so each asks for a gate's hardening itself. */
#define __FENCELINE_HOOK FENCELINE_HARDEN("slh=strong,retpoline")

#ifdef __cplusplus
extern "C" {
#endif

#ifdef OPENSSL_IS_BORINGSSL

/* BoringSSL finds these by name, when it is linked. */
/* NOLINTBEGIN(misc-definitions-in-headers) */
void *OPENSSL_memory_alloc(size_t size);
void OPENSSL_memory_free(void *block);
size_t OPENSSL_memory_get_size(void *block);

__FENCELINE_HOOK void *OPENSSL_memory_alloc(size_t size) {
  return fenceline_vault_hook_alloc(size);
}

__FENCELINE_HOOK void OPENSSL_memory_free(void *block) {
  fenceline_vault_hook_free(block);
}

__FENCELINE_HOOK size_t OPENSSL_memory_get_size(void *block) {
  return fenceline_vault_hook_size(block);
}
/* NOLINTEND(misc-definitions-in-headers) */

static __inline__ int fenceline_vault_hook_openssl(void) { return 1; }

#else

static pthread_key_t __fenceline_openssl_thread;
void __fenceline_openssl_mark(pthread_key_t key)
    __FENCELINE_VAULT_CALL("mark_thread");

/* OpenSSL frees a thread's state when it ends, and would do so outside. In a
   thread that has allocated behind a gate, this runs first. */
FENCELINE_VAULT static __inline__ void
__fenceline_openssl_end_thread(void *mark) {
  (void)mark;
  OPENSSL_thread_stop();
}

__FENCELINE_HOOK static void *
__fenceline_openssl_alloc(size_t size, const char *file, int line) {
  (void)file, (void)line;
  __fenceline_openssl_mark(__fenceline_openssl_thread);
  return fenceline_vault_hook_alloc(size);
}

__FENCELINE_HOOK static void *__fenceline_openssl_realloc(void *block,
                                                          size_t size,
                                                          const char *file,
                                                          int line) {
  (void)file, (void)line;
  __fenceline_openssl_mark(__fenceline_openssl_thread);
  return fenceline_vault_hook_realloc(block, size);
}

__FENCELINE_HOOK static void
__fenceline_openssl_free(void *block, const char *file, int line) {
  (void)file, (void)line;
  fenceline_vault_hook_free(block);
}

/* Returns 0 if OpenSSL has allocated already. Its clean-up at exit is turned
   off, since that would read what it has put into the vault. */
static __inline__ int fenceline_vault_hook_openssl(void) {
  static int has_key;
  /* Destructors run in the order of their keys, and OpenSSL has none yet. */
  has_key = has_key || !pthread_key_create(&__fenceline_openssl_thread,
                                           __fenceline_openssl_end_thread);
  return has_key &&
         CRYPTO_set_mem_functions(__fenceline_openssl_alloc,
                                  __fenceline_openssl_realloc,
                                  __fenceline_openssl_free) &&
         OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

#endif

#ifdef __cplusplus
}
#endif

#undef __FENCELINE_HOOK

#endif
