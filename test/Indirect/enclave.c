// SLH, SESES and the retpoline need nothing from a loader, a library or a
// kernel, and each return and indirect jump is followed by a trap.
//
// DEFINE: %{cc} = %fenceline-cc -O2 -w -nostdlib -static-pie -mharden-sls=all %s %S/Inputs/sites.c -o %t
// DEFINE: %{look} = llvm-objdump -d -h -p -R --no-show-raw-insn %t
// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{syscall|cpuid|rdrand|%[fg]s|gsbase|_array| TLS |NEEDED|TEXTREL|rwx|R_X86_64}}'
//
// RUN: %{cc} --fenceline=retpoline && %{look} | %{check}
// RUN: %{cc} --fenceline=slh,retpoline && %{look} | %{check}
// RUN: %{cc} --fenceline=slh,seses,retpoline -fcf-protection=full && %{look} | %{check}
// RUN: %{look} | grep -A1 -E 'retq|jmpq.\*' | not grep -vE 'retq|jmpq|int3|^--'
//
// It runs, up to the trap that stands for leaving the enclave.
// RUN: sh -c '%t; test $? = 132'
//
// RUN: %{cc} --fenceline=randpoline && %{look} | not %{check}

// CHECK: <__fenceline_retpoline_call_r11

int call(int (*)(void));
int table(unsigned, volatile int *);

static int answer(void) { return 41; }

__attribute__((force_align_arg_pointer)) void _start(void) {
  volatile int values[6];
  values[2] = 1;
  if (call(answer) == 42 && table(1, values) == 4)
    __builtin_trap();
  __builtin_debugtrap();
}
