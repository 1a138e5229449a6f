// A recursion, 60 deep, that goes through a chain of tail calls at each level.

#include "model.h"

static volatile int sink;

int down(int depth);

__attribute__((noinline)) int hop(int depth, int hops);
__attribute__((noinline)) static int skip(int depth, int hops) {
  sink = down(0);
  __attribute__((musttail)) return hop(depth, hops - 1);
}

__attribute__((noinline)) int hop(int depth, int hops) {
  if (hops) __attribute__
    ((musttail)) return skip(depth, hops);
  int below = down(depth - 1);
  sink = below;
  return below + depth;
}

__attribute__((noinline)) int down(int depth) {
  return depth ? hop(depth, 3) : sink & 0;
}

static void body(void) { sink = down(60); }

int main(void) {
  run_in_model(body);
  return sink != 60 * 61 / 2;
}
