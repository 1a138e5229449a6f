// A stand-in for pthread_key_create(). What a gate keeps under a key lies in
// the vault. So when a thread ends, the key's destructor gets a gate too,
// whichever side has made the key.

#include "life.h"
#include "thread_data.h"

typedef struct {
  Destructor *Real;
  void *Value;
} Ending;

void __fenceline_vault_destroy_data(void *Frame) {
  const Ending *E = Frame;
  E->Real(E->Value);
}

/// Where a gate needs the process to have one thread, it would stop it here. So
/// a value in the vault is then left as it is.
NOINLINE void __fenceline_vault_end_thread_data(void *Value, unsigned Number) {
  Ending E = {TABLE.Real[Number], Value};
  bool IsInVault = isInVault((uintptr_t)Value);
  if ((IsInVault || TABLE.ServesGates[Number]) && !needsOneThread())
    runIfPossible(__fenceline_vault_destroy_data, &E);
  else if (!IsInVault)
    __fenceline_vault_destroy_data(&E);
}

// A destructor is not told its key, so each needs a function of its own. They
// are numbered in octal.
#define EIGHT(Do, N)                                                           \
  Do(N##0) Do(N##1) Do(N##2) Do(N##3) Do(N##4) Do(N##5) Do(N##6) Do(N##7)
#define EACH_NUMBER(Do)                                                        \
  EIGHT(Do, 00)                                                                \
  EIGHT(Do, 01)                                                                \
  EIGHT(Do, 02)                                                                \
  EIGHT(Do, 03) EIGHT(Do, 04) EIGHT(Do, 05) EIGHT(Do, 06) EIGHT(Do, 07)
#define DEFINE(N)                                                              \
  void __fenceline_vault_end_thread_data##N(void *Value) {                     \
    __fenceline_vault_end_thread_data(Value, N);                               \
  }
EACH_NUMBER(DEFINE)

#define NAME(N) __fenceline_vault_end_thread_data##N,
Destructor *__fenceline_vault_thread_data_endings[] = {EACH_NUMBER(NAME)};

/// Returns MostDestructors if the table is full.
HELPER unsigned numberOf(Destructor *Real) {
  unsigned N = 0;
  for (; N != MostDestructors; ++N) {
    Destructor *Seen = NULL;
    if (__atomic_compare_exchange_n(&TABLE.Real[N], &Seen, Real, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
        Seen == Real)
      break;
  }
  return N;
}

/// Runs outside. Returns the key, or a negative error.
DECLARE(pthread_key_create);
long __fenceline_vault_make_key(Destructor *Ending) {
  unsigned Key = 0;
  int Error = (int)REAL(pthread_key_create)(&Key, Ending);
  return Error ? -Error : (long)Key;
}

int STAND_IN(pthread_key_create)(unsigned *Result, Destructor *Real) {
  unsigned Number = Real ? numberOf(Real) : 0;
  if (Number == MostDestructors)
    return EAGAIN;
  long Key = OUTSIDE(__fenceline_vault_make_key,
                     Real ? __fenceline_vault_thread_data_endings[Number] : 0,
                     0, 0, 0);
  if (Key < 0)
    return (int)-Key;
  if (Key < MostKeys)
    TABLE.OfKey[Key] = Real ? Number + 1 : 0;
  // A key that has been deleted may have had the same number.
  bool WasFetched = placeOfKey(Key) != MostFetchedKeys;
  if (WasFetched)
    __atomic_add_fetch(&FETCHED.Version, 2, __ATOMIC_RELEASE);
  if (CURRENT || WasFetched)
    noteUseByGate(Key);
  *Result = Key;
  return 0;
}

/// A thread that ends after dlclose() must not call into this file.
DECLARE(pthread_key_delete);
__attribute__((destructor)) void __fenceline_vault_delete_keys(void) {
  if (!TABLE.Real[0] || !__fenceline_vault_is_unloading())
    return;
  for (unsigned Key = 0; Key != MostKeys; ++Key)
    if (TABLE.OfKey[Key]) {
      TABLE.OfKey[Key] = 0;
      REAL(pthread_key_delete)(Key);
    }
}
