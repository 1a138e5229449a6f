// Lends a stack to each thread that enters a gate or reserves one.
//
// A thread cannot be cancelled while it has a stack. glibc would wait for the
// signal that brings a cancellation, which a gate blocks, and a reservation
// would never be released.

#include "life.h"
#include <pthread.h>

struct {
  /// The threads that wait for a stack, and a count that moves on when one is
  /// given back to them.
  uint32_t Waiters, Returns;
  bool HasWarned;
} __fenceline_vault_lending;
#define LENDING __fenceline_vault_lending

Stack *__fenceline_vault_reserved_stack(void) {
  uintptr_t Self = threadPointer();
  for (EACH_STACK(S))
    if (ACQUIRE(S->Owner) == Self && S->Reservations && !S->IsTaken)
      return S;
  return NULL;
}

Stack *__fenceline_vault_claim_stack(bool MustBeLocked) {
  for (EACH_STACK(S))
    if (!__atomic_load_n(&S->Owner, __ATOMIC_SEQ_CST) &&
        (S->IsLocked || !MustBeLocked) &&
        changeOwner(&S->Owner, 0, threadPointer()))
      return S;
  return NULL;
}

HELPER Obstacle addStack(Stack **New, bool MustBeLocked) {
  uint64_t Signals = setSignalMask(~0ULL);
  lockVault();
  Stack *Last = LIFE.Stacks;
  while (Last->Next)
    Last = Last->Next;
  Obstacle Found = __fenceline_vault_map_stack(New, Last);
  if (!Found.Error && !__fenceline_vault_lock_in_memory(*New) && MustBeLocked) {
    __fenceline_vault_unmap(*New);
    Found = NOT_LOCKED;
  }
  if (!Found.Error) {
    (*New)->Owner = threadPointer();
    __atomic_store_n(&Last->Next, *New, __ATOMIC_RELEASE);
  }
  unlockVault();
  setSignalMask(Signals);
  return Found;
}

/// The owners may be waiting for this thread, so it gives up once none of them
/// has finished for a while.
HELPER Stack *awaitStack(bool MustBeLocked) {
  enum { Patience = 5 };
  __atomic_add_fetch(&LENDING.Waiters, 1, __ATOMIC_SEQ_CST);
  Stack *S;
  uint32_t Seen;
  do {
    Seen = ACQUIRE(LENDING.Returns);
    S = __fenceline_vault_claim_stack(MustBeLocked);
  } while (!S && (awaitChange(&LENDING.Returns, Seen, Patience) ||
                  ACQUIRE(LENDING.Returns) != Seen));
  __atomic_sub_fetch(&LENDING.Waiters, 1, __ATOMIC_SEQ_CST);
  return S;
}

HELPER Obstacle takeStack(Stack **Taken, bool MustBeLocked) {
  // The limit may have been raised since.
  if (MustBeLocked && !LIFE.Stacks->IsLocked &&
      !__fenceline_vault_lock_in_memory(LIFE.Stacks))
    return NOT_LOCKED;
  if ((*Taken = __fenceline_vault_claim_stack(MustBeLocked)))
    return NONE;
  Obstacle Found = addStack(Taken, MustBeLocked);
  return Found.Error && (*Taken = awaitStack(MustBeLocked)) ? NONE : Found;
}

Obstacle __fenceline_vault_find_stack(Stack **Taken, enum Unlockable Answer) {
  Obstacle Found = __fenceline_vault_set_up_once();
  if (Found.Error || (*Taken = __fenceline_vault_reserved_stack()))
    return Found;
  int CancelState;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &CancelState);
  Found = takeStack(Taken, Answer == RefuseUnlocked && !LIFE.AcceptsSwapping);
  if (Found.Error) {
    pthread_setcancelstate(CancelState, NULL);
    return Found;
  }
  (*Taken)->CancelState = CancelState;
  if (!((*Taken)->IsLocked && LIFE.Stacks->IsLocked) && !LIFE.AcceptsSwapping &&
      !__atomic_exchange_n(&LENDING.HasWarned, true, __ATOMIC_RELAXED))
    __fenceline_vault_report(NOT_LOCKED);
  return NONE;
}

void __fenceline_vault_give_back(Stack *S) {
  int CancelState = S->CancelState;
  __atomic_store_n(&S->Owner, 0, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&LENDING.Waiters, __ATOMIC_SEQ_CST)) {
    __atomic_add_fetch(&LENDING.Returns, 1, __ATOMIC_SEQ_CST);
    wakeOne(&LENDING.Returns);
  }
  pthread_setcancelstate(CancelState, NULL);
}

/// Memory is not locked in a child, whatever it was in the parent.
void __fenceline_vault_prune_stacks(void) {
  LENDING.Waiters = 0;
  fillBytes(LIFE.Hints, 0, sizeof LIFE.Hints);
  for (Stack **Link = &LIFE.Stacks, *S; (S = *Link);) {
    bool IsOurs = S->Owner == threadPointer();
    if (!IsOurs && S != LIFE.Stacks) {
      *Link = S->Next;
      __fenceline_vault_unmap(S);
      continue;
    }
    if (!IsOurs) {
      S->IsTaken = false;
      S->Owner = S->Reservations = 0;
      S->Current = NULL;
    }
    __fenceline_vault_lock_in_memory(S);
    Link = &S->Next;
  }
}
