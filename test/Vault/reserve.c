// What would stop a gate is an error from fenceline_vault_reserve(), with its
// cause. Each case runs in a process of its own.
// RUN: %vault-cc -O2 %s -o %t && %pages %t

#include "Inputs/filter.h"
#include "Inputs/process.h"
#include <fenceline/vault.h>
#include <pthread.h>
#include <signal.h>

FENCELINE_VAULT static void *stackInUse(void) {
  if (fenceline_vault_reserve(NULL))
    return NULL;
  fenceline_vault_release();
  return __builtin_frame_address(0);
}

static void expect(int Error, const char *Cause) {
  const char *Why = NULL;
  REQUIRE(fenceline_vault_reserve(&Why) == -Error && strstr(Why, Cause));
}

static void expectSuccess(void) {
  REQUIRE(!fenceline_vault_reserve(NULL) && stackInUse());
  fenceline_vault_release();
}

static void limitAddresses(long SpareKiB) {
  struct rlimit Limit;
  getrlimit(RLIMIT_AS, &Limit);
  Limit.rlim_cur = (statusOf("VmSize:") + SpareKiB) << 10;
  REQUIRE(!setrlimit(RLIMIT_AS, &Limit));
}

static void lacksMemory(void) {
  limitAddresses(1024);
  expect(ENOMEM, "no memory");
  limitAddresses(16 * 1024L);
  expectSuccess();
}

static void isFiltered(void) {
  long Before = statusOf("VmSize:");
  refuse(__NR_madvise, EPERM);
  expect(EPERM, "madvise");
  REQUIRE(statusOf("VmSize:") == Before);
}

static void cannotSeeThreads(void) {
  refuse(__NR_unshare, EPERM);
  refuse(__NR_open, ENOENT);
  expect(ENOTSUP, "/proc");
}

static pthread_barrier_t Step;

static void *idle(void *) {
  pthread_barrier_wait(&Step);
  return NULL;
}

static void getsThreadLater(void) {
  expectSuccess();
  pthread_t Thread;
  pthread_barrier_init(&Step, NULL, 2);
  REQUIRE(!pthread_create(&Thread, NULL, idle, NULL));
  expect(ENOTSUP, "other threads");
  pthread_barrier_wait(&Step);
  REQUIRE(!pthread_join(Thread, NULL));
  // The kernel may take a moment to forget the thread.
  for (int Try = 0; fenceline_vault_reserve(NULL); ++Try)
    REQUIRE(Try < 1000);
}

static void *reserveLate(void *) {
  pthread_barrier_wait(&Step);
  expect(ENOMEM, "no memory");
  pthread_barrier_wait(&Step);
  expectSuccess();
  return NULL;
}

/// The reserved stack is kept from other threads, until the last release.
static void lacksSecondStack(void) {
  fenceline_vault_accept_shared_pages();
  pthread_t Thread;
  pthread_barrier_init(&Step, NULL, 2);
  REQUIRE(!pthread_create(&Thread, NULL, reserveLate, NULL));
  REQUIRE(!fenceline_vault_reserve(NULL));
  expectSuccess();
  limitAddresses(128);
  pthread_barrier_wait(&Step);
  pthread_barrier_wait(&Step);
  REQUIRE(stackInUse());
  fenceline_vault_release();
  REQUIRE(!pthread_join(Thread, NULL));
}

static void releasesTwice(void) {
  expectSuccess();
  fenceline_vault_release();
}

int main(void) {
  fenceline_vault_accept_swapping();
  REQUIRE(!inChild(lacksMemory));
  REQUIRE(!inChild(isFiltered));
  REQUIRE(!inChild(cannotSeeThreads));
  REQUIRE(!inChild(getsThreadLater));
  REQUIRE(!inChild(lacksSecondStack));
  REQUIRE(WTERMSIG(inChild(releasesTwice)) == SIGABRT);
}
