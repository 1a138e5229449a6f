// Stand-ins for mutexes and read-write locks.
//
// A lock in the vault can be used only behind gates, and is run by this file.
// Any other may be shared with plain code, so the C library runs it, with the
// vault closed. That costs as much as a gate. So if the library is seen to keep
// its locks as this file does, which glibc does, a lock that no one is waiting
// for is taken and released here.

#include "libc.h"

typedef struct {
  /// Unlocked, Locked or Awaited.
  uint32_t State;
  /// These two are kept only if the type asks for them.
  uint32_t Depth, Owner;
  uint32_t Users, Type, Unused[5];
} Mutex;

enum { Normal, Recursive, ChecksErrors };

typedef struct {
  uint32_t State, Unused[13];
} SharedLock;

enum { HasWriter = 1, HasWaiters = 2, OneReader = 8, Flags = OneReader - 1 };

/// The sizes that the ABI gives pthread_mutex_t and pthread_rwlock_t.
_Static_assert(sizeof(Mutex) == 40 && sizeof(SharedLock) == 56);

enum { NotYetSeen, SameLayout, OtherLayout };
int __fenceline_vault_lock_layout = NotYetSeen;
#define LAYOUT __fenceline_vault_lock_layout

DECLARE(pthread_mutex_init);
DECLARE(pthread_mutex_destroy);
DECLARE(pthread_mutex_lock);
DECLARE(pthread_mutex_trylock);
DECLARE(pthread_mutex_unlock);
DECLARE(pthread_mutexattr_gettype);
DECLARE(pthread_rwlock_init);
DECLARE(pthread_rwlock_destroy);
DECLARE(pthread_rwlock_rdlock);
DECLARE(pthread_rwlock_tryrdlock);
DECLARE(pthread_rwlock_wrlock);
DECLARE(pthread_rwlock_trywrlock);
DECLARE(pthread_rwlock_unlock);

/// Runs outside.
void __fenceline_vault_watch_locks(void *) {
  _Alignas(8) Mutex M;
  _Alignas(8) SharedLock L;
  fillBytes(&M, 0, sizeof M);
  fillBytes(&L, 0, sizeof L);
  REAL(pthread_mutex_lock)(&M);
  REAL(pthread_rwlock_rdlock)(&L);
  bool IsSame =
      M.State == Locked && M.Users == 1 && !M.Type && L.State == OneReader;
  REAL(pthread_rwlock_unlock)(&L);
  REAL(pthread_mutex_unlock)(&M);
  __atomic_store_n(&LAYOUT, IsSame ? SameLayout : OtherLayout,
                   __ATOMIC_RELAXED);
}

HELPER bool hasShortCut(void) { return CURRENT && LAYOUT == SameLayout; }

/// Whether the C library has to run \p Lock.
NOINLINE bool __fenceline_vault_is_public_lock(const void *Lock) {
  if (!CURRENT)
    return true;
  if (LAYOUT == NotYetSeen)
    __fenceline_vault_outside(__fenceline_vault_watch_locks, NULL);
  return !__fenceline_vault_holds(Lock);
}

#define REAL_IF_PUBLIC(Name, Lock)                                             \
  if (__fenceline_vault_is_public_lock(Lock))                                  \
  return (int)OUTSIDE(REAL(Name), Lock, 0, 0, 0)

// NOLINTNEXTLINE(readability-non-const-parameter)
HELPER bool change(uint32_t *State, uint32_t From, uint32_t To) {
  return __atomic_compare_exchange_n(State, &From, To, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_RELAXED);
}

HELPER uint32_t stateOf(const uint32_t *State) {
  return __atomic_load_n(State, __ATOMIC_RELAXED);
}

HELPER void waitWhile(uint32_t *State, uint32_t Value) {
  systemCall3(__NR_futex, (long)State, FUTEX_WAIT_PRIVATE, Value);
}

HELPER void wake(uint32_t *State, int Count) {
  systemCall3(__NR_futex, (long)State, FUTEX_WAKE_PRIVATE, Count);
}

/// Zero if the mutex does not keep its owner.
HELPER uint32_t thisOwner(const Mutex *M) {
  return M->Type == Recursive || M->Type == ChecksErrors
             ? systemCall3(__NR_gettid, 0, 0, 0)
             : 0;
}

NOINLINE int __fenceline_vault_lock_mutex(Mutex *M, bool Waits) {
  uint32_t Self = thisOwner(M);
  if (Self && stateOf(&M->Owner) == Self) {
    if (M->Type == ChecksErrors)
      return Waits ? EDEADLK : EBUSY;
    if (M->Depth == UINT32_MAX)
      return EAGAIN;
    ++M->Depth;
    return 0;
  }
  if (!change(&M->State, Unlocked, Locked)) {
    if (!Waits)
      return EBUSY;
    while (__atomic_exchange_n(&M->State, Awaited, __ATOMIC_ACQUIRE))
      waitWhile(&M->State, Awaited);
  }
  M->Owner = Self;
  M->Depth = M->Type == Recursive;
  ++M->Users;
  return 0;
}

HELPER bool locksAtOnce(Mutex *M) {
  if (!hasShortCut() || M->Type || !change(&M->State, Unlocked, Locked))
    return false;
  ++M->Users;
  return true;
}

int STAND_IN(pthread_mutex_lock)(Mutex *M) {
  if (locksAtOnce(M))
    return 0;
  REAL_IF_PUBLIC(pthread_mutex_lock, M);
  return __fenceline_vault_lock_mutex(M, true);
}

int STAND_IN(pthread_mutex_trylock)(Mutex *M) {
  if (locksAtOnce(M))
    return 0;
  REAL_IF_PUBLIC(pthread_mutex_trylock, M);
  return __fenceline_vault_lock_mutex(M, false);
}

