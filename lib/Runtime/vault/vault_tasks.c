// Finds what else runs in this process's memory. The C library would not know
// of a thread that clone() has started, or of a process that shares the memory.

#include "tasks.h"
#include <linux/sched.h>

uint64_t __fenceline_vault_number_in(const char *Text, unsigned N) {
  for (; N && *Text; ++Text)
    N -= *Text == ' ';
  uint64_t Number = 0;
  for (; *Text >= '0' && *Text <= '9'; ++Text)
    Number = Number * 10 + (*Text - '0');
  return Number;
}

long __fenceline_vault_next_task(TaskList *List) {
  const struct {
    uint64_t Inode, Offset;
    uint16_t Size;
    uint8_t Type;
    char Name[];
  } *Entry;
  for (;;) {
    if (List->Done == List->Size) {
      List->Done = 0;
      List->Size = systemCall3(__NR_getdents64, List->Folder,
                               (long)List->Entries, sizeof List->Entries);
      if (List->Size <= 0)
        return List->Size;
    }
    Entry = (const void *)(List->Entries + List->Done);
    List->Done += Entry->Size;
    List->Name = Entry->Name;
    long ID = __fenceline_vault_number_in(Entry->Name, 0);
    if (ID)
      return ID;
  }
}

void __fenceline_vault_read_report(long Folder, const char *Path, Report *R) {
  fillBytes(R, 0, sizeof *R);
  long File =
      systemCall3(__NR_openat, Folder, (long)Path, O_RDONLY | O_CLOEXEC);
  if (File < 0)
    return;
  systemCall3(__NR_read, File, (long)R->Text, sizeof R->Text - 1);
  systemCall3(__NR_close, File, 0, 0);
}

void __fenceline_vault_read_task(const TaskList *List, const char *File,
                                 Report *R) {
  long Folder = systemCall3(__NR_openat, List->Folder, (long)List->Name,
                            O_PATH | O_CLOEXEC);
  __fenceline_vault_read_report(Folder, File, R);
  if (Folder >= 0)
    systemCall3(__NR_close, Folder, 0, 0);
}

HELPER uint64_t readNumber(const char *Path, unsigned Word) {
  Report R;
  __fenceline_vault_read_report(AT_FDCWD, Path, &R);
  return __fenceline_vault_number_in(R.Text, Word);
}

/// Every process that shares our memory has as much of it as we do. A fresh
/// mapping tells those from a forked child, whose size is the same so far.
HELPER enum Company searchProcesses(void) {
  size_t Size = (1 + __builtin_ia32_rdtsc() / 64 % 4096) * PageSize;
  long Mapping = systemCall(__NR_mmap, 0, Size, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uint64_t Pages = readNumber("/proc/self/statm", 0);
  TaskList List;
  long ID = -ENOENT, Matches = 0;
  if (Mapping > 0 && Pages && openTasks(&List, "/proc")) {
    while ((ID = __fenceline_vault_next_task(&List)) > 0) {
      Report R;
      __fenceline_vault_read_task(&List, "statm", &R);
      Matches += __fenceline_vault_number_in(R.Text, 0) == Pages;
    }
    systemCall3(__NR_close, List.Folder, 0, 0);
  }
  // Only another task in our memory could have changed its size meanwhile.
  bool HasChanged = readNumber("/proc/self/statm", 0) != Pages;
  if (Mapping > 0)
    systemCall3(__NR_munmap, Mapping, Size, 0);
  return ID < 0 ? Unknown : Matches == 1 && !HasChanged ? Alone : Shared;
}

struct {
  /// A container's filter may refuse unshare(). That does not change.
  bool CannotUnshare;
  /// The ID that Linux had given out last when we were last found alone.
  uint64_t NewestTask;
} __fenceline_vault_company;
#define KNOWN __fenceline_vault_company

HELPER enum Company askProc(void) {
  uint64_t Newest = readNumber("/proc/loadavg", 4);
  if (Newest && Newest == KNOWN.NewestTask)
    return Alone;
  TaskList List;
  if (!openTasks(&List, "/proc/self/task"))
    return Unknown;
  __fenceline_vault_next_task(&List);
  long Second = __fenceline_vault_next_task(&List);
  systemCall3(__NR_close, List.Folder, 0, 0);
  enum Company Found = Second ? Shared : searchProcesses();
  KNOWN.NewestTask = Found == Alone ? Newest : 0;
  return Found;
}

enum Company __fenceline_vault_find_company(void) {
  if (!KNOWN.CannotUnshare) {
    // It changes nothing, and succeeds only if there is nothing to unshare.
    long Error = systemCall3(__NR_unshare, CLONE_VM, 0, 0);
    if (!Error)
      return Alone;
    // A filter may give the same answer, but to every form of the call.
    if (Error == -EINVAL && !systemCall3(__NR_unshare, 0, 0, 0))
      return Shared;
    KNOWN.CannotUnshare = true;
  }
  return askProc();
}
