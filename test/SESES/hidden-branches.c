// No branch through memory hides in a PLT stub or a TLS sequence.
// RUN: %asm --fenceline=seses=control-flow -O2 -fPIC %s \
// RUN:   | FileCheck %s --implicit-check-not=@PLT --implicit-check-not=tls_get

__thread int Local;
int exported(void) { return 1; }

// CHECK-LABEL: caller:
// CHECK-DAG: lfence{{[[:space:]]+}}callq *%r11
// CHECK-DAG: Local@tlsdesc
// CHECK-DAG: lfence{{[[:space:]]+}}callq *%r11
int caller(void) { return exported() + Local; }
