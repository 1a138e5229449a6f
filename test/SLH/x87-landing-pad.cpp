// LLVM pops a dead x87 value ahead of a landing pad's label. What protects the
// pad has to follow that label.
// RUN: %asm --fenceline=slh -O2 %s | FileCheck %s
// RUN: %fenceline-cxx --fenceline=slh -O2 %s -o %t && %t
// RUN: %audit --require=slh %t

// CHECK-LABEL: {{^}}parse:
// CHECK:      fstp %st(0)
// CHECK-NEXT: .Ltmp{{[0-9]+}}:
// CHECK-NEXT: lfence

static volatile int Count;

struct Counted {
  int *Target;
  ~Counted() { Count += *Target; }
};

[[gnu::noinline]] static long double read(int *Number) {
  if (*Number)
    throw *Number;
  return Count;
}

extern "C" [[gnu::noinline]] long double parse(int *Number) {
  Counted Cleanup = {Number};
  return read(Number);
}

int main(int Number, char **) {
  try {
    parse(&Number);
  } catch (int) {
    return Count != 1;
  }
  return 2;
}
