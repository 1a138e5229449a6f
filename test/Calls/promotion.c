// Calls through a pointer try the functions that it is likely to hold.
// RUN: %asm --fenceline=retpoline -O2 %s | FileCheck %s
// RUN: %fenceline-cc --fenceline=retpoline -O2 %s -o %t && %t
// RUN: %audit --require=retpoline %t
// RUN: %fenceline-cc -O2 %s -o %t && %t
// RUN: %audit --require=slh,randpoline %t

#define KEPT __attribute__((noinline))

static KEPT int one(int X) { return X + 1; }
static KEPT int two(int X) { return X + 2; }
static KEPT int three(int X) { return X + 3; }
static KEPT int stranger(int X) { return X + 4; }

struct Methods {
  long Version;
  int (*First)(int), (*Second)(int);
};
struct Object {
  long Count;
  struct Methods Table;
};

const struct Methods Default = {1, one, two};
int (*Hook)(int);

KEPT void setUp(struct Object *O, int IsOdd) {
  O->Table = Default;
  O->Table.Second = IsOdd ? three : two;
  Hook = one;
}

// CHECK-LABEL: fromInitializer:
// CHECK-NOT: {{two|three}}
// CHECK:     callq one
// CHECK-NOT: {{two|three}}
// CHECK:     callq __fenceline_retpoline
KEPT int fromInitializer(struct Object *O) { return O->Table.First(0) * 10; }

// CHECK-LABEL: fromStores:
// CHECK-DAG: callq two
// CHECK-DAG: callq three
// CHECK-DAG: callq __fenceline_retpoline
KEPT int fromStores(struct Methods *M) { return M->Second(0) * 10; }

// CHECK-LABEL: fromVariable:
// CHECK: callq one
KEPT int fromVariable(void) { return Hook(0) * 10; }

// CHECK-LABEL: main:
int main(int Count, char **Words) {
  (void)Words;
  struct Object O;
  setUp(&O, Count);
  if (fromInitializer(&O) != 10 || fromStores(&O.Table) != 30 ||
      fromVariable() != 10)
    return 1;
  // A function that no guess finds is called all the same.
  int (**volatile Slot)(int) = &O.Table.First;
  *Slot = stranger;
  return fromInitializer(&O) != 40;
}
