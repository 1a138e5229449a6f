// Built plain. Shows the program's own start-up code another machine, by
// single-stepping it and answering cpuid and system calls in its place.
//
//   SIGNATURE  an Intel CPU with this cpuid signature, in hex; otherwise AMD
//   REPORT     the file to read as the kernel's report
//   REFUSE     the number of a system call that fails

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100 };

static const char *signature, *report, *refused;
static volatile int finished;

static const char *find(char **environment, const char *prefix) {
  for (; *environment; ++environment)
    if (!strncmp(*environment, prefix, strlen(prefix)))
      return *environment + strlen(prefix);
  return NULL;
}

static void answer_cpuid(greg_t *regs) {
  if (regs[REG_RAX] == 0)
    memcpy(&regs[REG_RBX], signature ? "Genu" : "Auth", 4);
  else
    regs[REG_RAX] = signature ? strtol(signature, NULL, 16) : 0xa00f11;
  regs[REG_RIP] += 2;
}

static void answer_system_call(greg_t *regs) {
  long number = regs[REG_RAX];
  if ((number == SYS_mmap || number == SYS_mprotect) &&
      (regs[REG_RDX] & PROT_WRITE) && (regs[REG_RDX] & PROT_EXEC))
    abort();
  if (number == SYS_openat)
    regs[REG_RSI] = (greg_t)report;
  if (refused && number == atol(refused)) {
    regs[REG_RAX] = -EPERM;
    regs[REG_RIP] += 2;
  }
}

static void step(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info;
  greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (finished)
    regs[REG_EFL] &= ~TRAP_FLAG;
  else if (!memcmp((void *)regs[REG_RIP], "\x0f\xa2", 2))
    answer_cpuid(regs);
  else if (!memcmp((void *)regs[REG_RIP], "\x0f\x05", 2))
    answer_system_call(regs);
}

static void start(int argc, char **argv, char **environment) {
  (void)argc, (void)argv;
  signature = find(environment, "SIGNATURE=");
  report = find(environment, "REPORT=");
  refused = find(environment, "REFUSE=");
  struct sigaction action = {.sa_sigaction = step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
}

// Just ahead of the run-time's constructor.
__attribute__((used, section(".init_array.00000"))) static void (*first)(
    int, char **, char **) = start;

__attribute__((constructor)) static void finish(void) { finished = 1; }
