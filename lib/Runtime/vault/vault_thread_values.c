// Stand-ins that use a key for thread-specific data. Keys and values are the C
// library's, so plain code can share them.

#include "thread_data.h"

Destructors __fenceline_vault_destructors_of_keys;

DECLARE(pthread_key_delete);
int STAND_IN(pthread_key_delete)(unsigned Key) {
  if (Key < MostKeys)
    TABLE.OfKey[Key] = 0;
  return (int)OUTSIDE(REAL(pthread_key_delete), Key, 0, 0, 0);
}

HELPER void fetchFromNowOn(unsigned Key) {
  lockVault();
  if (FETCHED.Count != MostFetchedKeys && placeOfKey(Key) == MostFetchedKeys) {
    FETCHED.Keys[FETCHED.Count] = Key;
    __atomic_add_fetch(&FETCHED.Count, 1, __ATOMIC_RELEASE);
    __atomic_or_fetch(&FETCHED.Version, 1, __ATOMIC_RELEASE);
  }
  unlockVault();
}

DECLARE(pthread_getspecific);
NOINLINE void *STAND_IN(pthread_getspecific)(unsigned Key) {
  const Passage *P = CURRENT;
  if (P) {
    unsigned Place = placeOfKey(Key);
    if (FETCHED.IsFetched && P->ThreadDataVersion == FETCHED.Version &&
        Place < P->ThreadDataCount)
      return P->ThreadData[Place];
    noteUseByGate(Key);
    fetchFromNowOn(Key);
  }
  return (void *)OUTSIDE(REAL(pthread_getspecific), Key, 0, 0, 0);
}

DECLARE(pthread_setspecific);
int STAND_IN(pthread_setspecific)(unsigned Key, const void *Value) {
  if (CURRENT)
    noteUseByGate(Key);
  return (int)OUTSIDE(REAL(pthread_setspecific), Key, Value, 0, 0);
}

/// For vault_openssl.h. Behind a gate, makes sure that the destructor of \p Key
/// will run when this thread ends.
void __fenceline_vault_mark_thread(unsigned Key) {
  if (CURRENT && !STAND_IN(pthread_getspecific)(Key))
    STAND_IN(pthread_setspecific)(Key, &TABLE);
}
