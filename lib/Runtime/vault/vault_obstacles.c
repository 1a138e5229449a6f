// Finds and words what keeps a gate from being entered. Page protection opens
// the vault to all that share this process's memory, so each gate first makes
// sure that nothing does.

#include "life.h"
#include "tasks.h"
#include <linux/uio.h>

HELPER struct iovec piece(const char *Text) {
  size_t Size = 0;
  while (Text[Size])
    ++Size;
  return (struct iovec){(void *)Text, Size};
}

void __fenceline_vault_report(Obstacle Found) {
  struct iovec Line[3];
  Line[0] = piece("fenceline: ");
  Line[1] = piece(Found.Cause);
  Line[2] = piece(
      Found.Error == EOPNOTSUPP ? "; keep to one thread, or call "
                                  "fenceline_vault_accept_shared_pages()\n"
      : Found.Error == EAGAIN ? ", or call fenceline_vault_accept_swapping()\n"
                              : "\n");
  systemCall3(__NR_writev, 2, (long)Line, 3);
}

HELPER const char *whyShared(void) {
  const char *volatile Cause = NULL;
#define SINCE(Search, Text)                                                    \
  if (LIFE.Key == (Search))                                                    \
  Cause = "a gate would open the vault to this process's other threads, or "   \
          "to a process that shares its memory, since " Text
  SINCE(NoKeys, "this machine has no protection keys");
  SINCE(HasMeltdown, "Meltdown reads past this CPU's protection keys");
  SINCE(NoSysfs, "protection keys need "
                 "/sys/devices/system/cpu/vulnerabilities/meltdown, which "
                 "could not be read when the vault was loaded");
  SINCE(NoKeyFree, "all protection keys are in use");
  SINCE(KeyRefused, "pkey_alloc() is refused, so there are no protection keys");
  SINCE(OldRights, "the threads that existed when the vault was loaded could "
                   "not all be made to give up their rights to protection "
                   "keys, which needs /proc and an answer to a signal");
  return Cause;
}

/// Set once a check has found company. The next one then waits only briefly for
/// that to end.
bool __fenceline_vault_had_company;

Obstacle __fenceline_vault_check_company(void) {
  // pthread_join() can return a moment before the kernel forgets the thread.
  long Longest = __fenceline_vault_had_company ? 1000000 : 500000000;
  enum Company Found = __fenceline_vault_find_company();
  for (long Wait = 1000; Found == Shared && Wait < Longest; Wait *= 2) {
    sleepFor(Wait);
    Found = __fenceline_vault_find_company();
  }
  __fenceline_vault_had_company = Found == Shared;
  if (Found == Unknown)
    return (Obstacle){EOPNOTSUPP,
                      "a gate cannot tell whether other threads could read the "
                      "vault, since unshare() is refused and /proc cannot be "
                      "read"};
  return Found == Alone ? NONE : (Obstacle){EOPNOTSUPP, whyShared()};
}
