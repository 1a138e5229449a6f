// Plain code drains the buffer unseen, unless the program or the strict option
// says so. Plain code's own returns underflow in every build, from one site.
//
// RUN: %model
// RUN: %plain -DPLAIN -c %s -o %t.o
// DEFINE: %{check} = -mllvm -verify-machineinstrs %s %t.o %t.model.o -o %t && \
// DEFINE:   %t | FileCheck %s
// RUN: %depth %{check} --check-prefix=OPEN
// RUN: %depth -DFORGET %{check}
// RUN: %depth,call-depth-strict %{check}
// RUN: %depth,call-depth-strict -DTAIL %{check}
// RUN: %depth,call-depth-strict,slh -fPIC %{check}
// OPEN: at {{[2-9]}} sites
// CHECK: at 1 sites

#include "model.h"
#include <fenceline/call_depth.h>

extern volatile int depth;
void drain(void);

#ifdef PLAIN
volatile int depth = 30;
void drain(void) {
  if (--depth)
    drain();
  ++depth;
}
#else
static volatile int sink;

__attribute__((noinline)) static void leave(void) {
  drain();
#ifdef FORGET
  fenceline_call_depth_forget();
#endif
#ifndef TAIL
  ++sink;
#endif
}

__attribute__((noinline)) static void outer(void) {
  leave();
  ++sink;
}

// The first round fills the counter, which starts at zero.
static void body(void) {
  outer();
  outer();
  ++sink;
}

int main(void) { run_in_model(body); }
#endif
