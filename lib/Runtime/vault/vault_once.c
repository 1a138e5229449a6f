// A stand-in for pthread_once(). The routine has to run behind the gate, where
// the C library cannot call it. Plain code may share the control word, so this
// file marks the word with the values that the library is seen to use.

#include "libc.h"
#include <unwind.h>

typedef void Routine(void);

struct {
  /// A control word of our own. Its routine only reads it, to learn the
  /// library's mark for a routine that is running.
  uint32_t Sample;
  /// glibc changes the mark of a running routine in the child of each fork.
  uint32_t Running, Done;
} __fenceline_vault_once;
#define ONCE __fenceline_vault_once

void __fenceline_vault_note_running(void) { ONCE.Running = ONCE.Sample; }

/// Runs outside, with signals blocked.
DECLARE(pthread_once);
void __fenceline_vault_watch_once(void *) {
  lockVault();
  ONCE.Sample = 0;
  REAL(pthread_once)(&ONCE.Sample, __fenceline_vault_note_running);
  ONCE.Done = ONCE.Sample;
  unlockVault();
}

// NOLINTNEXTLINE(readability-non-const-parameter)
HELPER void settle(uint32_t *Control, uint32_t Value) {
  __atomic_store_n(Control, Value, __ATOMIC_RELEASE);
  systemCall3(__NR_futex, (long)Control, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

/// A routine that throws, or ends its thread, has not run.
_Unwind_Reason_Code
__fenceline_vault_once_personality(int, _Unwind_Action Actions, uint64_t,
                                   struct _Unwind_Exception *,
                                   struct _Unwind_Context *Frame) {
  enum { DwarfRBX = 3 };
  if (Actions & _UA_CLEANUP_PHASE)
    settle((uint32_t *)_Unwind_GetGR(Frame, DwarfRBX), 0);
  return _URC_CONTINUE_UNWIND;
}

NOINLINE void __fenceline_vault_call_back_once(uint32_t *Control,
                                               Routine *Run) {
  __asm__ volatile(".cfi_personality 0x1b, __fenceline_vault_once_personality"
                   : "+b"(Control));
  Run();
  __asm__ volatile("" : "+b"(Control));
  settle(Control, ONCE.Done);
}

/// Whether a thread that a fork has left behind was running the routine.
HELPER bool isAbandoned(uint32_t Seen) {
  enum { StateBits = 3, InProgress = 1 };
  return Seen != ONCE.Running && (Seen & StateBits) == InProgress &&
         (ONCE.Running & StateBits) == InProgress;
}

int STAND_IN(pthread_once)(uint32_t *Control, Routine *Run) {
  uint32_t Seen = __atomic_load_n(Control, __ATOMIC_ACQUIRE);
  REAL_UNLESS_BEHIND_GATE(int, pthread_once, Control, Run, 0, 0);
  if (Seen && Seen == ONCE.Done)
    return 0;
  __fenceline_vault_outside(__fenceline_vault_watch_once, NULL);
  while ((Seen = __atomic_load_n(Control, __ATOMIC_ACQUIRE)) != ONCE.Done) {
    if (Seen && !isAbandoned(Seen)) {
      // musl wakes only those that have announced themselves in its own way.
      const long Millisecond[2] = {0, 1000000};
      systemCall(__NR_futex, (long)Control, FUTEX_WAIT_PRIVATE, Seen,
                 (long)Millisecond, 0, 0);
    } else if (__atomic_compare_exchange_n(Control, &Seen, ONCE.Running, false,
                                           __ATOMIC_ACQUIRE,
                                           __ATOMIC_RELAXED)) {
      __fenceline_vault_call_back_once(Control, Run);
    }
  }
  return 0;
}
