// A marked function never becomes plain code.
// RUN: not %fenceline-cc --fenceline=slh=strong -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNSELECTED
// RUN: not %fenceline-cc --fenceline=slh -flto -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNSELECTED
// RUN: not %clang -I%root/include -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNSELECTED
// UNSELECTED: error: {{.*}}FENCELINE_VAULT{{.*}}vault
// RUN: not gcc -I%root/include -c %s -o %t 2>&1 | FileCheck %s --check-prefix=GCC
// GCC: FENCELINE_VAULT needs fenceline-cc
//
// RUN: not %fenceline-cc --fenceline=vault -DNAKED -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NAKED
// NAKED: 'gate' cannot be a gate: it is naked
//
// RUN: not %fenceline-cc --fenceline=vault,kernel -c %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=KERNEL
// KERNEL: 'vault' needs Linux below it
//
// An exemption cannot take a gate's hardening away unseen.
// RUN: echo 'fun:gate*' > %t.ignore
// RUN: %asm --fenceline=vault --fenceline-ignore-list=%t.ignore -O2 %s \
// RUN:   | FileCheck %s --check-prefix=IGNORED
// IGNORED-LABEL: {{^}}gate:
// IGNORED: callq __fenceline_vault_run

#include <fenceline/vault.h>

#ifdef NAKED
FENCELINE_VAULT __attribute__((naked)) void gate(void) { __asm__("ret"); }
#else
FENCELINE_VAULT int gate(const int *Secret) { return *Secret; }
#endif
