// Each mark gives a stub that switches CR3, then stacks, and only then calls.
//
// RUN: %kernel --fenceline=kernel-entry -mllvm -verify-machineinstrs -S %s -o - | FileCheck %s
// RUN: %kernel --fenceline=kernel-entry,call-depth -DEXEMPT -S %s -o - \
// RUN:   | FileCheck %s --check-prefix=DEPTH -DAT=-48 --implicit-check-not=%%fs
// RUN: %kernel --fenceline=kernel-entry,call-depth,call-depth-counter=gs:24 -S %s -o - \
// RUN:   | FileCheck %s --check-prefix=DEPTH -DAT=24 --implicit-check-not=%%fs
//
// The audit passes the object however it is built, and not without the switch.
// DEFINE: %{audit} = -c %s -o %t.o && %audit --require=kernel-entry %t.o
// RUN: %kernel --fenceline=kernel-entry -O0 -g %{audit}
// RUN: %kernel --fenceline=kernel-entry -masm=intel %{audit}
// RUN: %kernel --fenceline=kernel-entry,seses -x c++ %{audit}
// RUN: %audit --require=seses %t.o
// RUN: %kernel --fenceline=kernel-entry -fno-integrated-as %{audit}
// RUN: %kernel --fenceline=kernel-entry,kernel-entry-switch=false -c %s -o %t.o 2>&1 \
// RUN:   | grep 'drops the guarantee'
// RUN: %finding %audit --require=kernel-entry %t.o | grep -c ': kernel-exit in ' | grep -x 4
//
// What stays mapped holds no absolute address.
// RUN: %kernel --fenceline=kernel-entry -fno-pic -mcmodel=kernel -c %s -o %t.o
// RUN: llvm-objdump -dr -j __fenceline_entry_text %t.o | FileCheck %s --check-prefix=RELATIVE \
// RUN:   --implicit-check-not=R_X86_64_64 --implicit-check-not=R_X86_64_32
// RELATIVE: R_X86_64_PC32

#include <fenceline.h>

void work(struct fenceline_frame *);

// CHECK-LABEL: __fenceline_stub.on_syscall:
// CHECK-NOT:   push
// CHECK:       swapgs
// CHECK-NOT:   push
// CHECK:       movq %rsp, %cr3
// CHECK-NOT:   push
// CHECK:       movq %gs:-8, %rsp
// CHECK:       leaq on_syscall(%rip), %r11
// CHECK:       callq __fenceline_kernel_cross
// CHECK:       shrq $47, %rax
// CHECK:       orq $4096, %rsp
// CHECK:       movq %rsp, %cr3
// CHECK:       swapgs
// CHECK:       sysretq
//
// DEPTH-LABEL: on_syscall:
// DEPTH:       sarl $3, %gs:[[AT]]
// DEPTH-LABEL: __fenceline_stub.on_syscall:
// DEPTH:       movl $0, %gs:[[AT]]
// DEPTH:       callq __fenceline_kernel_cross
// DEPTH:       movl $0, %gs:[[AT]]
FENCELINE_SYSCALL static void on_syscall(struct fenceline_frame *frame) {
  work(frame);
  frame->rax = 0;
}

// CHECK-LABEL: __fenceline_stub.on_interrupt:
// CHECK:       pushq $0
// CHECK:       testb $3, 16(%rsp)
// CHECK:       jne [[USER:.L.*]]
// CHECK-NEXT:  lfence
// CHECK:       [[USER]]:
// CHECK-NEXT:  lfence
// CHECK:       swapgs
// CHECK:       movq %rax, %cr3
// CHECK:       movq %gs:-8, %rsp
// CHECK:       jmp __fenceline_kernel_exit
FENCELINE_INTERRUPT void on_interrupt(struct fenceline_frame *frame) {
  work(frame);
}

// CHECK-LABEL: __fenceline_stub.on_fault:
// CHECK-NOT:   pushq $0
// CHECK:       testb $3, 16(%rsp)
FENCELINE_EXCEPTION_WITH_CODE void on_fault(struct fenceline_frame *frame) {
  work(frame);
}

// CHECK-LABEL: __fenceline_stub.on_nmi:
// CHECK-NOT:   {{swapgs|%gs|testb}}
// CHECK:       movq %rax, %cr3
// CHECK-NOT:   {{swapgs|%gs|testb}}
// CHECK:       rdmsr
// CHECK:       wrmsr
// CHECK:       callq __fenceline_kernel_cross
// CHECK:       wrmsr
//
// DEPTH-LABEL: __fenceline_stub.on_nmi:
// DEPTH:       movl $0, %gs:[[AT]]
// DEPTH:       callq __fenceline_kernel_cross
#ifdef EXEMPT
FENCELINE_NO_HARDENING
#endif
FENCELINE_NMI void on_nmi(struct fenceline_frame *frame) { work(frame); }

// CHECK-LABEL: __fenceline_stub.on_double_fault:
// CHECK-NOT:   pushq $0
// CHECK:       movq %cr3, %rax
FENCELINE_DOUBLE_FAULT void on_double_fault(struct fenceline_frame *frame) {
  work(frame);
}
