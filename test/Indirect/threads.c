// Threads branch while others re-randomise and fork.
//
// DEFINE: %{cc} = %fenceline-cc -O2 -w -pthread %s -o %t
// RUN: %{cc} --fenceline=randpoline,randpoline-levels=2,randpoline-timer=1 && %t
// RUN: %{cc} --fenceline=randpoline=register,randpoline-every=5 && %t

#include "Inputs/stepper.h"
#include <fenceline/randpoline.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { thread_count = 8 };

static long next(long x) { return x + 1; }
static long (*volatile pointer)(long) = next;

static void *work(void *unused) {
  for (int round = 0; round != 100; ++round) {
    for (long i = 0; i != 2000; ++i)
      EXPECT(pointer(i) == i + 1);
    EXPECT(fenceline_randpoline_rerandomize() == 0);
  }
  pid_t child = fork();
  if (child == 0)
    _exit(pointer(-1));
  int status;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  return NULL;
}

int main(void) {
  pthread_t threads[thread_count];
  for (int i = 0; i != thread_count; ++i)
    EXPECT(pthread_create(&threads[i], NULL, work, NULL) == 0);
  for (int i = 0; i != thread_count; ++i)
    pthread_join(threads[i], NULL);

  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[512]; fgets(line, sizeof line, maps);)
    EXPECT(!strstr(line, " rwx"));
}
