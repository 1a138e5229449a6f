// The returns of one function leave from several addresses.
//
// RUN: %model
// RUN: %plain %s %t.model.o -o %t && %t | FileCheck %s -DSITES=1
// DEFINE: %{check} = %s %t.model.o -o %t && env UNWIND=1 %t | FileCheck %s
// RUN: %depth=confuse %{check} -DSITES=2
// RUN: %depth=confuse,call-depth-paths=3 %{check} -DSITES=3
// RUN: %depth=confuse,call-depth-paths=4,seses %{check} -DSITES=4
// CHECK: at [[SITES]] sites, stuffing_calls=0
// CHECK-NOT: bad_unwinds={{[1-9]}}

#include "model.h"

static volatile int depth = 40;

static void down(void) {
  if (--depth)
    down();
  ++depth;
}

int main(void) { run_in_model(down); }
