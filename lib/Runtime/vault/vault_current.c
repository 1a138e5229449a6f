// Tells whether a thread is behind a gate.
//
// A thread-local variable says so, if it can be read without a call: the C
// library's code must not run with the vault open. The initial-exec model would
// promise that, but dlopen() refuses it with musl, and with glibc for a library
// that has more than a little thread-local data. So the variable is named by a
// TLS descriptor, which is never called. Where the variable has a fixed
// distance from the thread pointer, the linker has put that distance in place
// of the descriptor, or the loader has put it in its second word. Such a
// distance is negative, and the address that stands there otherwise is not.
//
// Failing that, the record of the thread's stack holds the answer.

#include "life.h"

Life __fenceline_vault_life;

HELPER Passage *passageOn(const Stack *S, uintptr_t Thread) {
  return S && ACQUIRE(S->Owner) == Thread ? S->Current : NULL;
}

HELPER Passage *searchStacks(void) {
  const uint64_t GoldenRatio = 0x9e3779b97f4a7c15;
  uintptr_t Self = threadPointer();
  Stack **Hint = &LIFE.Hints[Self * GoldenRatio >> (64 - HintBits)];
  Passage *P = passageOn(ACQUIRE(*Hint), Self);
  if (P)
    return P;
  for (EACH_STACK(S)) {
    P = passageOn(S, Self);
    if (P) {
      __atomic_store_n(Hint, S, __ATOMIC_RELEASE);
      break;
    }
  }
  return P;
}

Passage *__fenceline_vault_search_stacks(void) { return searchStacks(); }

/// For vault_gate.c, which needs its own arguments left in their registers.
Passage *__fenceline_vault_find_passage(void *Task, void *Frame) {
  long Slot = fixedSlot();
  Passage *P = Slot ? *passageAt(Slot) : searchStacks();
  __asm__ volatile("" : "+a"(P) : "D"(Task), "S"(Frame));
  return P;
}
