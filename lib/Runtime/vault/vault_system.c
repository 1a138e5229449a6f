// Stand-ins for what a library asks about its surroundings: files, the time,
// the process and the environment.

#include "libc.h"

// On x86-64, the C libraries' structs for these are the kernel's.
SYSTEM_CALL_NAMED(stat)
SYSTEM_CALL_NAMED(fstat)
SYSTEM_CALL_NAMED(lstat)
SYSTEM_CALL(stat64, stat)
SYSTEM_CALL(fstat64, fstat)
SYSTEM_CALL(lstat64, lstat)
SYSTEM_CALL_NAMED(access)
SYSTEM_CALL_NAMED(ioctl)
SYSTEM_CALL_NAMED(poll)
SYSTEM_CALL_NAMED(select)
SYSTEM_CALL_NAMED(nanosleep)
SYSTEM_CALL_NAMED(time)
SYSTEM_CALL_NAMED(gettimeofday)
SYSTEM_CALL_NAMED(clock_gettime)
SYSTEM_CALL_NAMED(uname)
SYSTEM_CALL_NAMED(getpid)
SYSTEM_CALL_NAMED(getuid)
SYSTEM_CALL_NAMED(geteuid)
SYSTEM_CALL_NAMED(getgid)
SYSTEM_CALL_NAMED(getegid)

long STAND_IN(__poll_chk)(long Files, size_t Count, long Timeout, size_t Room) {
  enum { SizeOfEach = 8 };
  requireRoom(Count, Room / SizeOfEach);
  return STAND_IN(poll)(Files, Count, Timeout, 0, 0, 0);
}

/// What _FORTIFY_SOURCE makes of FD_SET().
long STAND_IN(__fdelt_chk)(size_t File) {
  enum { MostFiles = 1024 };
  requireRoom(File, MostFiles - 1);
  return (long)(File / 64);
}

DECLARE(getentropy);
int STAND_IN(getentropy)(char *To, size_t Size) {
  enum { Most = 256 };
  REAL_UNLESS_BEHIND_GATE(int, getentropy, To, Size, 0, 0);
  if (Size > Most)
    return fail(EIO);
  // Linux gives so few bytes all at once.
  long Result = systemCall3(__NR_getrandom, (long)To, (long)Size, 0);
  return Result < 0 ? fail((int)-Result) : 0;
}

RUNS_OUTSIDE(sleep, 1)
RUNS_OUTSIDE(usleep, 1)
RUNS_OUTSIDE(getpagesize, 0)
RUNS_OUTSIDE(strerror, 1)
RUNS_OUTSIDE(raise, 1)
RUNS_OUTSIDE(readdir, 1)
RUNS_OUTSIDE(closedir, 1)

long STAND_IN(readdir64)(long Folder) {
  return STAND_IN(readdir)(Folder, 0, 0, 0);
}

uintptr_t STAND_IN(pthread_self)(void) { return threadPointer(); }

int STAND_IN(pthread_equal)(uintptr_t A, uintptr_t B) { return A == B; }

#define TAKES_NAME(Name)                                                       \
  DECLARE(Name);                                                               \
  char *STAND_IN(Name)(const char *Given) {                                    \
    size_t Size = STAND_IN(strlen)(Given) + 1;                                 \
    void *Copy = __fenceline_vault_lend(Given, Size);                          \
    long Value = OUTSIDE(REAL(Name), Copy, 0, 0, 0);                           \
    __fenceline_vault_take_back(Given, Copy, Size, false);                     \
    return (char *)Value;                                                      \
  }

TAKES_NAME(getenv)
TAKES_NAME(opendir)
TAKES_NAME(secure_getenv)

DECLARE(gmtime_r);
void *STAND_IN(gmtime_r)(const long *Time, void *Parts) {
  enum { PartsSize = 56 };
  if (CURRENT)
    fillBytes(Parts, 0, PartsSize);
  void *TimeCopy = __fenceline_vault_lend(Time, sizeof *Time);
  void *PartsCopy = __fenceline_vault_lend(Parts, PartsSize);
  long Result = OUTSIDE(REAL(gmtime_r), TimeCopy, PartsCopy, 0, 0);
  __fenceline_vault_take_back(Parts, PartsCopy, PartsSize, true);
  __fenceline_vault_take_back(Time, TimeCopy, sizeof *Time, false);
  return Result ? Parts : NULL;
}

/// glibc's own form may return the buffer.
#define DESCRIBES_ERROR(Name)                                                  \
  DECLARE(Name);                                                               \
  long STAND_IN(Name)(int Error, char *To, size_t Size) {                      \
    if (CURRENT)                                                               \
      fillBytes(To, 0, Size);                                                  \
    void *Copy = __fenceline_vault_lend(To, Size);                             \
    long Result = OUTSIDE(REAL(Name), Error, Copy, Size, 0);                   \
    __fenceline_vault_take_back(To, Copy, Size, true);                         \
    return Result == (long)Copy ? (long)To : Result;                           \
  }

DESCRIBES_ERROR(strerror_r)
DESCRIBES_ERROR(__xpg_strerror_r)
