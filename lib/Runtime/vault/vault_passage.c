// The steps of a gate that only keep books. vault_gate.c calls them, with
// signals blocked.

#include "life.h"
#include <errno.h>
#include <stdlib.h>
#include <unwind.h>

__thread Passage *__fenceline_vault_passage;

// glibc's longjmp() runs the handlers of this kind that it jumps over, and so
// does musl's pthread_exit().
void _pthread_cleanup_push(void *Buffer, void (*Handler)(void *), void *);
void _pthread_cleanup_pop(void *Buffer, int Runs);

WEAK void *__cxa_begin_catch(void *);
WEAK _Noreturn void _ZSt9terminatev(void);

void __fenceline_vault_stop(const char *Message, size_t Size) {
  enum { Abort = 6 };
  systemCall3(__NR_write, 2, (long)Message, Size);
  uint64_t DefaultAction[4];
  fillBytes(DefaultAction, 0, sizeof DefaultAction);
  systemCall(__NR_rt_sigaction, Abort, (long)DefaultAction, 0, 8, 0, 0);
  setSignalMask(~(1ULL << (Abort - 1)));
  systemCall3(__NR_tkill, systemCall3(__NR_gettid, 0, 0, 0), Abort, 0);
  __builtin_trap();
}

void __fenceline_vault_fail(void) {
  STOP("a gate needs mprotect and rt_sigprocmask, and one of them failed");
}

HELPER void releaseStack(Passage *P) {
  P->Taken->IsTaken = false;
  if (!P->Taken->Reservations)
    __fenceline_vault_give_back(P->Taken);
}

/// It cannot close the vault, since it has to return on the vault's stack.
void __fenceline_vault_catch_escape(void *P) {
  if (CURRENT == P)
    STOP("code that was compiled without 'vault' left a gate by longjmp or "
         "pthread_exit, with the vault open");
  releaseStack(P);
}

void __fenceline_vault_arrive(Passage *P) {
  P->Exception = NULL;
  Stack *S;
  stopAt(__fenceline_vault_find_stack(&S, WarnIfUnlocked));
  _pthread_cleanup_push((void *)P->Cleanup, __fenceline_vault_catch_escape, P);
  S->IsTaken = true;
  if (S->LastUser != threadPointer()) {
    S->LastUser = threadPointer();
    S->Errno = &errno;
  }
  P->Errno = S->Errno;
  P->Slot = fixedSlot() ?: (long)((uintptr_t)&S->Current - threadPointer());
  P->Taken = S;
  P->Inner = S->Top;
  P->Main.Start = VAULT.Start;
  P->Statics.Start = vaultStatics().Start;
  P->OwnStack.Start = S->Bottom;
  P->OwnStack.Size = S->Bottom == VAULT.Start ? 0 : S->Top - S->Bottom;
  P->KeyBits = VAULT.Key ? 3U << 2 * VAULT.Key : 0;
  P->HasXsave = VAULT.HasXsave;
}

void __fenceline_vault_before_opening(Passage *P) {
  if (needsOneThread())
    stopAt(__fenceline_vault_check_company());
  __fenceline_vault_fetch_thread_data(P);
  *passageAt(P->Slot) = P;
  if (P->KeyBits && !VAULT.HasForked)
    return;
  lockVault();
  if (VAULT.HasForked)
    __fenceline_vault_regain_huge_pages();
  VAULT.Openings += !P->KeyBits;
  unlockVault();
  P->Main.Size = endOfPages() - VAULT.Start;
  P->Statics.Size = vaultStatics().Size;
}

/// The last gate to end closes the pages. It keeps the lock until they are
/// closed, so that it cannot close them on a gate that has just begun.
void __fenceline_vault_before_closing(Passage *P) {
  if (P->KeyBits)
    return;
  lockVault();
  if (--VAULT.Openings && VAULT.AcceptsSharing)
    P->Main.Size = P->Statics.Size = 0;
}

void __fenceline_vault_after_closing(Passage *P) {
  *passageAt(P->Slot) = NULL;
  if (!P->KeyBits)
    unlockVault();
}

void __fenceline_vault_depart(Passage *P) {
  _pthread_cleanup_pop((void *)P->Cleanup, false);
  releaseStack(P);
}

/// A gate catches everything, so that no handler outside it is looked for, and
/// no std::terminate() is called, while the vault is open. Unwinding then ends
/// as if the task had returned.
_Unwind_Reason_Code __fenceline_vault_personality(int, _Unwind_Action Actions,
                                                  uint64_t,
                                                  struct _Unwind_Exception *E,
                                                  struct _Unwind_Context *) {
  Passage *P = CURRENT;
  if (!P)
    return _URC_CONTINUE_UNWIND;
  if (Actions & _UA_SEARCH_PHASE)
    return _URC_HANDLER_FOUND;
  P->Exception = E;
  return _URC_INSTALL_CONTEXT;
}

void __fenceline_vault_unwind_on(Passage *P) {
  if (!P->Exception)
    return;
  _Unwind_Resume_or_Rethrow(P->Exception);
  // The call has returned, so nothing catches the exception.
  if (__cxa_begin_catch && _ZSt9terminatev) {
    __cxa_begin_catch(P->Exception);
    _ZSt9terminatev();
  }
  abort();
}

void __fenceline_vault_run_errand(void *Frame) {
  Errand *E = Frame;
  E->Result = E->Function(E->Arguments[0], E->Arguments[1], E->Arguments[2],
                          E->Arguments[3]);
}

long __fenceline_vault_send(void *Function, long A, long B, long C, long D) {
  Errand Local;
  Passage *P = CURRENT;
  Errand *E = P ? &P->Out : &Local;
  E->Function = Function;
  E->Arguments[0] = A;
  E->Arguments[1] = B;
  E->Arguments[2] = C;
  E->Arguments[3] = D;
  __fenceline_vault_outside(__fenceline_vault_run_errand, E);
  return E->Result;
}
