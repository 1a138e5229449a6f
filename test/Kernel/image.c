// A kernel's entry point may be a physical address.
// RUN: echo 'SECTIONS { . = 0xffffffff81000000; .text : { *(.text) } }' > %t.ld
// RUN: %kernel --fenceline=slh -fno-pic -mcmodel=kernel -nostdlib -static \
// RUN:   -Wl,-e,0x1000000 -T %t.ld %s -o %t
// RUN: %audit --require=slh %t
//
// Nothing but a trap follows an asm statement that never comes back.
// RUN: %kernel --fenceline=slh,kernel -S %s -o - | FileCheck %s
// CHECK:      ud2
// CHECK-NOT:  lfence
// CHECK:      int3

int start(int **Pointer) {
  if (!Pointer) {
    __asm__ volatile("ud2");
    __builtin_unreachable();
  }
  return **Pointer;
}
