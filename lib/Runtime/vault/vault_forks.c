// The vault's lock, and how it keeps the vault whole across fork().
//
// A thread holds the lock while it forks, so that the child gets no change half
// made. Fork handlers that were registered before ours run within that time:
//  - Such a handler may enter a gate. The thread then borrows the lock from its
//    own hold.
//  - It may wait for a mutex whose owner waits for the vault. So a thread that
//    has waited a second for a hold ends it. The child then has a usable vault
//    only if the lock was free at the moment of the copy.

#include "life.h"
#include <pthread.h>

enum { Borrowed = 1 };

struct {
  /// The pointer of the thread that holds the lock for a fork, or Borrowed.
  uintptr_t Holder;
  /// Tells one hold from the next.
  uint32_t Count;
} __fenceline_vault_hold;
#define HOLD __fenceline_vault_hold

HELPER bool endHold(uint32_t Count) {
  // This call changes nothing, but blocks while fork() copies the mappings. So
  // a fork that is slow only because it has much to copy keeps its hold.
  systemCall3(__NR_madvise, (long)&HOLD & -PageSize, PageSize, MADV_NORMAL);
  uintptr_t Holder = ACQUIRE(HOLD.Holder);
  return Holder > Borrowed && ACQUIRE(HOLD.Count) == Count &&
         changeOwner(&HOLD.Holder, Holder, 0);
}

void __fenceline_vault_await_lock(void) {
  if (changeOwner(&HOLD.Holder, threadPointer(), Borrowed))
    return;
  while (__atomic_exchange_n(&VAULT.Lock, Awaited, __ATOMIC_ACQUIRE)) {
    uint32_t Count = ACQUIRE(HOLD.Count);
    if (!awaitChange(&VAULT.Lock, Awaited, 1) && endHold(Count))
      return;
  }
}

void __fenceline_vault_pass_lock_on(void) {
  if (changeOwner(&HOLD.Holder, Borrowed, threadPointer()))
    return;
  __atomic_store_n(&VAULT.Lock, Unlocked, __ATOMIC_RELEASE);
  wakeOne(&VAULT.Lock);
}

void __fenceline_vault_begin_fork(void) {
  uint64_t Signals = setSignalMask(~0ULL);
  lockVault();
  // Marked as awaited, the lock makes unlockVault() take its slow way, which
  // looks for the hold.
  changeLock(Locked, Awaited);
  __atomic_add_fetch(&HOLD.Count, 1, __ATOMIC_RELEASE);
  __atomic_store_n(&HOLD.Holder, threadPointer(), __ATOMIC_RELEASE);
  setSignalMask(Signals);
}

void __fenceline_vault_end_fork(void) {
  uint64_t Signals = setSignalMask(~0ULL);
  VAULT.HasForked = true;
  if (changeOwner(&HOLD.Holder, threadPointer(), 0))
    unlockVault();
  setSignalMask(Signals);
}

/// The gates of other threads will never end here.
void __fenceline_vault_end_fork_in_child(void) {
  uint64_t Signals = setSignalMask(~0ULL);
  // A lock that is only held for another thread's fork guards no change that is
  // half made.
  if (VAULT.Lock != Unlocked && HOLD.Holder <= Borrowed)
    LIFE.Final = (Obstacle){
        ENOTRECOVERABLE, "the vault was in use when this process was forked, "
                         "since a fork handler took over a second"};
  HOLD.Holder = 0;
  VAULT.Lock = Unlocked;
  VAULT.HasForked = true;
  if (LIFE.Stacks)
    __fenceline_vault_prune_stacks();
  bool IsInside = CURRENT;
  if (VAULT.Start && !VAULT.Key && !IsInside) {
    Range Statics = vaultStatics();
    protectPages(VAULT.Start, endOfPages(), PROT_NONE);
    protectPages(Statics.Start, Statics.Start + Statics.Size, PROT_NONE);
  }
  VAULT.Openings = !VAULT.Key && IsInside;
  setSignalMask(Signals);
}

bool __fenceline_vault_add_fork_handlers(void) {
  return !pthread_atfork(__fenceline_vault_begin_fork,
                         __fenceline_vault_end_fork,
                         __fenceline_vault_end_fork_in_child);
}

/// Fails for memory that has never been used.
HELPER bool makeHuge(uintptr_t Start) {
  // MADV_COLLAPSE, which headers older than Linux 6.1 lack.
  enum { Collapse = 25 };
  return !systemCall3(__NR_madvise, Start, HugePageSize, Collapse);
}

/// A write to a huge page that is shared with another process would split it.
void __fenceline_vault_regain_huge_pages(void) {
  VAULT.HasForked = false;
  if (VAULT.Key)
    return;
  protectPages(VAULT.Start, endOfPages(), PROT_READ | PROT_WRITE);
  for (uintptr_t At = VAULT.Start; At != endOfPages(); At += HugePageSize)
    if (makeHuge(At)) {
      systemCall3(__NR_madvise, At, PageSize, MADV_POPULATE_WRITE);
      makeHuge(At);
    }
}
