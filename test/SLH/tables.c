// A load that cannot leave a table of constants needs no mask.
// RUN: %asm --fenceline=slh -O2 %s | FileCheck %s
// RUN: %asm --fenceline=slh -O2 -fno-pic %s | FileCheck %s
// RUN: %fenceline-cc --fenceline=slh -O2 %s -o %t && %t
// RUN: %audit --require=slh %t
// RUN: %fenceline-cc --fenceline=slh -O2 -fno-pic -no-pie %s -o %t && %t
// RUN: %audit --require=slh %t
// RUN: %fenceline-cc --fenceline=slh=strong -O2 %s -o %t && %t
// RUN: %audit --require=slh=strong %t

#define KEPT __attribute__((noinline))

static const char Digits[16] = "0123456789abcdef";
static const unsigned Squares[256] = {[2] = 4, [255] = 65025};
char Written[16] = {1, 2, 3};

// CHECK-LABEL: byAnd:
// CHECK-NOT: orq %r10, %r{{.[xi]}}
// CHECK:     retq
KEPT char byAnd(unsigned I) { return Digits[I & 15]; }

// CHECK-LABEL: byWidth:
// CHECK-NOT: orq %r10, %r{{.[xi]}}
// CHECK:     retq
KEPT unsigned byWidth(unsigned I) { return Squares[(unsigned char)I]; }

// CHECK-LABEL: byShift:
// CHECK-NOT: orq %r10, %r{{.[xi]}}
// CHECK:     retq
KEPT char byShift(unsigned I) { return Digits[I >> 28]; }

// CHECK-LABEL: oneTooFar:
// CHECK: orq %r10, %r{{.[xi]}}
// CHECK: retq
KEPT char oneTooFar(unsigned I) { return Digits[(I & 15) + 1UL]; }

// CHECK-LABEL: notConstant:
// CHECK: orq %r10, %r{{.[xi]}}
// CHECK: retq
KEPT char notConstant(unsigned I) { return Written[I & 15]; }

// CHECK-LABEL: main:
int main(int Count, char **Words) {
  (void)Words;
  return byAnd(Count + 25) != 'a' || byWidth(Count + 510) != 65025 ||
         byShift(-Count) != 'f' || oneTooFar(Count) != '2' ||
         notConstant(Count) != 2;
}
