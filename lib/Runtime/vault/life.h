// Shared by the parts that set the vault up, lend out its stacks, carry it
// across fork() and take it down.

#ifndef FENCELINE_RUNTIME_VAULT_LIFE_H
#define FENCELINE_RUNTIME_VAULT_LIFE_H

#include "internal.h"
#include <linux/time_types.h>

/// What keeps a gate from being entered. vault.h lists the errors.
typedef struct {
  long Error;
  const char *Cause;
} Obstacle;

#define NONE ((Obstacle){0, NULL})
#define NO_MEMORY ((Obstacle){ENOMEM, "there is no memory for the vault"})
#define NOT_LOCKED                                                             \
  ((Obstacle){EAGAIN,                                                          \
              "the vault's memory cannot be locked, so secrets could "         \
              "be written to swap; raise RLIMIT_MEMLOCK and allow mlock2()"})

/// Writes the cause to standard error, with the way out.
HIDDEN void __fenceline_vault_report(Obstacle Found);

HELPER void stopAt(Obstacle Found) {
  if (!Found.Error)
    return;
  __fenceline_vault_report(Found);
  __fenceline_vault_stop(NULL, 0);
}

enum KeySearch {
  NotSought,
  KeyFound,
  NoKeys,
  HasMeltdown,
  NoSysfs,
  NoKeyFree,
  KeyRefused,
  OldRights
};

/// Sets VAULT.Key to a protection key that no thread has a right to.
HIDDEN enum KeySearch __fenceline_vault_take_key(void);

/// These take a handler's context, and the bit of PKRU that closes the key.
/// Returns whether the key was open.
HIDDEN bool __fenceline_vault_close_in_frame(void *Frame, uint32_t Bit);
/// Whether the thread was inside a handler whose return would open the key.
HIDDEN bool __fenceline_vault_has_open_frame(const void *Frame, uint32_t Bit);

enum { HintBits = 10 };

typedef struct {
  /// Null until the vault is set up. The first shares the heap's mapping, and
  /// counts as locked if the heap and the static variables are too. Stacks join
  /// at the end, and the list is read without the lock.
  Stack *Stacks;
  enum KeySearch Key;
  bool HasForkHandlers, AcceptsSwapping;
  /// Why no gate can ever run again.
  Obstacle Final;
  /// By a hash of the thread pointer, the stack that such a thread used last.
  Stack *Hints[1 << HintBits];
} Life;

extern HIDDEN Life __fenceline_vault_life;
#define LIFE __fenceline_vault_life

#define ACQUIRE(Variable) __atomic_load_n(&(Variable), __ATOMIC_ACQUIRE)
#define EACH_STACK(S)                                                          \
  Stack *(S) = ACQUIRE(LIFE.Stacks);                                           \
  (S);                                                                         \
  (S) = ACQUIRE((S)->Next)

// mprotect takes time for each page that is in use, and a huge page counts as
// one. So the vault is made of whole huge pages.
enum { HugePageSize = 2 << 20 };

/// The end of the last of them, which may lie well past the heap's. One that is
/// never used costs nothing.
HELPER uintptr_t endOfPages(void) { return roundUp(VAULT.End, HugePageSize); }

/// Does what can be done at loading. Call it with the lock held.
HIDDEN Obstacle __fenceline_vault_prepare(void);
HIDDEN Obstacle __fenceline_vault_try_set_up(void);

HELPER Obstacle ensureSetUp(void) {
  if (LIFE.Final.Error)
    return LIFE.Final;
  return ACQUIRE(LIFE.Stacks) ? NONE : __fenceline_vault_try_set_up();
}

/// Maps one more stack, which is not yet locked or listed.
HIDDEN Obstacle __fenceline_vault_map_stack(Stack **New, const Stack *Last);
/// The first stack takes the heap with it.
HIDDEN void __fenceline_vault_unmap(Stack *S);
/// Sets IsLocked, and returns it.
HIDDEN bool __fenceline_vault_lock_in_memory(Stack *S);
HIDDEN void __fenceline_vault_tear_down(void);

enum Unlockable { WarnIfUnlocked, RefuseUnlocked };

/// Gives the stack that this thread has reserved, or makes it the owner of
/// another.
HIDDEN Obstacle __fenceline_vault_find_stack(Stack **Found, enum Unlockable);
HIDDEN void __fenceline_vault_give_back(Stack *S);

typedef struct {
  enum Unlockable Answer;
  Obstacle Found;
} Booking;

/// Tasks for __fenceline_vault_outside(). Releasing a stack needs no frame.
HIDDEN void __fenceline_vault_reserve_stack(void *Booking);
HIDDEN void __fenceline_vault_release_stack(void *);

/// For a gate that the program has not asked for, and that must not stop it.
/// Call this outside.
HELPER void runIfPossible(void (*Task)(void *), void *Frame) {
  // A released object may have supplied the gate, which then has no such list.
  bool Reserves = ACQUIRE(LIFE.Stacks);
  Booking B = {WarnIfUnlocked, LIFE.Final};
  if (Reserves)
    __fenceline_vault_outside(__fenceline_vault_reserve_stack, &B);
  if (B.Found.Error)
    return;
  __fenceline_vault_run(Task, Frame);
  if (Reserves)
    __fenceline_vault_outside(__fenceline_vault_release_stack, NULL);
}

/// In the child of a fork, forgets the stacks of the other threads.
HIDDEN void __fenceline_vault_prune_stacks(void);

HIDDEN bool __fenceline_vault_add_fork_handlers(void);
/// Call this with the lock held.
HIDDEN void __fenceline_vault_regain_huge_pages(void);

HELPER bool needsOneThread(void) { return !VAULT.Key && !VAULT.AcceptsSharing; }

/// Whether anything else may be running in this process's memory.
HIDDEN Obstacle __fenceline_vault_check_company(void);

/// Sleeps while \p Word is \p Value. False if the time ran out.
HELPER bool awaitChange(uint32_t *Word, uint32_t Value, long Seconds) {
  struct __kernel_timespec Time = {Seconds, 0};
  return systemCall(__NR_futex, (long)Word, FUTEX_WAIT_PRIVATE, Value,
                    (long)&Time, 0, 0) != -ETIMEDOUT;
}

HELPER void wakeOne(uint32_t *Word) {
  systemCall3(__NR_futex, (long)Word, FUTEX_WAKE_PRIVATE, 1);
}

HELPER bool changeOwner(uintptr_t *Owner, uintptr_t From, uintptr_t To) {
  return __atomic_compare_exchange_n(Owner, &From, To, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}

#endif
