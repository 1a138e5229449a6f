// After each way of leaving frames behind, a deep recursion is covered again,
// and stuffing does not become the rule.
//
// RUN: %model
// RUN: %fenceline-cxx --fenceline=call-depth -O2 -I %S/Inputs %s %t.model.o -o %t
// RUN: %t longjmp | FileCheck %s
// RUN: %t throw | FileCheck %s
// RUN: %t signal | FileCheck %s
// RUN: %t coroutine | FileCheck %s
// RUN: %t callback | FileCheck %s
// RUN: %t thread | FileCheck %s
// Sixty frames take five or six stuffings of 16 calls.
// CHECK: underflows=0 at 0 sites, stuffing_calls={{80|96}}{{$}}

#include "model.h"
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <thread>
#include <ucontext.h>

__attribute__((noinline)) static int down(int depth, void (*bottom)()) {
  if (!depth && bottom)
    bottom();
  volatile int below = depth ? down(depth - 1, bottom) : 0;
  return below;
}

static void recurse() { down(60, nullptr); }
static void check() { run_in_model(recurse); }

static jmp_buf buffer;
static ucontext_t outer, inner;
static char stack[1 << 16];

int main(int, char **argv) {
  auto is = [argv](const char *name) { return !strcmp(argv[1], name); };
  if (is("longjmp") && !setjmp(buffer))
    down(50, [] { longjmp(buffer, 1); });
  if (is("throw"))
    try {
      down(50, [] { throw 1; });
    } catch (int) {
    }
  if (is("signal")) {
    signal(SIGUSR1, [](int) { recurse(); });
    down(50, [] { raise(SIGUSR1); });
  }
  if (is("coroutine")) {
    getcontext(&inner);
    inner.uc_stack = {stack, 0, sizeof stack};
    makecontext(
        &inner, [] { down(50, [] { swapcontext(&inner, &outer); }); }, 0);
    down(5, [] { swapcontext(&outer, &inner); });
  }
  if (is("callback"))
    qsort(stack, 8, 1, [](const void *, const void *) { return down(50, 0); });
  if (is("thread"))
    down(50, [] { std::thread(check).join(); });
  else
    check();
}
