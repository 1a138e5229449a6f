// Single-steps a call, a tail call and a jump, and says which way they went.
//
// RUN: %clang -c -mno-red-zone %S/Inputs/stepper.c -o %t.o
// RUN: %clang %S/Inputs/restrict.c -o %t.restrict
// DEFINE: %{cc} = %fenceline-cc -O2 -w %s %t.o -o %t
//
// RUN: %{cc} --fenceline=randpoline
// RUN: %t | grep 'mode direct: slot, paired, 1 hops'
// RUN: %t.restrict no-getrandom %t | grep 'mode direct: slot'
// RUN: %t.restrict mdwe %t | grep 'mode retpoline: return'
// RUN: %t.restrict no-mremap %t | grep 'mode retpoline: return'
// RUN: %t.restrict idle-mremap %t | grep 'mode retpoline: return'
// RUN: %t.restrict mdwe %t shadow | grep 'mode lfence: fenced jump, paired'
//
// RUN: %{cc} --fenceline=randpoline,randpoline-levels=3
// RUN: %t | grep 'mode direct: slot, paired, 3 hops'
//
// RUN: %{cc} --fenceline=slh,seses,randpoline=register,randpoline-every=2
// RUN: %t.restrict mdwe %t | grep 'mode register: slot, paired'
// RUN: %t foreign-gs | grep 'mode retpoline: return'
//
// RUN: %{cc} --fenceline=randpoline=register -DNO_FSGSBASE
// RUN: %t | grep 'mode retpoline: return'
//
// RUN: %{cc} --fenceline=randpoline,randpoline-require
// RUN: %t | grep 'mode direct'
// RUN: not %t.restrict mdwe %t 2>&1 | grep 'cannot set up the randpoline'
//
// RUN: %{cc} --fenceline=retpoline,retpoline-jump-tables -fcf-protection=return
// RUN: %t | grep 'mode none: return'
// RUN: %t shadow | grep 'mode none: fenced jump, paired'
//
// RUN: %clang -O2 -I%root/include %s %t.o -o %t
// RUN: %t | grep 'mode none: open'

#include "Inputs/stepper.h"
#include <errno.h>
#include <fenceline/randpoline.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

#ifdef NO_FSGSBASE
unsigned long getauxval(unsigned long type) { return 0; }
#endif

static volatile int count;
NOINLINE static void target(void) { ++count; }
static void (*volatile pointer)(void) = target;
static void *volatile label;
static enum fenceline_randpoline_mode mode;

NOINLINE static void call(void) {
  pointer();
  ++count;
}

NOINLINE static void tail_call(void) { pointer(); }

// A leaf, so the array is in the red zone.
NOINLINE static void jump(void) {
  volatile long kept[15];
  for (int i = 0; i != 15; ++i)
    kept[i] = i;
  label = count < 0 ? &&never : &&there;
  goto *label;
never:
  count = 1;
  return;
there:
  for (int i = 0; i != 15; ++i)
    if (kept[i] != i)
      __builtin_trap();
}

static void ask(void) { mode = fenceline_randpoline_active(); }

static const char *way(void (*body)(void), void *to, struct trace *t) {
  *t = step_through(body, (void (*)(void))to);
  EXPECT(t->source_count == 1);
  EXPECT(t->lost_unwinds == 0);
  const uint8_t *source = t->sources[0];
  if (!memcmp(source - 3, "\x0f\xae\xe8\x41\xff\xe3", 6))
    return "fenced jump";
  return is_slot(source) ? "slot" : is_return(source) ? "return" : "open";
}

// Before set-up, there must be no unprotected path either.
__attribute__((constructor(50))) static void early(void) {
  struct trace t;
  if (fenceline_randpoline_active() != FENCELINE_RANDPOLINE_NONE) {
    fenceline_randpoline_require(FENCELINE_RANDPOLINE_RETPOLINE);
    EXPECT(!strcmp(way(call, target, &t), "return"));
  }
}

static void take_gs(void) {
  static long segment;
  long *base = &segment;
  __asm__ volatile("wrgsbase %0" : : "r"(base));
  EXPECT(fenceline_randpoline_rerandomize() == -EBUSY);
  call();
  call();
  __asm__ volatile("rdgsbase %0" : "=r"(base));
  EXPECT(base == &segment);
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "foreign-gs"))
    take_gs();
  pretend_shadow_stack = argc > 1 && !strcmp(argv[1], "shadow");

  struct trace t, other;
  const char *first = way(call, target, &t);
  EXPECT(!strcmp(first, way(tail_call, target, &other)));
  jump();
  EXPECT(!strcmp(first, way(jump, label, &other)));
  step_through(ask, NULL);

  static const char *const modes[] = {"none", "retpoline", "lfence", "direct",
                                      "register"};
  printf("mode %s: %s, %s, %d hops\n", modes[mode], first,
         t.unpaired_returns ? "unpaired" : "paired", t.hops);
}
