// What the run-time knows of the keys for thread-specific data.

#ifndef FENCELINE_RUNTIME_VAULT_THREAD_DATA_H
#define FENCELINE_RUNTIME_VAULT_THREAD_DATA_H

#include "libc.h"

typedef struct {
  /// The keys that gates have read. A Passage has a value for each.
  unsigned Keys[MostFetchedKeys], Count;
  /// Changes when such values may be out of date. Zero while there are none.
  uint32_t Version;
  /// Stays false under the run-time of a release whose Passage has no room.
  bool IsFetched;
} FetchedKeys;

extern HIDDEN FetchedKeys __fenceline_vault_fetched_keys;
#define FETCHED __fenceline_vault_fetched_keys

/// Returns MostFetchedKeys if \p Key is none of them.
HELPER unsigned placeOfKey(unsigned Key) {
  unsigned Count = __atomic_load_n(&FETCHED.Count, __ATOMIC_ACQUIRE);
  for (unsigned N = 0; N != Count; ++N)
    if (FETCHED.Keys[N] == Key)
      return N;
  return MostFetchedKeys;
}

typedef void Destructor(void *);

/// MostKeys is glibc's limit, and above musl's.
enum { MostDestructors = 64, MostKeys = 1024 };

typedef struct {
  Destructor *Real[MostDestructors];
  /// Whether a gate has made or used a key that has this destructor.
  bool ServesGates[MostDestructors];
  /// For each key, one more than its destructor's place; zero if it has none.
  uint8_t OfKey[MostKeys];
} Destructors;

extern HIDDEN Destructors __fenceline_vault_destructors_of_keys;
#define TABLE __fenceline_vault_destructors_of_keys

HELPER void noteUseByGate(unsigned Key) {
  if (Key < MostKeys && TABLE.OfKey[Key])
    TABLE.ServesGates[TABLE.OfKey[Key] - 1] = true;
}

#endif
