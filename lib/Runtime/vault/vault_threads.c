// Page protection opens the vault to the whole process, so each gate first asks
// the kernel whether anything else shares its memory. The C library would not
// know of a thread that clone() has started.

#include "internal.h"
#include <asm/stat.h>
#include <linux/sched.h>
#include <linux/time_types.h>

enum Company { Alone, Shared, Unknown };

/// A container's filter may refuse unshare(). That does not change.
bool __fenceline_vault_cannot_unshare;

HELPER enum Company findCompany(void) {
  // It changes nothing, and succeeds only if there is nothing to unshare.
  long Error = __fenceline_vault_cannot_unshare
                   ? -EPERM
                   : systemCall3(__NR_unshare, CLONE_VM, 0, 0);
  if (!Error)
    return Alone;
  __fenceline_vault_cannot_unshare = Error != -EINVAL;
  // The folder has a link for each thread, and two of its own.
  struct stat Tasks;
  if (systemCall3(__NR_stat, (long)"/proc/self/task", (long)&Tasks, 0) == 0)
    return Tasks.st_nlink == 3 ? Alone : Shared;
  return Error == -EINVAL ? Shared : Unknown;
}

void __fenceline_vault_require_one_thread(void) {
  // pthread_join() can return a moment before the kernel forgets the thread.
  for (long Wait = 1000; Wait < 500000000; Wait *= 2) {
    enum Company Found = findCompany();
    if (Found == Alone)
      return;
    if (Found == Unknown)
      STOP("a gate cannot tell whether other threads could read the vault: "
           "allow unshare(), mount /proc, or call "
           "fenceline_vault_accept_shared_pages()");
    struct __kernel_timespec Time = {0, Wait};
    systemCall3(__NR_nanosleep, (long)&Time, 0, 0);
  }
  STOP("a gate would open the vault to this process's other threads, since "
       "there are no safe protection keys here; keep to one thread, or call "
       "fenceline_vault_accept_shared_pages()");
}
