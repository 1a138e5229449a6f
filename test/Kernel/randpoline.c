// A kernel's randpoline has no constructor and makes no system call: the hooks
// give the entropy and write the hops. This program stands in for the kernel.
//
// RUN: %fenceline-cc --fenceline=kernel,randpoline -O2 -c %s -o %t.o
// RUN: llvm-objdump -d -h %t.o | not grep -E 'init_array|syscall'
// RUN: %clang %t.o -o %t && %t
// RUN: %fenceline-cc --fenceline=kernel,randpoline,randpoline-levels=3 -O2 %s -o %t && %t

#include <assert.h>
#include <fenceline.h>
#include <sys/mman.h>

static uint64_t state, digest;
static int draws_left;

static int entropy(uint64_t *words, size_t count) {
  while (count--)
    *words++ = (state = state * 6364136223846793005 + 1) >> 32;
  return draws_left-- == 0;
}

static void patch(uint64_t *text, const uint64_t *words, size_t count) {
  void *page = (void *)((uintptr_t)text & -4096);
  int error = mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
  assert(!error);
  while (count--)
    digest = digest * 31 + (*text++ = *words++);
}

static int answer(void) { return 42; }
static int (*volatile target)(void) = answer;

static uint64_t hops_from(uint64_t seed) {
  state = seed;
  digest = 0;
  int error = fenceline_randpoline_rerandomize();
  assert(!error && target() == 42);
  return digest;
}

int main(void) {
  struct fenceline_randpoline_hooks hooks = {entropy, patch};
  assert(fenceline_randpoline_rerandomize() < 0);
  assert(fenceline_kernel_start_randpolines(0) == FENCELINE_KERNEL_INVALID);

  // Entropy that runs out half-way leaves every hop working.
  draws_left = 10;
  assert(fenceline_kernel_start_randpolines(&hooks) ==
         FENCELINE_KERNEL_NO_ENTROPY);
  assert(fenceline_randpoline_active() == FENCELINE_RANDPOLINE_RETPOLINE);
  assert(target() == 42);

  assert(fenceline_kernel_start_randpolines(&hooks) == FENCELINE_KERNEL_OK);
  assert(fenceline_randpoline_active() == FENCELINE_RANDPOLINE_DIRECT);
  uint64_t first = hops_from(1);
  assert(hops_from(1) == first && hops_from(2) != first);
}
