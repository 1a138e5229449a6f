// Under `retpoline`, tables and computed gotos become comparisons.
// RUN: %asm --fenceline=retpoline -O2 %s | FileCheck %s
// RUN: %asm --fenceline=retpoline -O0 %s | FileCheck %s
// RUN: %asm --fenceline=retpoline,retpoline-jump-tables -O2 %s \
// RUN:   | FileCheck %s --check-prefix=KEPT

// CHECK-NOT: __fenceline_retpoline_jump
// CHECK-NOT: jmpq *
// KEPT-COUNT-2: jmp __fenceline_retpoline_jump_r11

volatile int Sink;

void table(int Key) {
  switch (Key) {
  case 0:
    Sink += 1;
  case 1:
    Sink *= 3;
  case 2:
    Sink -= 5;
  case 3:
    Sink ^= 7;
  case 4:
    Sink |= 9;
  }
}

void computed(int Key) {
  static void *const Labels[] = {&&First, &&Second, &&Third};
  goto *Labels[Key];
First:
  Sink += 1;
Second:
  Sink *= 3;
Third:
  Sink -= 5;
}
