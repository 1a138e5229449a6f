// Each policy moves the slot when it should, and only then.
//
// RUN: %clang -c -mno-red-zone %S/Inputs/stepper.c -o %t.o
// DEFINE: %{cc} = %fenceline-cc -O2 -w -pthread %s %t.o -o %t
// DEFINE: %{register} = --fenceline=randpoline=register
//
// RUN: %{cc} --fenceline=randpoline
// RUN: %t | grep 'loop 0, routines 0, request 1, gadget 1, fork 1, time 0'
// RUN: %{cc} --fenceline=randpoline,randpoline-timer=1
// RUN: %t wait | grep 'time 1, time in child 1'
// RUN: %{cc} %{register}
// RUN: %t | grep 'loop 0, routines 0, request 1, gadget 1, fork 1, time 0'
// RUN: %{cc} %{register},randpoline-rerandomize=routine
// RUN: %t | grep 'loop 0, routines 1,'
// RUN: %{cc} %{register},randpoline-rerandomize=branch
// RUN: %t | grep 'loop 24,'
// RUN: %{cc} %{register},randpoline-every=4
// RUN: %t | grep 'loop 6,'

#include "Inputs/stepper.h"
#include <fenceline/randpoline.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

// Two draws can give the same slot, so each event has several tries.
enum { tries = 4 };

static volatile int count, branches = 25, naps = 1;
NOINLINE static void target(void) { ++count; }
static void (*volatile pointer)(void) = target;

NOINLINE static void once(void) { pointer(); }

NOINLINE static void loop(void) {
#pragma nounroll
  for (int i = branches; i != 0; --i)
    pointer();
}

static const uint8_t *slot(void) {
  struct trace t = step_through(once, target);
  EXPECT(t.source_count == 1 && is_slot(t.sources[0]));
  return t.sources[0];
}

static int moves_in_loop(void) {
  int most = 0;
  for (int try = 0; try != tries; ++try) {
    struct trace t = step_through(loop, target);
    int moves = 0;
    for (int i = 1; i != t.source_count; ++i)
      moves += t.sources[i] != t.sources[i - 1];
    most = moves > most ? moves : most;
  }
  return most;
}

static int moves_after(void (*event)(void), int limit) {
  const uint8_t *before = slot();
  for (int try = 0; try != limit; ++try) {
    event();
    if (slot() != before)
      return 1;
  }
  return 0;
}

static void nothing(void) {}
static void request(void) { EXPECT(fenceline_randpoline_rerandomize() == 0); }
static void gadget(void) { FENCELINE_RANDPOLINE_GADGET(++count); }
static void nap(void) { usleep(2000); }

static int in_child(int (*question)(void)) {
  pid_t child = fork();
  if (child == 0)
    exit(question() ? 0 : 3);
  int status;
  EXPECT(waitpid(child, &status, 0) == child);
  EXPECT(WIFEXITED(status) && WEXITSTATUS(status) != 1);
  return WEXITSTATUS(status) == 0;
}

static const uint8_t *parents_slot;
static int has_moved(void) { return slot() != parents_slot; }
static int moves_in_time(void) { return moves_after(nap, naps); }

int main(int argc, char **argv) {
  naps = argc > 1 ? 5000 : tries;
  int loop = moves_in_loop();
  int routines = moves_after(nothing, tries);
  int requested = moves_after(request, tries);
  int marked = moves_after(gadget, tries);
  int forked = 0;
  parents_slot = slot();
  for (int try = 0; try != tries; ++try)
    forked |= in_child(has_moved);
  printf("loop %d, routines %d, request %d, gadget %d, fork %d, time %d, "
         "time in child %d\n",
         loop, routines, requested, marked, forked, moves_in_time(),
         in_child(moves_in_time));
}
