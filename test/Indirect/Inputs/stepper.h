// Single-steps this process with the trap flag. stepper.c is built unhardened.

#ifndef STEPPER_H
#define STEPPER_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__,             \
              #condition);                                                     \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

struct trace {
  /// Where each branch to the target was, in order.
  const uint8_t *sources[64];
  int source_count;
  /// Direct jumps in a row before the last of them.
  int hops;
  /// Returns that did not go to just after the latest call.
  int unpaired_returns;
  /// Instructions from which the unwinder did not get back to the start.
  int lost_unwinds;
};

/// Makes rdssp answer as it does when a shadow stack is on.
extern int pretend_shadow_stack;

struct trace step_through(void (*body)(void), void (*target)(void));

static inline int is_slot(const uint8_t *p) {
  return p[0] == 0x41 && p[1] == 0xff && p[2] == 0xe3 && p[3] == 0xcc &&
         (uintptr_t)p % 64 >= 32 && p[-1] == 0xcc;
}

static inline int is_return(const uint8_t *p) {
  return p[0] == 0xc3 || p[0] == 0xc2;
}

#endif
