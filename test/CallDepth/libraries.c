// A recursion that changes module after every nine frames stays covered, though
// the libraries come from dlopen and hide all their symbols but one.
//
// RUN: %model
// RUN: echo '{ global: pass; local: *; };' > %t.map
// DEFINE: %{library} = %depth -DLIBRARY -fPIC -shared -Wl,--version-script=%t.map
// RUN: %{library} %s -o %t.a.so -Wl,--gc-sections
// RUN: %{library} %s -o %t.b.so -flto=thin
// RUN: %depth %s %t.model.o -o %t -Wl,--gc-sections
// RUN: %t %t.a.so %t.b.so self | FileCheck %s
// RUN: %depth %s %t.model.o -o %t -Wl,--gc-sections -fuse-ld=lld -fno-pic -no-pie
// RUN: %t %t.a.so %t.b.so self | FileCheck %s
//
// With a plain executable, the first library owns the counter, so it stays.
// RUN: %plain %s %t.model.o -o %t
// RUN: %t %t.a.so %t.b.so | FileCheck %s --check-prefixes=CHECK,KEPT
// RUN: %t %t.a.so | FileCheck %s --check-prefixes=CHECK,GONE
//
// Without the search at load time, each module has a counter of its own.
// RUN: %depth -DLIBRARY -fPIC -S %s -o - | sed '/quad.*depth_share/d' > %t.s
// RUN: %clang -shared %t.s -o %t.c.so
// RUN: %t %t.a.so %t.c.so | FileCheck %s --check-prefix=SPLIT
//
// CHECK: underflows=0
// KEPT: first library stays
// GONE: first library is gone
// SPLIT: underflows={{[1-9]}}

#include "model.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

struct ring {
  int (*pass[3])(const struct ring *, int);
  int size;
};

__attribute__((noinline)) int pass(const struct ring *ring, int depth) {
  if (!depth)
    return 0;
  volatile int below = ring->pass[depth / 9 % ring->size](ring, depth - 1);
  return below + 1;
}

#ifndef LIBRARY
static struct ring ring;

static void body(void) { ring.pass[0](&ring, 120); }

int main(int argc, char **argv) {
  void *first = NULL;
  for (int i = 1; i < argc; ++i) {
    if (!strcmp(argv[i], "self")) {
      ring.pass[ring.size++] = pass;
      continue;
    }
    void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    first = first ? first : library;
    ring.pass[ring.size++] = dlsym(library, "pass");
  }
  // Once without the model, so that no counter is still zero.
  body();
  run_in_model(body);
  dlclose(first);
  printf("first library %s\n",
         dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "stays" : "is gone");
}
#endif
