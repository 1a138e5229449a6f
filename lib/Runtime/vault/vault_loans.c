// A function that runs with the vault closed cannot read an argument that lies
// in it, such as a gate's local. It is lent a copy.

#include "libc.h"
#include "life.h"

NOINLINE bool __fenceline_vault_holds(const void *Address) {
  if (isInVault((uintptr_t)Address))
    return true;
  for (EACH_STACK(S))
    if (isOnStack(S, (uintptr_t)Address))
      return true;
  return false;
}

void *__fenceline_vault_lend(const void *Object, size_t Size) {
  if (!CURRENT || !Size || !__fenceline_vault_holds(Object))
    return (void *)Object;
  long Copy = mapDraft(Size);
  if (Copy < 0)
    STOP("there is no memory to pass an argument out of the vault");
  copyBytes((void *)Copy, Object, Size);
  return (void *)Copy;
}

void __fenceline_vault_take_back(const void *Object, void *Copy, size_t Size,
                                 bool IsChanged) {
  if (Copy == Object)
    return;
  if (IsChanged)
    copyBytes((void *)Object, Copy, Size);
  dropDraft((long)Copy, Size);
}
