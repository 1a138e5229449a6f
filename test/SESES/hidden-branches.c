// No branch through memory hides in a PLT stub or a TLS sequence.
// RUN: %asm --fenceline=seses=control-flow -O2 -fPIC %s \
// RUN:   | FileCheck %s --implicit-check-not=@PLT --implicit-check-not=tls_get

__thread int Local;

// CHECK-LABEL: exported:
// CHECK: Local@tlsdesc
// CHECK: lfence{{[[:space:]]+}}callq *%r11
__attribute__((noinline)) int exported(void) { return Local++; }

// CHECK-LABEL: caller:
// CHECK: exported@GOTPCREL
// CHECK: lfence{{[[:space:]]+}}callq *%r11
int caller(void) { return exported() + 1; }
