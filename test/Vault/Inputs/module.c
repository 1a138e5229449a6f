// A module for host.c, with more thread-local data than dlopen() has a fixed
// place for.

#include "module.h"
#include <fenceline/vault.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT __thread char Message[4096];
FENCELINE_VAULT_DATA static volatile char Static;

FENCELINE_VAULT static void markBlock(volatile char *Block) { *Block = Mark; }

FENCELINE_VAULT static void leaveMarks(Places *Left) {
  volatile char Local[8192];
  Local[0] = Static = Mark;
  // This leaves the vault, and comes back.
  char *Block = malloc(sysconf(_SC_PAGESIZE));
  markBlock(Block);
  *Left = (Places){Block, Local, &Static};
}

EXPORT const char *work(Places *Left, void (*Meanwhile)(void)) {
  const char *Why;
  fenceline_vault_accept_swapping();
  if (getenv("SHARE_PAGES"))
    fenceline_vault_accept_shared_pages();
  if (fenceline_vault_reserve(&Why))
    return Why;
  Message[0] = 1;
  Meanwhile();
  leaveMarks(Left);
  fenceline_vault_release();
  return NULL;
}
