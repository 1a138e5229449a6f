// LLVM pops a dead x87 value ahead of a landing pad's label. That never
// runs, and what protects the pad has to follow the label.
// RUN: %asm --fenceline=slh -O2 %s | FileCheck %s
// RUN: %fenceline-cxx --fenceline=slh -O2 %s -o %t && %t
// RUN: %audit --require=slh %t

// CHECK-LABEL: {{^}}parse:
// CHECK:      retq
// CHECK-NOT:  fstp
// CHECK:      .Ltmp{{[0-9]+}}:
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

[[gnu::noinline]] void keep(long double &&Value) {
  if (Value < 0)
    throw 0;
}

// The pad has to know its frame, to check the return sites in the handler.
extern "C" void parseOrCount(int *Number, void (*Report)(Counted)) {
  try {
    keep(read(Number));
  } catch (...) {
    Report({Number});
  }
}

int main(int Number, char **) {
  try {
    parse(&Number);
  } catch (int) {
    return Count != 1;
  }
  return 2;
}