int STAND_IN(pthread_mutex_unlock)(Mutex *M) {
  if (!hasShortCut() || M->Type) {
    REAL_IF_PUBLIC(pthread_mutex_unlock, M);
    uint32_t Self = thisOwner(M);
    if (Self && stateOf(&M->Owner) != Self)
      return EPERM;
    if (M->Type == Recursive && --M->Depth)
      return 0;
  }
  M->Owner = 0;
  --M->Users;
  if (__atomic_exchange_n(&M->State, Unlocked, __ATOMIC_RELEASE) == Awaited)
    wake(&M->State, 1);
  return 0;
}

enum { MutexAttributesSize = 4, SharedLockAttributesSize = 8 };

/// Runs outside.
long __fenceline_vault_type_of_mutex(const void *Attributes) {
  int Type = Normal;
  REAL(pthread_mutexattr_gettype)(Attributes, &Type);
  return Type;
}

/// Of a mutex in the vault, only the type counts.
int STAND_IN(pthread_mutex_init)(Mutex *M, const void *Attributes) {
  void *Copy = __fenceline_vault_lend(Attributes, MutexAttributesSize);
  int Error = 0;
  if (__fenceline_vault_is_public_lock(M)) {
    Error = (int)OUTSIDE(REAL(pthread_mutex_init), M, Copy, 0, 0);
  } else {
    fillBytes(M, 0, sizeof *M);
    if (Copy)
      M->Type = OUTSIDE(__fenceline_vault_type_of_mutex, Copy, 0, 0, 0);
  }
  __fenceline_vault_take_back(Attributes, Copy, MutexAttributesSize, false);
  return Error;
}

int STAND_IN(pthread_mutex_destroy)(Mutex *M) {
  REAL_IF_PUBLIC(pthread_mutex_destroy, M);
  return stateOf(&M->State) ? EBUSY : 0;
}

/// Readers come first, so a thread may take the lock twice to read.
NOINLINE int __fenceline_vault_lock_shared(SharedLock *L, bool Writes,
                                           bool Waits) {
  for (;;) {
    uint32_t Seen = stateOf(&L->State);
    if (Writes ? !Seen : !(Seen & HasWriter)) {
      if (change(&L->State, Seen, Seen + (Writes ? HasWriter : OneReader)))
        return 0;
    } else if (!Waits) {
      return EBUSY;
    } else if (change(&L->State, Seen, Seen | HasWaiters)) {
      waitWhile(&L->State, Seen | HasWaiters);
    }
  }
}

/// Adds or removes a reader, if there is no one but readers.
HELPER bool countsReaderAtOnce(SharedLock *L, int Step) {
  if (!hasShortCut())
    return false;
  for (;;) {
    uint32_t Seen = stateOf(&L->State), Next = Seen + Step;
    if ((Seen & Flags) || (int32_t)Next < 0)
      return false;
    if (change(&L->State, Seen, Next))
      return true;
  }
}

#define LOCKS_SHARED(Name, Writes, Waits)                                      \
  int STAND_IN(Name)(SharedLock * L) {                                         \
    if (!(Writes) && countsReaderAtOnce(L, OneReader))                         \
      return 0;                                                                \
    REAL_IF_PUBLIC(Name, L);                                                   \
    return __fenceline_vault_lock_shared(L, Writes, Waits);                    \
  }

LOCKS_SHARED(pthread_rwlock_rdlock, false, true)
LOCKS_SHARED(pthread_rwlock_tryrdlock, false, false)
LOCKS_SHARED(pthread_rwlock_wrlock, true, true)
LOCKS_SHARED(pthread_rwlock_trywrlock, true, false)

int STAND_IN(pthread_rwlock_unlock)(SharedLock *L) {
  if (countsReaderAtOnce(L, -OneReader))
    return 0;
  REAL_IF_PUBLIC(pthread_rwlock_unlock, L);
  uint32_t Seen = 0, Next = 0;
  do {
    Seen = stateOf(&L->State);
    Next = Seen < 2 * OneReader ? 0 : Seen - OneReader;
  } while (!change(&L->State, Seen, Next));
  if (!Next && (Seen & HasWaiters))
    wake(&L->State, INT32_MAX);
  return 0;
}

int STAND_IN(pthread_rwlock_init)(SharedLock *L, const void *Attributes) {
  if (!__fenceline_vault_is_public_lock(L))
    return fillBytes(L, 0, sizeof *L), 0;
  void *Copy = __fenceline_vault_lend(Attributes, SharedLockAttributesSize);
  int Error = (int)OUTSIDE(REAL(pthread_rwlock_init), L, Copy, 0, 0);
  __fenceline_vault_take_back(Attributes, Copy, SharedLockAttributesSize,
                              false);
  return Error;
}

int STAND_IN(pthread_rwlock_destroy)(SharedLock *L) {
  REAL_IF_PUBLIC(pthread_rwlock_destroy, L);
  return 0;
}

/// \p Second is the real function's second argument.
#define SETS_ATTRIBUTES(Name, Size, Second)                                    \
  DECLARE(Name);                                                               \
  int STAND_IN(Name)(void *Attributes, __attribute__((unused)) int Value) {    \
    void *Copy = __fenceline_vault_lend(Attributes, Size);                     \
    int Error = (int)OUTSIDE(REAL(Name), Copy, Second, 0, 0);                  \
    __fenceline_vault_take_back(Attributes, Copy, Size, true);                 \
    return Error;                                                              \
  }

SETS_ATTRIBUTES(pthread_mutexattr_init, MutexAttributesSize, 0)
SETS_ATTRIBUTES(pthread_mutexattr_settype, MutexAttributesSize, Value)
SETS_ATTRIBUTES(pthread_mutexattr_destroy, MutexAttributesSize, 0)
