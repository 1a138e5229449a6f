// Code in Linux's default configuration that is safe, but hard to prove so.
// RUN: %fenceline-cc --fenceline=slh,linux -O2 -mcmodel=kernel -fno-pic \
// RUN:   -mno-red-zone -mretpoline-external-thunk -S %s -o %t.s
// RUN: %clang -c %t.s -o %t.o && %audit --require=slh,linux %t.o
// RUN: sed '/andl/d' %t.s | %clang -c -xassembler - -o %t.o
// RUN: %finding %audit --require=slh,linux %t.o | grep 'in digitByMask'
//
// A factor is no pointer, even if it equals an address in a function.
// RUN: echo '.text; OPERATION $forward+4, %%rdi; ud2' >> %t.s
// RUN: sed s/OPERATION/imulq/ %t.s | %clang -c -xassembler - -o %t.o
// RUN: %audit --require=slh,linux %t.o
// RUN: sed s/OPERATION/movq/ %t.s | %clang -c -xassembler - -o %t.o
// RUN: %finding %audit --require=slh,linux %t.o | grep slh-target

static const char Digits[] = "0123456789abcdef", Classes[256] = {1, 2};
void fill(unsigned long *);

// The index is bounded, whatever the callee has left in the variable.
int digitByMask(void) {
  unsigned long Number = 0;
  fill(&Number);
  return Digits[Number & 15];
}

int digitByShift(void) {
  unsigned long Number = 0;
  fill(&Number);
  return Digits[Number >> 60];
}

int classByByte(void) {
  unsigned long Number = 0;
  fill(&Number);
  return Classes[(unsigned char)Number];
}

int forward(int (*Close)(void)) { return Close ? Close() : 0; }
