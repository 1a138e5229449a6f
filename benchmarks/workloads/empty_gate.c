// Times an empty gate, in turns with a bare pair of mprotect() calls on four
// pages, and counts its instructions. Prints one row of a table.
//
// usage: empty-gate BYTES    how much of the vault's heap is in use

#include <err.h>
#include <fenceline/vault.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { Rounds = 201, CallsInTurn = 200, Page = 4096, FourPages = 4 * Page };

static char *Pages;

FENCELINE_VAULT static void emptyGate(void) {}
static void nothing(void) { __asm__ volatile(""); }

static void protectTwice(void) {
  mprotect(Pages, FourPages, PROT_READ | PROT_WRITE);
  mprotect(Pages, FourPages, PROT_NONE);
}

FENCELINE_VAULT static void fill(size_t Size) {
  enum { Header = 16 };
  char *Block = fenceline_vault_alloc(Size - Header);
  if (!Block)
    abort();
  memset(Block, 1, Size - Header);
}

static double nanoseconds(void (*Function)(void)) {
  struct timespec Start, End;
  clock_gettime(CLOCK_MONOTONIC, &Start);
  for (int N = 0; N != CallsInTurn; ++N)
    Function();
  clock_gettime(CLOCK_MONOTONIC, &End);
  return ((double)(End.tv_sec - Start.tv_sec) * 1e9 +
          (double)(End.tv_nsec - Start.tv_nsec)) /
         CallsInTurn;
}

static int compare(const void *A, const void *B) {
  return (*(const double *)A > *(const double *)B) -
         (*(const double *)A < *(const double *)B);
}

static double median(double *Values) {
  qsort(Values, Rounds, sizeof *Values, compare);
  return Values[Rounds / 2];
}

/// In user mode, from one stop of a child to the next.
static long countSteps(void (*volatile Function)(void)) {
  pid_t Child = fork();
  if (!Child) {
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    emptyGate();
    raise(SIGSTOP);
    Function();
    raise(SIGSTOP);
    _exit(0);
  }
  int Status;
  long Steps = 0;
  waitpid(Child, &Status, 0);
  do {
    if (ptrace(PTRACE_SINGLESTEP, Child, NULL, NULL))
      err(1, "ptrace");
    waitpid(Child, &Status, 0);
    ++Steps;
  } while (WSTOPSIG(Status) == SIGTRAP);
  kill(Child, SIGKILL);
  waitpid(Child, NULL, 0);
  return Steps;
}

int main(int Count, char **Arguments) {
  size_t Size = Count == 2 ? strtoul(Arguments[1], NULL, 10) : 0;
  if (Size) {
    fenceline_vault_set_sizes(Size, FENCELINE_VAULT_DEFAULT_STACK);
    fill(Size);
  }
  // Its neighbours have other rights, so the kernel never merges it with them.
  Pages = mmap(NULL, FourPages + 2 * Page, PROT_READ,
               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
          Page;
  mprotect(Pages, FourPages, PROT_READ | PROT_WRITE);
  memset(Pages, 1, FourPages);

  double Times[Rounds], Ratios[Rounds];
  for (int N = 0; N != Rounds; ++N) {
    Times[N] = nanoseconds(emptyGate);
    Ratios[N] = Times[N] / nanoseconds(protectTwice);
  }
  printf("| %s | %zu KiB | %.2f µs | %.2f | %ld |\n",
         fenceline_vault_mode() == FENCELINE_VAULT_KEYS ? "keys" : "pages",
         Size >> 10, median(Times) / 1e3, median(Ratios),
         countSteps(emptyGate) - countSteps(nothing));
}
