#define _GNU_SOURCE
#include "stepper.h"
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

enum { trap_flag = 0x100 };

int pretend_shadow_stack;

static struct trace trace;
static const uint8_t *previous, *wanted;
static uintptr_t outer_frame, calls[64];
static int depth, jumps;

static _Unwind_Reason_Code find_outer(struct _Unwind_Context *frame,
                                      void *found) {
  *(int *)found |= _Unwind_GetIP(frame) == outer_frame;
  return _URC_NO_REASON;
}

static void on_step(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uint8_t *now = (const uint8_t *)registers[REG_RIP];
  if (previous) {
    if (now == wanted && trace.source_count < 64) {
      trace.sources[trace.source_count++] = previous;
      trace.hops = jumps;
    }
    jumps = previous[0] == 0xe9 ? jumps + 1 : 0;
    if (previous[0] == 0xe8)
      calls[depth++] = (uintptr_t)previous + 5;
    if (is_return(previous) && depth != 0)
      trace.unpaired_returns += calls[--depth] != (uintptr_t)now;
    if (pretend_shadow_stack && !memcmp(previous, "\xf3\x48\x0f\x1e", 4)) {
      static const int named[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX};
      registers[named[previous[4] & 3]] = 8;
    }
  }
  previous = now;
  int found = 0;
  _Unwind_Backtrace(find_outer, &found);
  trace.lost_unwinds += !found;
}

// The frame pointer keeps this frame unwindable between the push and the pop.
__attribute__((noinline)) static void set_flags(long keep, long set) {
  __asm__ volatile("pushfq; andq %0, (%%rsp); orq %1, (%%rsp); popfq"
                   :
                   : "r"(keep), "r"(set));
}

struct trace step_through(void (*body)(void), void (*target)(void)) {
  struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  trace = (struct trace){0};
  previous = NULL;
  depth = 0;
  wanted = (const uint8_t *)target;
  outer_frame = (uintptr_t)__builtin_return_address(0);
  set_flags(-1, trap_flag);
  body();
  set_flags(~trap_flag, 0);
  return trace;
}
