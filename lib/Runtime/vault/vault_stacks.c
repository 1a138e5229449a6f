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

enum { NotHeldOff = -1 };

/// A process that must have one thread has none to cancel it.
HELPER int holdOffCancellation(void) {
  int Before = NotHeldOff;
  if (!needsOneThread())
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &Before);
  return Before;
}

HELPER void restoreCancellation(int Before) {
  if (Before != NotHeldOff)
    pthread_setcancelstate(Before, NULL);
}

/// One on which no gate runs, or null.
HELPER Stack *reservedStack(void) {
  uintptr_t Self = threadPointer();
  for (EACH_STACK(S))
    if (ACQUIRE(S->Owner) == Self && S->Reservations && !S->IsTaken)
      return S;
  return NULL;
}

HELPER Stack *claimStack(bool MustBeLocked) {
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
/// has finished for \p Patience seconds.
HELPER Stack *awaitStack(bool MustBeLocked, long Patience) {
  __atomic_add_fetch(&LENDING.Waiters, 1, __ATOMIC_SEQ_CST);
  Stack *S;
  uint32_t Seen;
  do {
    Seen = ACQUIRE(LENDING.Returns);
    S = claimStack(MustBeLocked);
  } while (!S && (awaitChange(&LENDING.Returns, Seen, Patience) ||
                  ACQUIRE(LENDING.Returns) != Seen));
  __atomic_sub_fetch(&LENDING.Waiters, 1, __ATOMIC_SEQ_CST);
  return S;
}

Obstacle __fenceline_vault_take_stack(Stack **Taken, bool MustBeLocked,
                                      long Patience) {
  // The limit may have been raised since.
  if (MustBeLocked && !LIFE.Stacks->IsLocked &&
      !__fenceline_vault_lock_in_memory(LIFE.Stacks))
    return NOT_LOCKED;
  *Taken = claimStack(MustBeLocked);
  if (*Taken)
    return NONE;
  Obstacle Found = addStack(Taken, MustBeLocked);
  if (Found.Error)
    *Taken = awaitStack(MustBeLocked, Patience);
  return *Taken ? NONE : Found;
}

/// A gate that cannot report an error would rather go on with a warning than
/// stop the process. So it does not wait as long for a locked stack.
HELPER Obstacle chooseStack(Stack **Taken, enum Unlockable Answer) {
  enum { BeforeWarning = 1, BeforeError = 5 };
  bool MayWarn = Answer == WarnIfUnlocked && !LIFE.AcceptsSwapping;
  if (MayWarn && !LENDING.HasWarned) {
    Obstacle Found = __fenceline_vault_take_stack(Taken, true, BeforeWarning);
    if (Found.Error != EAGAIN)
      return Found;
    if (!__atomic_exchange_n(&LENDING.HasWarned, true, __ATOMIC_RELAXED))
      __fenceline_vault_report(Found);
  }
  return __fenceline_vault_take_stack(
      Taken, Answer == RefuseUnlocked && !LIFE.AcceptsSwapping, BeforeError);
}

Obstacle __fenceline_vault_find_stack(Stack **Taken, enum Unlockable Answer) {
  Obstacle Found = ensureSetUp();
  *Taken = reservedStack();
  if (Found.Error || *Taken)
    return Found;
  int CancelState = holdOffCancellation();
  Stack *S = LIFE.Stacks->IsLocked ? claimStack(true) : NULL;
  if (!S)
    Found = chooseStack(&S, Answer);
  if (Found.Error)
    restoreCancellation(CancelState);
  else
    (*Taken = S)->CancelState = CancelState;
  return Found;
}

void __fenceline_vault_give_back(Stack *S) {
  int CancelState = S->CancelState;
  __atomic_store_n(&S->Owner, 0, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&LENDING.Waiters, __ATOMIC_SEQ_CST)) {
    __atomic_add_fetch(&LENDING.Returns, 1, __ATOMIC_SEQ_CST);
    wakeOne(&LENDING.Returns);
  }
  restoreCancellation(CancelState);
}

void __fenceline_vault_reserve_stack(void *Frame) {
  Booking *B = Frame;
  B->Found = ensureSetUp();
  if (!B->Found.Error && needsOneThread())
    B->Found = __fenceline_vault_check_company();
  if (B->Found.Error)
    return;
  Stack *S;
  B->Found = __fenceline_vault_find_stack(&S, B->Answer);
  if (!B->Found.Error)
    ++S->Reservations;
}

void __fenceline_vault_release_stack(void *) {
  Stack *S = reservedStack();
  if (!S)
    STOP("fenceline_vault_release() was called on a thread that has no "
         "reservation");
  if (!--S->Reservations)
    __fenceline_vault_give_back(S);
}

/// Memory is not locked in a child, whatever it was in the parent.
void __fenceline_vault_prune_stacks(void) {
  LENDING.Waiters = 0;
  fillBytes((void *)LIFE.Hints, 0, sizeof LIFE.Hints);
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
