// Looks for a key, and for words made from it, in all readable memory, in the
// registers after a gate, and in what signal handlers are given.
//
// RUN: %python %S/Inputs/make_key.py %t.key %t.inverted
// RUN: %vault-cc -O2 %s -o %t
// RUN: %t %t.key %t.inverted | FileCheck %s
// RUN: %pages %t %t.key %t.inverted | FileCheck %s
// RUN: %vault-cc -O0 %s -o %t
// RUN: %t %t.key %t.inverted | FileCheck %s
// CHECK:      general registers: clean
// CHECK-NEXT: other registers: clean
// CHECK-NEXT: signal frames: clean
// CHECK-NEXT: stack: clean
// CHECK-NEXT: other memory: clean
// CHECK-NEXT: the key, from a handler: clean
//
// RUN: %clang -std=gnu23 -O2 -DPLAIN %s -o %t.plain
// RUN: %t.plain %t.key %t.inverted | FileCheck %s --check-prefix=PLAIN
// PLAIN-COUNT-6: : FOUND

#include "Inputs/probe.h"
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef PLAIN
#define FENCELINE_VAULT __attribute__((noinline))
#define fenceline_vault_alloc malloc
#define fenceline_vault_free free
#else
#include <fenceline/vault.h>
#endif

enum { KeyWords = 4, Needles = 2 * KeyWords, Frames = 64, StateSize = 12288 };

static uint64_t *Key;
static bool HasAVX, HasAVX512;

FENCELINE_VAULT static bool loadKey(const char *Path) {
  int File = open(Path, O_RDONLY);
  Key = fenceline_vault_alloc(KeyWords * sizeof *Key);
  return read(File, Key, KeyWords * sizeof *Key) > 0 && !close(File);
}

__attribute__((target("avx"))) static void fillAVX(const uint64_t *Words) {
  __asm__ volatile("vmovdqu %0, %%ymm14" ::"m"(*Words) : "xmm14", "memory");
}

__attribute__((target("avx512bw"))) static void
fillAVX512(const uint64_t *Words) {
  __asm__ volatile("vpbroadcastq %0, %%zmm29; kmovq %0, %%k5" ::"m"(*Words)
                   : "xmm29", "k5");
}

/// Is as careless as it can be.
FENCELINE_VAULT static void useKey(void) {
  volatile uint64_t OnStack[256];
  volatile uint64_t *InHeap = fenceline_vault_alloc(512);
  for (unsigned N = 0; N != KeyWords; ++N)
    OnStack[N] = InHeap[8 + N] = Key[N] * 0x9e3779b97f4a7c15;
  fenceline_vault_free((void *)InHeap);
  if (HasAVX)
    fillAVX(Key);
  if (HasAVX512)
    fillAVX512(Key);
  __asm__ volatile("movq %0, %%xmm9; movq %0, %%mm3; emms" ::"r"(OnStack[1])
                   : "xmm9", "mm3");
  uint64_t Word = Key[2];
  for (unsigned N = 0; N != 20000; ++N)
    __asm__ volatile("movq %0, %%r9; movq %0, %%rsi" ::"r"(Word) : "r9", "rsi");
}

/// The scanner never holds what it looks for.
static uint64_t Inverted[Needles];

static bool holdsSecret(const void *Start, size_t Size) {
  for (size_t At = 0; At + sizeof(uint64_t) <= Size; ++At)
    for (unsigned N = 0; N != Needles; ++N) {
      uint64_t Word;
      memcpy(&Word, Start + At, sizeof Word);
      __asm__("xorq %1, %0" : "+r"(Word) : "m"(Inverted[N]));
      if (Word == UINT64_MAX)
        return true;
    }
  return false;
}

static struct {
  uint64_t General[16];
  char Other[StateSize] __attribute__((aligned(64)));
  struct {
    mcontext_t General;
    char Other[1024];
  } Signals[Frames];
} Seen;
static volatile sig_atomic_t Signals, HandlerCanRead;

static void onSignal(int, siginfo_t *, void *Context) {
  const mcontext_t *Registers = &((ucontext_t *)Context)->uc_mcontext;
  Seen.Signals[Signals % Frames].General = *Registers;
  memcpy(Seen.Signals[Signals % Frames].Other, Registers->fpregs,
         sizeof Seen.Signals->Other);
  HandlerCanRead |= isReadable(Key);
  ++Signals;
}

__attribute__((naked)) static void callAndSave(void (*Function)(void),
                                               void *General, void *Other) {
  __asm__("pushq %rbx; pushq %r12; pushq %rax\n"
          "movq %rsi, %rbx; movq %rdx, %r12\n"
          "callq *%rdi\n"
          ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
          "movq %\\name, (%rbx); addq $8, %rbx\n"
          ".endr\n"
          "movl $0xe7, %eax; xorl %edx, %edx; xsave (%r12)\n"
          "popq %rax; popq %r12; popq %rbx; retq");
}

static void report(const char *Place, bool IsFound) {
  printf("%s: %s\n", Place, IsFound ? "FOUND" : "clean");
}

static bool scanMappings(bool Stack) {
  FILE *Maps = fopen("/proc/self/maps", "r");
  char Line[4096], *From, *To;
  bool IsFound = false;
  while (fgets(Line, sizeof Line, Maps) && sscanf(Line, "%p-%p", &From, &To))
    if (!!strstr(Line, "[stack]") == Stack)
      for (; From != To; From += 4096)
        if (isReadable(From)) {
          bool RunsOn = From + 4096 != To && isReadable(From + 4096);
          IsFound |= holdsSecret(From, 4096 + 7 * RunsOn);
        }
  fclose(Maps);
  return IsFound;
}

int main(int, char **Arguments) {
  HasAVX = __builtin_cpu_supports("avx");
  HasAVX512 = __builtin_cpu_supports("avx512bw");
  REQUIRE(read(open(Arguments[2], O_RDONLY), Inverted, sizeof Inverted) ==
          sizeof Inverted);
  REQUIRE(loadKey(Arguments[1]));

  struct sigaction Action = {.sa_sigaction = onSignal, .sa_flags = SA_SIGINFO};
  sigaction(SIGALRM, &Action, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  while (Signals < 2000)
    useKey();
  setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
  callAndSave(useKey, Seen.General, Seen.Other);

  bool IsOnStack = scanMappings(true);
  report("general registers", holdsSecret(Seen.General, sizeof Seen.General));
  report("other registers", holdsSecret(Seen.Other, sizeof Seen.Other));
  report("signal frames", holdsSecret(Seen.Signals, sizeof Seen.Signals));
  report("stack", IsOnStack);
  memset(&Seen, 0, sizeof Seen);
  report("other memory", scanMappings(false));
  report("the key, from a handler", HandlerCanRead);
}
