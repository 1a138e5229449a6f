// Neither the thunks nor the rest of the run-time open a gap in a mitigation.
//
// DEFINE: %{with} =
// DEFINE: %{flags} =
// DEFINE: %{check} = %depth%{with} %{flags} %s -o %t && %t \
// DEFINE:   && %audit --require=call-depth%{with} %t \
// DEFINE:   && %depth%{with} %{flags} %s -o %t.so -fPIC -shared -Wl,-z,defs \
// DEFINE:   && %audit --require=call-depth%{with} %t.so
//
// REDEFINE: %{flags} = -DRESOLVER
// REDEFINE: %{with} = ,call-depth-when=affected
// RUN: %{check}
// REDEFINE: %{with} = ,slh
// RUN: %{check}
// REDEFINE: %{with} = ,slh=strong
// RUN: %{check}
// REDEFINE: %{with} = ,slh=strong,call-depth-when=affected
// RUN: %{check}
//
// An ifunc would bring the linker's stubs.
// REDEFINE: %{flags} = -fno-plt
// REDEFINE: %{with} = ,seses,call-depth-when=affected
// RUN: %{check}
// REDEFINE: %{with} = ,retpoline
// RUN: %{check}
// REDEFINE: %{with} = ,randpoline,slh=strong
// RUN: %{check}
// REDEFINE: %{with} = ,randpoline=register,call-depth-strict
// RUN: %{check}
// REDEFINE: %{with} = =confuse,randpoline,randpoline-timer=10
// RUN: %{check}

#include <stdlib.h>

static int (*volatile parse)(const char *) = atoi;

__attribute__((noinline)) static int jumps(const char *text) {
  parse(text);
  return parse(text);
}

#ifdef RESOLVER
__attribute__((noinline)) static int leaf(void) {
  volatile int zero = 0;
  return zero;
}
static void *resolve(void) { return leaf() ? NULL : leaf; }
int chosen(void) __attribute__((ifunc("resolve")));
#endif

int main(void) { return jumps("1") - 1; }
