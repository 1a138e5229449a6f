// RUN: %depth,call-depth-stats %s -o %t && %t | FileCheck %s
// RUN: %depth,call-depth-stats -fPIC -flto %s -o %t && %t | FileCheck %s
// RUN: %depth %s -o %t && %t | FileCheck %s --check-prefix=NONE
// RUN: %plain -Wall -Werror -x c++ %s -o %t
// RUN: %t | FileCheck %s --check-prefix=NONE
//
// A thousand tail calls count as no frame, and 110 frames take ten stuffings.
// CHECK: calls=110 returns=110 stuffings=10
// NONE: no counters

#include <fenceline/call_depth.h>
#include <stdio.h>

static volatile int sink;

__attribute__((noinline)) static void even(int hops);
__attribute__((noinline)) static void odd(int hops) {
  sink = hops;
  __attribute__((musttail)) return even(hops - 1);
}
__attribute__((noinline)) static void even(int hops) {
  if (hops) __attribute__
    ((musttail)) return odd(hops - 1);
}

__attribute__((noinline)) static void down(int depth) {
  even(1000);
  if (depth > 1)
    down(depth - 1);
  sink = depth;
}

int main(void) {
  struct fenceline_call_depth_stats before, after;
  down(1);
  if (!fenceline_call_depth_get_stats(&before))
    return puts("no counters") < 0;
  down(110);
  fenceline_call_depth_get_stats(&after);
  printf("calls=%lu returns=%lu stuffings=%lu\n", after.calls - before.calls,
         after.returns - before.returns, after.stuffings - before.stuffings);
}
