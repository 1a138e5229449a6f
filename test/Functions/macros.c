// The macros of fenceline.h choose each function's mitigations.
// RUN: %fenceline-cc --fenceline=slh,slh-fence-calls,randpoline -O2 -S \
// RUN:   -emit-llvm %s -o - | %python %S/Inputs/selections.py | FileCheck %s

// The audit sees what was turned off and what was turned on.
// RUN: %fenceline-cc --fenceline=slh,randpoline -O2 %s -o %t && %t
// RUN: %finding %audit --require=slh %t | FileCheck %s --check-prefix=OPEN \
// RUN:   --implicit-check-not=' in usual' --implicit-check-not=' in direct'
// OPEN-DAG: slh-address in fast
// OPEN-DAG: slh-address in plain
// RUN: %finding %audit --require=seses %t | FileCheck %s --check-prefix=FENCED \
// RUN:   --implicit-check-not=' in fenced'
// FENCED: in usual

// They work with no selection, and with the plugin alone.
// RUN: %fenceline-cc --fenceline=none -O0 -S -emit-llvm %s -o - \
// RUN:   | %python %S/Inputs/selections.py | FileCheck %s --check-prefix=NONE
// RUN: %clang -fpass-plugin=%plugin -I%root/include -S -emit-llvm %s -o - \
// RUN:   | %python %S/Inputs/selections.py | FileCheck %s --check-prefix=NONE
// NONE: usual: plain
// NONE: strong: slh=strong{{$}}

// Other compilers and targets see nothing of them.
// RUN: gcc -Werror -I%root/include %s -o %t && %t
// RUN: %clang --target=aarch64-linux-gnu -I%root/include -E %s \
// RUN:   | not grep annotate

#include <fenceline/attributes.h>

#define GADGET(name)                                                           \
  __attribute__((noinline)) int name(const unsigned char *P, unsigned I) {     \
    return I < Size ? Table[P[I]] : 0;                                         \
  }

unsigned Size = 1;
int Table[256];

// CHECK: usual: slh,slh-fence-calls,randpoline{{$}}
GADGET(usual)
// CHECK: fast: randpoline{{$}}
FENCELINE_NO_SLH GADGET(fast);
// CHECK: plain: plain
FENCELINE_NO_HARDENING GADGET(plain);
// CHECK: direct: slh,slh-fence-calls{{$}}
FENCELINE_NO_RANDPOLINE GADGET(direct);
// CHECK: strong: slh=strong,slh-fence-calls,randpoline{{$}}
FENCELINE_SLH_STRONG GADGET(strong);
// CHECK: edges: slh=lfence,randpoline{{$}}
FENCELINE_SLH_LFENCE GADGET(edges);
// CHECK: fenced: seses,randpoline,call-depth{{$}}
FENCELINE_SESES FENCELINE_NO_SLH FENCELINE_CALL_DEPTH GADGET(fenced);
// CHECK: declared: retpoline{{$}}
FENCELINE_HARDEN("no-all, retpoline")
int declared(const unsigned char *, unsigned);
GADGET(declared)

int main(void) {
  const unsigned char P[] = {7};
  Table[7] = 1;
  return usual(P, 0) + fast(P, 0) + plain(P, 0) + direct(P, 0) + strong(P, 0) +
             edges(P, 0) + fenced(P, 0) + declared(P, 0) !=
         8;
}
