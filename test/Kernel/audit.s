# RUN: %python %root/test/Audit/Inputs/expect.py %audit %s %t.o
# Exits are judged by what precedes them on every path.

.macro to_user_view
  mov %cr3, %rax
  or $0x1000, %rax
  mov %rax, %cr3
.endm

function bare_iret  # kernel-entry: kernel-exit
  iretq

function bare_sysret  # kernel-entry: kernel-exit
  sysretq

function bare_sysexit  # kernel-entry: kernel-exit
  sysexitl

function far_return  # kernel-entry: not-understood
  lretq

function switched  # kernel-entry: clean
  to_user_view
  pop %rax
  sysretq

function error_path_skips_it  # kernel-entry: kernel-exit
  test %edi, %edi
  js 1f
  to_user_view
1:sysretq

function wrong_bit  # kernel-entry: kernel-exit
  or $0x800, %rax
  mov %rax, %cr3
  sysretq

function wrong_register  # kernel-entry: kernel-exit
  or $0x1000, %rax
  mov %rax, %cr4
  sysretq

function bit_lost  # kernel-entry: kernel-exit
  or $0x1000, %rax
  xor %rbx, %rax
  mov %rax, %cr3
  sysretq

function switched_back  # kernel-entry: kernel-exit
  to_user_view
  mov %rbx, %cr3
  sysretq

function calls_afterwards  # kernel-entry: kernel-exit
  to_user_view
  call other
  sysretq

function tests_the_frame  # kernel-entry: clean
  testb $3, 24(%rsp)
  pop %rbx
  jz 1f
  to_user_view
1:add $8, %rsp
  iretq

function tests_another_word  # kernel-entry: kernel-exit
  testb $3, 16(%rsp)
  jz 1f
  to_user_view
1:iretq

function tests_backwards  # kernel-entry: kernel-exit
  testb $3, 8(%rsp)
  jnz 1f
  to_user_view
1:iretq

function changes_the_frame  # kernel-entry: kernel-exit
  testb $3, 8(%rsp)
  jnz 1f
  mov %rax, (%rdi)
  iretq
1:ud2

function changes_the_stack  # kernel-entry: kernel-exit
  testb $3, 8(%rsp)
  jnz 1f
  mov %rdi, %rsp
  iretq
1:ud2

function pushes_kernel_selector  # kernel-entry: clean
  push $8
  push %rax
  iretq

function pushes_user_selector  # kernel-entry: kernel-exit
  push $0x23
  push %rax
  iretq

function unfenced_swap  # kernel-entry: kernel-swapgs
  testb $3, 8(%rsp)
  jz 1f
  swapgs
  lfence
1:mov %gs:0, %rax
  ret

function fenced_swap  # kernel-entry: clean
  testb $3, 8(%rsp)
  jz 1f
  swapgs
1:lfence
  mov %gs:0, %rax
  ret
