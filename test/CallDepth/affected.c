// The accounting goes only if the CPU and the kernel agree that it may, and
// every system call works. The mock aborts on writable, executable memory.
//
// RUN: %model
// RUN: %plain -c %S/Inputs/machine.c -o %t.o
// RUN: echo 'Not affected' > %t.safe
// RUN: echo 'Mitigation: IBRS' > %t.unsafe
// RUN: echo 'Not affected, maybe' > %t.odd
// DEFINE: %{link} = %s %t.o %t.model.o -o %t
// DEFINE: %{on} = %t | FileCheck %s --check-prefix=ON
// DEFINE: %{off} = %t | FileCheck %s --check-prefix=OFF
// RUN: %depth,call-depth-when=affected %{link}
// RUN: env REPORT=%t.safe %{off}
// RUN: env REPORT=%t.unsafe %{on}
// RUN: env REPORT=%t.odd %{on}
// RUN: env REPORT=%t.missing %{on}
//
// Sapphire Rapids; then Skylake and Rocket Lake, whatever the kernel says.
// RUN: env REPORT=%t.safe SIGNATURE=806f8 %{off}
// RUN: env REPORT=%t.safe SIGNATURE=406e3 %{on}
// RUN: env REPORT=%t.safe SIGNATURE=a0671 %{on}
//
// read, mmap, mprotect, mremap
// RUN: env REPORT=%t.safe REFUSE=0 %{on}
// RUN: env REPORT=%t.safe REFUSE=9 %{on}
// RUN: env REPORT=%t.safe REFUSE=10 %{on}
// RUN: env REPORT=%t.safe REFUSE=25 %{on}
//
// RUN: %depth,call-depth-when=affected,slh,seses %{link} -fuse-ld=lld \
// RUN:   -ffunction-sections -Wl,--gc-sections && env REPORT=%t.safe %{off}
// RUN: %depth,call-depth-when=affected %{link} -mcmodel=large -static \
// RUN:   && env REPORT=%t.safe %{off}
// RUN: %depth=confuse,call-depth-when=affected %{link} && env REPORT=%t.safe %{off}
// RUN: %depth %{link} && env REPORT=%t.safe %{on}
//
// ON: underflows=0
// ON: off=0
// OFF: underflows={{[1-9].*}} stuffing_calls=0
// OFF: off=1

#include "model.h"
#include <fenceline/call_depth.h>
#include <stdio.h>

static volatile int depth = 40;
static void far(void);

__attribute__((noinline)) static void near(void) {
  if (--depth)
    far();
  ++depth;
}

// Pages with no site lie between the two.
__attribute__((noinline, aligned(16384))) static void far(void) {
  near();
  __asm__ volatile("");
}

int main(void) {
  run_in_model(near);
  printf("off=%d\n", fenceline_call_depth_is_switched_off());
}
