// The kernel is the judge: where it has no control for one thread, a flush must
// fail and not pretend.
//
// RUN: %clang %S/Inputs/restrict.c -o %t.restrict
// RUN: %fenceline-cc --fenceline=randpoline -DAT_START=PR_SPEC_ENABLE -masm=intel %s -o %t
// RUN: %t
// RUN: %t.restrict no-prctl %t
// RUN: %fenceline-cc --fenceline=randpoline,randpoline-flush -DAT_START=PR_SPEC_DISABLE %s -o %t
// RUN: %t
// RUN: %t.restrict no-prctl %t 2>&1 | grep 'kernel refuses to flush'

#include "Inputs/stepper.h"
#include <fenceline/randpoline.h>
#include <sys/prctl.h>

static int state(void) {
  return prctl(PR_GET_SPECULATION_CTRL, PR_SPEC_INDIRECT_BRANCH, 0, 0, 0);
}

int main(void) {
  int before = state();
  int has_control = before > 0 && (before & PR_SPEC_PRCTL);
  EXPECT(!has_control || (before & (AT_START | PR_SPEC_FORCE_DISABLE)));
  EXPECT((fenceline_randpoline_flush() == 0) == has_control);
  EXPECT(state() == before);
}
