// A routine of pthread_once() that throws behind a gate has not run, and
// neither has one whose thread a fork has left behind.
// RUN: %vault-cxx -O2 %s -o %t && timeout -s KILL 20 %t

#include "Inputs/probe.h"
#include <atomic>
#include <fenceline/vault.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_once_t Throwing = PTHREAD_ONCE_INIT, Slow = PTHREAD_ONCE_INIT;
static std::atomic<int> Runs, HasForked;

static void throwAtFirst() {
  if (!Runs++)
    throw 1;
}

FENCELINE_VAULT static bool tryOnce() {
  try {
    return !pthread_once(&Throwing, throwAtFirst);
  } catch (int) {
    return false;
  }
}

static void awaitFork() {
  ++Runs;
  while (!HasForked)
    usleep(1000);
}

FENCELINE_VAULT static void *runSlowly(void *) {
  pthread_once(&Slow, awaitFork);
  return nullptr;
}

int main() {
  REQUIRE(!tryOnce() && tryOnce() && tryOnce() && Runs == 2);
  fenceline_vault_accept_shared_pages();
  pthread_t Thread;
  REQUIRE(!pthread_create(&Thread, nullptr, runSlowly, nullptr));
  while (Runs != 3)
    usleep(1000);
  int Child = fork(), Status = 0;
  HasForked = true;
  runSlowly(nullptr);
  if (!Child)
    _exit(Runs != 4);
  REQUIRE(Runs == 3 && wait(&Status) == Child && !Status);
}
