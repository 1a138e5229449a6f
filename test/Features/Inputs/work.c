// One function for each shape of code that a mitigation treats in its own way.

#include "work.h"
#include <fenceline.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

__thread long exported_total;
static __thread volatile long first_total, second_total;
static volatile long zero;
static const char *volatile text = "fenceline";

NOINLINE long next(long x) { return x + 1; }
NOINLINE long twin_of_next(long x) { return x + 1; }
long never_called(long x) { return next(x) * 3; }
static long (*volatile pointer)(long) = next;
// SLH ends a function differently if a pointer may lead to it.
long (*pointer_to_twin)(long) = twin_of_next;

NOINLINE static long tail_call(long x) { return x < 0 ? x : pointer(x); }

NOINLINE static long saves_then_tail_calls(long x, long y) {
  long a = pointer(x), b = pointer(y);
  return pointer(a + b + x + y + pointer(a));
}

NOINLINE static long recurse(long depth, long a, long b, long c) {
  if (depth == 0)
    return pointer(0);
  long below = recurse(depth - 1, b, c, a);
  return (below ^ a) + (b ^ zero) + (c ^ zero) - depth;
}

NOINLINE static long rarely_calls(const long *values, long count) {
  long sum = 0;
  for (long i = 0; i != count; ++i)
    sum += __builtin_expect(values[i] == 3, 0) ? pointer(sum) : values[i];
  return sum;
}

NOINLINE static long chase(const long *values, long at, long limit) {
  if (at >= limit)
    return -1;
  while (values[at] < limit && values[at] > at)
    at = values[at] & 1 ? values[at] : pointer(values[at]);
  return at;
}

NOINLINE static long pick(long which) {
  switch (which) {
  case 0:
    return pointer(4) + 1;
  case 1:
    return tail_call(7);
  case 2:
    return (long)strlen(text);
  case 3:
    return twin_of_next(zero);
  case 4:
    return zero - 2;
  default:
    return 0;
  }
}

// A leaf, so the array is in the red zone.
NOINLINE static long interpret(const char *program) {
  static void *const operations[] = {&&stop, &&add, &&twice};
  volatile long stack[8] = {0};
  goto *operations[*program++ - '0'];
add:
  stack[7] += 3;
  goto *operations[*program++ - '0'];
twice:
  stack[7] *= 2;
  goto *operations[*program++ - '0'];
stop:
  return stack[7];
}

NOINLINE static long thread_locals(long x) {
  exported_total = x;
  first_total = x + 1;
  second_total = x + 2;
  return pointer(0) + exported_total + first_total + second_total;
}

NOINLINE static long last_of(const volatile char *bytes, long size) {
  return pointer(bytes[size - 1]);
}

NOINLINE static long large_frame(void) {
  volatile char bytes[40000];
  bytes[sizeof bytes - 1] = 5;
  return last_of(bytes, sizeof bytes) + 1;
}

NOINLINE static long variable_frame(long size) {
  _Alignas(64) volatile char aligned[64];
  volatile char bytes[size];
  aligned[63] = 1;
  bytes[size - 1] = 2;
  return last_of(aligned, 64) + last_of(bytes, size);
}

NOINLINE static long add_up(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  long sum = 0;
  while (count--)
    sum += va_arg(arguments, long);
  va_end(arguments);
  return sum;
}

NOINLINE static long divide_wide(long divisor) {
  return (long)(((__int128)(zero + 6) << 64) / divisor >> 64);
}

NOINLINE static void leave(jmp_buf escape) { longjmp(escape, 1); }

NOINLINE static long jump_back(void) {
  jmp_buf escape;
  if (setjmp(escape))
    return pointer(1);
  leave(escape);
  return 0;
}

static long run_all(void) {
  static const long values[] = {1, 2, 3, 4, 3, 0};
  long sum = 0;
  for (long i = zero; i != 6; ++i)
    sum += pick(i) + chase(values, i, zero + 5);
  sum += saves_then_tail_calls(zero + 1, zero + 2);
  sum += recurse(zero + 14, zero + 1, zero + 2, zero + 3);
  sum += rarely_calls(values, zero + 6);
  sum += interpret(&"12120"[zero]);
  sum += thread_locals(zero + 1);
  sum += large_frame() + variable_frame(zero + 9000);
  sum += add_up(8, 1L, 2L, 3L, 4L, 5L, 6L, 7L, zero + 8);
  sum += divide_wide(zero + 3) + jump_back();
  return sum;
}

int work(void) {
  if (fenceline_randpoline_active() != FENCELINE_RANDPOLINE_NONE &&
      (fenceline_randpoline_active() < FENCELINE_RANDPOLINE_DIRECT ||
       fenceline_randpoline_rerandomize() != 0))
    return 2;
  fenceline_call_depth_forget();
  return run_all() != 109;
}
