// With ASLR off, the address that a call leaves from is spread over the pad.
//
// RUN: %clang -c -mno-red-zone %S/Inputs/stepper.c -o %t.o
// RUN: %clang %S/Inputs/restrict.c -o %t.restrict
// DEFINE: %{cc} = %fenceline-cc -O2 -w %s %t.o -o %t
// DEFINE: %{spread} = %python %S/Inputs/spread.py
// DEFINE: %{run} = %t.restrict no-aslr %t
//
// RUN: %{cc} --fenceline=randpoline
// RUN: %{spread} 12 %{run}
// RUN: %{spread} 12 %t.restrict no-getrandom %{run}
// RUN: %{cc} --fenceline=randpoline=register
// RUN: %{spread} 12 %{run}
// RUN: %{cc} --fenceline=randpoline,randpoline-bits=9,randpoline-levels=2
// RUN: %{spread} 9 %{run}
// RUN: not %{spread} 12 %{run}
// RUN: %clang -O2 %s %t.o -o %t
// RUN: not %{spread} 12 %{run}

#include "Inputs/stepper.h"

static volatile int count;
static void target(void) { ++count; }
static void (*volatile pointer)(void) = target;

static void call(void) {
  pointer();
  ++count;
}

int main(void) {
  struct trace t = step_through(call, target);
  EXPECT(t.source_count == 1);
  printf("%p %p\n", (void *)target, (void *)t.sources[0]);
}
