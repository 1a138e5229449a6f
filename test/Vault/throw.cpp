// A throw runs plain code with the vault open. That is a stated exception, and
// covers nothing else that runs meanwhile.
// RUN: %fenceline-cxx --fenceline=vault -O2 -c %s -o %t.o
// RUN: %fenceline-cxx --fenceline=vault %t.o -o %t && %t
// RUN: %audit --require=vault --verbose %t | FileCheck %s
// RUN: %finding %audit --require=vault --strict --max-findings=0 %t \
// RUN:   | FileCheck %s --check-prefix=STRICT
// RUN: llvm-strip %t && %audit --require=vault %t
// RUN: %fenceline-cxx --fenceline=vault -static %t.o -o %t && %t
// RUN: %audit --require=vault --verbose %t | FileCheck %s
//
// CHECK-DAG: a throw or a thread's end, without --strict
// CHECK-DAG: a longjmp within a gate, without --strict
// CHECK: PASS
// STRICT-DAG: vault-import in {{.*}}(__cxa_throw
// STRICT-DAG: vault-import in {{.*}}(pthread_exit
// STRICT-DAG: vault-import in {{.*}}(siglongjmp
//
// RUN: not %fenceline-cxx --fenceline=vault -O2 -DDESTRUCTORS %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DESTRUCTORS
// DESTRUCTORS-DAG: vault-import in {{.*}}(puts
// DESTRUCTORS-DAG: vault-import in {{.*}}(getppid

#include <csetjmp>
#include <cstdio>
#include <fenceline/vault.h>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

FENCELINE_PUBLIC static std::jmp_buf Back;

#ifdef DESTRUCTORS
namespace {
/// It is destroyed in a landing pad alone.
struct Guard {
  ~Guard() { std::puts("unwinding"); }
};
/// Only the C++ run-time calls its destructor.
struct Thrown {
  ~Thrown() { getppid(); }
};
} // namespace
#endif

[[noreturn, gnu::noinline]] static void fail(int How) {
#ifdef DESTRUCTORS
  if (How == 3)
    throw Thrown();
#endif
  if (How == 4)
    pthread_exit(nullptr);
  if (How == 5)
    std::longjmp(Back, 1);
  throw std::out_of_range("failed");
}

FENCELINE_VAULT static int gate(int How) {
  try {
#ifdef DESTRUCTORS
    Guard Unwinding;
#endif
    fail(How);
  } catch (const std::logic_error &) {
    return 0;
  }
}

int main(int Count, char **) { return gate(Count); }
