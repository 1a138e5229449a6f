// What the tests ask Linux about their own process, and how they restrict it.

#ifndef VAULT_TEST_PROCESS_H
#define VAULT_TEST_PROCESS_H

#include "probe.h"
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static inline bool hasFlag(const void *Address, const char *Flag) {
  FILE *Maps = fopen("/proc/self/smaps", "r");
  char Line[4096];
  void *From, *To;
  bool IsInside = false, Has = false;
  while (fgets(Line, sizeof Line, Maps))
    if (sscanf(Line, "%p-%p", &From, &To) == 2)
      IsInside = Address >= From && Address < To;
    else if (IsInside && strstr(Line, "VmFlags:"))
      Has = strstr(Line, Flag);
  fclose(Maps);
  return Has;
}

/// A figure of /proc/self/status, in KiB.
static inline long statusOf(const char *Name) {
  FILE *Status = fopen("/proc/self/status", "r");
  char Line[4096];
  long Found = -1;
  while (fgets(Line, sizeof Line, Status))
    if (!strncmp(Line, Name, strlen(Name)))
      Found = atol(Line + strlen(Name));
  fclose(Status);
  REQUIRE(Found >= 0);
  return Found;
}

/// Root may lock any amount, so this also drops its privileges.
static inline void limitLocking(rlim_t Bytes) {
  enum { Nobody = 65534 };
  REQUIRE(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){Bytes, 8 << 20}));
  REQUIRE(getuid() || !setuid(Nobody));
}

/// Returns the child's status.
static inline int inChild(void (*Run)(void)) {
  int Child = fork(), Status = -1;
  if (!Child) {
    Run();
    _exit(0);
  }
  REQUIRE(waitpid(Child, &Status, 0) == Child);
  return Status;
}

#endif
