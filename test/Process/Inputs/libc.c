// Uses the parts of a C library that are written in assembly, or that change
// the flow of control. Its argument is a library to load: this file again.

#include <assert.h>
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef PLUGIN
__thread int Calls = 41;
int answer(void) { return ++Calls; }
#else
static sigjmp_buf Recovery;
static int Cleaned;

static void recover(int Signal) { siglongjmp(Recovery, Signal); }
static void cleanUp(void *Flag) { *(int *)Flag = 1; }

static void *waitForever(void *Unused) {
  pthread_cleanup_push(cleanUp, &Cleaned);
  pause();
  pthread_cleanup_pop(0);
  return Unused;
}

static int compare(const void *A, const void *B) {
  return strcmp(*(char *const *)A, *(char *const *)B);
}

static void changeFlow(void) {
  signal(SIGUSR1, recover);
  if (!sigsetjmp(Recovery, 1)) {
    raise(SIGUSR1);
    abort();
  }
  pthread_t Thread;
  void *Result = NULL;
  pthread_create(&Thread, NULL, waitForever, NULL);
  usleep(20000);
  pthread_cancel(Thread);
  pthread_join(Thread, &Result);
  assert(Result == PTHREAD_CANCELED && Cleaned);

  int Status = 0;
  if (!fork())
    _exit(7);
  wait(&Status);
  // NOLINTNEXTLINE(bugprone-command-processor): it is what is tested.
  assert(WEXITSTATUS(Status) == 7 && WEXITSTATUS(system("exit 3")) == 3);
}

static void compute(void) {
  const char *Words[] = {"c", "a", "b"};
  qsort((void *)Words, 3, sizeof *Words, compare);
  volatile long double Two = 2;
  volatile __float128 Wide = 3;
  char Text[64];
  snprintf(Text, sizeof Text, "%s %.5Lf %.5Lf %.3f", Words[0], expl(Two),
           log2l(Two * 4), (double)(1 / Wide));
  assert(!strcmp(Text, "a 7.38906 3.00000 0.333"));
  fesetround(FE_UPWARD);
  assert(rintl(Two + 0.1L) == 3);
  struct timespec Now;
  assert(!clock_gettime(CLOCK_MONOTONIC, &Now));
  assert(__builtin_cpu_supports("sse2"));
}

int main(int Count, char **Arguments) {
  changeFlow();
  compute();
  if (Count == 1)
    return 0;
  int (*Answer)(void) = dlsym(dlopen(Arguments[1], RTLD_NOW), "answer");
  return Answer() != 42;
}
#endif
