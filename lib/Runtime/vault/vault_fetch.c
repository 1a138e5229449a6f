// Libraries read their thread-specific data several times for each signature,
// and leaving the vault to ask the C library costs as much as a gate. So the
// values are fetched whenever a thread is about to open the vault.

#include "thread_data.h"

/// Not needed until its stand-in is used.
WEAK void *pthread_getspecific(unsigned Key);

FetchedKeys __fenceline_vault_fetched_keys;

void __fenceline_vault_fetch_thread_data(Passage *P) {
  P->ThreadDataVersion = __atomic_load_n(&FETCHED.Version, __ATOMIC_ACQUIRE);
  if (!P->ThreadDataVersion)
    return;
  unsigned Count = __atomic_load_n(&FETCHED.Count, __ATOMIC_ACQUIRE);
  for (unsigned N = 0; N != Count; ++N)
    P->ThreadData[N] = pthread_getspecific(FETCHED.Keys[N]);
  P->ThreadDataCount = Count;
  if (!FETCHED.IsFetched)
    FETCHED.IsFetched = true;
}
