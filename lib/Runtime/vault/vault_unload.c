// When a library is unloaded, wipes its vault and gives back the memory and the
// protection key.

#include "life.h"
#include <unwind.h>

/// Dl_info.
typedef struct {
  const char *File;
  void *Base;
  const char *Name;
  void *Start;
} Symbol;
/// Only glibc's shared library has this. musl unloads nothing, and nor does a
/// static program.
WEAK int dladdr1(const void *, Symbol *, void **, int);
#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_GetIP

HELPER bool isNamed(const Symbol *S, const char *Name) {
  for (const char *At = S->Name; At && *At == *Name; ++At, ++Name)
    if (!*At)
      return true;
  return false;
}

_Unwind_Reason_Code __fenceline_vault_see_caller(struct _Unwind_Context *Frame,
                                                 void *IsUnloading) {
  Symbol Caller;
  // A call that does not return may be its function's last instruction.
  if (!dladdr1((char *)_Unwind_GetIP(Frame) - 1, &Caller, NULL, 0))
    return _URC_NO_REASON;
  *(bool *)IsUnloading = isNamed(&Caller, "dlclose");
  return *(bool *)IsUnloading || isNamed(&Caller, "exit") ? _URC_END_OF_STACK
                                                          : _URC_NO_REASON;
}

/// The loader does not tell a destructor why it runs, so this looks at the
/// callers. In doubt, the vault stays.
bool __fenceline_vault_is_unloading(void) {
  bool IsUnloading = false;
  if (dladdr1 && _Unwind_Backtrace)
    _Unwind_Backtrace(__fenceline_vault_see_caller, &IsUnloading);
  return IsUnloading;
}

/// Reading a page that was never used takes no memory, as writing it would.
HELPER void wipePages(uintptr_t Start, uintptr_t End) {
  for (; Start != End; Start += PageSize) {
    uintptr_t At = Start, Words = PageSize / sizeof(long);
    bool IsBlank;
    __asm__ volatile("repe scasq"
                     : "+D"(At), "+c"(Words), "=@ccz"(IsBlank)
                     : "a"(0L)
                     : "memory");
    if (!IsBlank)
      fillBytes((void *)Start, 0, PageSize);
  }
}

void __fenceline_vault_wipe(void *) {
  Range Statics = vaultStatics();
  wipePages(heapStart(), VAULT.End);
  wipePages(Statics.Start, Statics.Start + Statics.Size);
  for (EACH_STACK(S)) {
    uintptr_t Top = S->Bottom + VAULT.StackSize;
    if (VAULT.Key || !systemCall3(__NR_mprotect, S->Bottom, VAULT.StackSize,
                                  PROT_READ | PROT_WRITE))
      wipePages(S->Bottom, Top);
  }
}

/// The gate runs in the gap above the first stack, where no secret has been.
HELPER void wipeBehindGate(void) {
  Stack *First = LIFE.Stacks;
  First->Owner = threadPointer();
  First->Reservations = 1;
  First->IsTaken = false;
  First->Top += PageSize;
  __fenceline_vault_run(__fenceline_vault_wipe, NULL);
}

void __fenceline_vault_tear_down(void) {
  // A vault that other threads could read while it is wiped is only unmapped.
  if (LIFE.Stacks && !LIFE.Final.Error &&
      !(needsOneThread() && __fenceline_vault_check_company().Error))
    wipeBehindGate();
  for (Stack *S; (S = LIFE.Stacks);) {
    LIFE.Stacks = S->Next;
    __fenceline_vault_unmap(S);
  }
  fillBytes((void *)LIFE.Hints, 0, sizeof LIFE.Hints);
  if (VAULT.Key)
    systemCall3(__NR_pkey_free, VAULT.Key, 0, 0);
  VAULT.Start = VAULT.End = VAULT.Key = 0;
  LIFE.Final = (Obstacle){ENOTRECOVERABLE, "the vault has been unloaded"};
}
