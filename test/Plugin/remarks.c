// Each function gets a remark, on the terminal and in optimisation records.
// DEFINE: %{cc} = %fenceline-cc --fenceline=slh=lfence -O2 -S %s -o %t.s
// RUN: %{cc} -Rpass=fenceline 2> %t.remarks
// RUN: %{cc} -fsave-optimization-record -foptimization-record-file=%t.yaml
// RUN: grep -c lfence %t.s > %t.count
// RUN: cat %t.count %t.remarks %t.yaml | FileCheck %s

#include <fenceline.h>

// CHECK: [[FENCES:^[1-9]$]]
// CHECK: remarks.c:[[@LINE+1]]:{{.*}} left 'exempt' unhardened
FENCELINE_NO_SLH int exempt(int **P) { return P ? **P : 0; }

// CHECK: remarks.c:[[@LINE+1]]:{{.*}} with slh=lfence: {{.*}}, [[FENCES]] of
int usual(int **P) { return P ? **P : 0; }

// CHECK: Name: Hardened
// CHECK: Function: usual
// CHECK: - Selection: 'slh=lfence'
// CHECK: - Fences: '[[FENCES]]'
