// A tracer's table names a place just inside the function. That makes it no
// target of the function's indirect jump.
//
// RUN: %fenceline-cc --fenceline=slh,linux -O2 -mcmodel=kernel -fno-pic \
// RUN:   -mno-red-zone -fcf-protection=branch -mretpoline-external-thunk \
// RUN:   -pg -mfentry -S %s -o %t.s
// RUN: echo '.section TABLE, "a"; .quad forward + 4' >> %t.s
// RUN: sed s/TABLE/__mcount_loc/ %t.s \
// RUN:   | %clang -c -xassembler - -o %t.o
// RUN: %audit --require=slh,linux %t.o
// RUN: sed s/TABLE/.rodata/ %t.s \
// RUN:   | %clang -c -xassembler - -o %t.o
// RUN: %finding %audit --require=slh,linux %t.o | grep slh-target

struct Device {
  int (*Close)(struct Device *);
};

int forward(struct Device *D) { return D->Close ? D->Close(D) : 0; }
