// What the compiler makes of a gate, and of the code around it.
// RUN: %asm --fenceline=vault -O2 %s > %t.s
// RUN: FileCheck %s < %t.s
// RUN: FileCheck %s --check-prefix=RUNTIME < %t.s

#include <fenceline/vault.h>
#include <string.h>

extern size_t Size;
extern unsigned char *Key, Table[];

// CHECK-LABEL: {{^}}plain:
// CHECK-NOT:   {{cmov|lfence|vault}}
// CHECK:       jmp{{.*}}memcpy@
// CHECK:       .size plain,
void plain(void *To, size_t I) {
  if (I < Size)
    memcpy(To, Key, Table[I]);
}

// CHECK-LABEL: {{^}}gate:
// CHECK:       leaq gate.task(%rip), %rdi
// CHECK:       callq __fenceline_vault_run
// CHECK:       .size gate,

// CHECK-LABEL: {{^}}reached:
// CHECK:       cmov
// CHECK:       callq __fenceline_vault_libc_strlen
// CHECK:       callq __fenceline_retpoline_call_r11
// CHECK:       .size reached,
__attribute__((noinline)) static int reached(void *To, size_t I,
                                             int (*Next)(void)) {
  if (I < Size)
    *(size_t *)To = strlen((char *)Key + Table[I]);
  return Next() + 1;
}

FENCELINE_VAULT int gate(void *To, size_t I, int (*Next)(void)) {
  return reached(To, I, Next) + 1;
}

// RUNTIME-LABEL: __fenceline_vault_run:
// RUNTIME:       __fenceline_vault_all_signals
// RUNTIME:       syscall
// RUNTIME:       lfence
// RUNTIME:       wrpkru
// RUNTIME:       syscall
// RUNTIME:       lfence
// RUNTIME:       movq {{[0-9]+}}(%rbx), %rsp
// RUNTIME:       callq __fenceline_retpoline
// RUNTIME:       xrstor __fenceline_vault_blank
// RUNTIME:       xorl %r11d, %r11d
// RUNTIME:       movq %rbx, %rsp
// RUNTIME:       wrpkru
// RUNTIME:       .size __fenceline_vault_run,
