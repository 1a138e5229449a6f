// The vault's record, its settings, and the hooks for loading and unloading.

#include "life.h"

Vault __fenceline_vault;

/// An object with variables for the vault refers to this, and so cannot be
/// linked with a run-time that would leave them open.
const char __fenceline_vault_statics_need_a_gate_built_by_this_release = 0;

// mold gives the two ends of a section that is missing different addresses.
__asm__(
    ".pushsection __fenceline_vault_data, \"aw\", @progbits\n\t.popsection");

WEAK void __lsan_do_leak_check(void);
WEAK int __cxa_atexit(void (*)(void *), void *, void *);
WEAK extern char __dso_handle;

/// LeakSanitizer reads every static variable at the exit, unless it has been
/// asked to before. So it is asked while blank pages take the place of ours.
void __fenceline_vault_check_for_leaks(void *) {
  enum { Move = MREMAP_MAYMOVE | MREMAP_FIXED };
  Range Statics = vaultStatics();
  long Aside = mapDraft(Statics.Size);
  if (Aside < 0 || systemCall(__NR_mremap, Statics.Start, Statics.Size,
                              Statics.Size, Move, Aside, 0) < 0)
    return;
  systemCall(__NR_mmap, Statics.Start, Statics.Size, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  __lsan_do_leak_check();
  systemCall(__NR_mremap, Aside, Statics.Size, Statics.Size, Move,
             Statics.Start, 0);
}

/// The key is taken before most programs have a second thread, so that none has
/// to be interrupted to give up its rights.
__attribute__((constructor)) void __fenceline_vault_at_load(void) {
  uint64_t Signals = setSignalMask(~0ULL);
  lockVault();
  // The first gate meets any obstacle again, and can report it.
  __fenceline_vault_prepare();
  unlockVault();
  setSignalMask(Signals);
  if (__lsan_do_leak_check && vaultStatics().Size)
    __cxa_atexit(__fenceline_vault_check_for_leaks, NULL, &__dso_handle);
}

__attribute__((destructor)) void __fenceline_vault_at_unload(void) {
  if ((VAULT.Start || VAULT.Key) && __fenceline_vault_is_unloading())
    __fenceline_vault_tear_down();
}

void __fenceline_vault_set_up_or_stop(void *) { stopAt(ensureSetUp()); }

enum fenceline_vault_mode fenceline_vault_mode(void) {
  if (!CURRENT)
    __fenceline_vault_outside(__fenceline_vault_set_up_or_stop, NULL);
  return VAULT.Key              ? FENCELINE_VAULT_KEYS
         : VAULT.AcceptsSharing ? FENCELINE_VAULT_SHARED_PAGES
                                : FENCELINE_VAULT_PAGES;
}

void fenceline_vault_accept_shared_pages(void) { VAULT.AcceptsSharing = true; }

void fenceline_vault_accept_swapping(void) { LIFE.AcceptsSwapping = true; }

int fenceline_vault_reserve(const char **Why) {
  Booking B = {RefuseUnlocked, NONE};
  if (!CURRENT)
    __fenceline_vault_outside(__fenceline_vault_reserve_stack, &B);
  if (Why)
    *Why = B.Found.Cause;
  return (int)-B.Found.Error;
}

void fenceline_vault_release(void) {
  if (!CURRENT)
    __fenceline_vault_outside(__fenceline_vault_release_stack, NULL);
}

int fenceline_vault_set_sizes(size_t Heap, size_t Stack) {
  const size_t Least = 16 << 10, Most = 64ULL << 30;
  if (Heap < Least || Stack < Least || Heap > Most || Stack > Most)
    return -EINVAL;
  uint64_t Signals = setSignalMask(~0ULL);
  lockVault();
  bool IsLate = VAULT.Start;
  if (!IsLate) {
    VAULT.HeapSize = roundUp(Heap, PageSize);
    VAULT.StackSize = roundUp(Stack, PageSize);
  }
  unlockVault();
  setSignalMask(Signals);
  return IsLate ? -EBUSY : 0;
}
