# RUN: %python %S/Inputs/expect.py %audit %s %t.o

.macro safe_ret
  lfence
  shlq $0, (%rsp)
  lfence
  ret
.endm

function bare_return  # seses: fence-return; seses=control-flow: fence-return; slh=lfence: clean
  lfence
  ret

function rewritten_too_early  # lvi: fence-return
  shlq $0, (%rsp)
  pop %rax
  lfence
  ret

function return_by_jump  # lvi: clean; seses: clean
  lfence
  pop %rcx
  lfence
  jmp *%rcx

function grouped_loads  # seses=minimal: clean; seses: fence-access; lvi: clean
  lfence
  mov (%rdi), %rax
  mov (%rsi), %rcx
  lfence
  mov (%rax,%rcx), %rax
  safe_ret

function chained_loads  # seses=minimal: fence-access; lvi: fence-access; slh=lfence: clean
  lfence
  mov (%rdi), %rax
  mov (%rax), %rax
  safe_ret

function reload_is_a_source  # seses=minimal: fence-access; seses=control-flow: clean
  lfence
  push %rdi
  pop %rdi
  mov (%rdi), %rax
  safe_ret

function open_entry  # seses=minimal: fence-access; slh=lfence: fence-access; lvi: clean
  mov (%rdi), %rax
  safe_ret

function open_edge  # seses=minimal: fence-access; slh=lfence: fence-access; lvi: clean
  lfence
  test %rsi, %rsi
  je 1f
  mov (%rdi), %rax
1:
  safe_ret

function frame_under_branch  # seses=minimal: clean; seses: fence-access
  lfence
  mov %rsp, %rbp
  test %rsi, %rsi
  je 1f
  mov %rdi, -8(%rbp)
1:
  safe_ret

function open_return_site  # seses=minimal: fence-timing; seses: fence-timing; lvi: clean
  lfence
  call plain
  div %rcx
  safe_ret

function injected_branch  # seses=minimal: fence-branch; lvi: fence-branch; seses,seses-omit-branch-lfences: clean
  lfence
  cmpq $0, (%rdi)
  je 1f
1:
  safe_ret

function injected_target  # seses=control-flow: fence-target
  lfence
  mov (%rdi), %rax
  jmp *%rax

function target_in_memory  # seses=control-flow: fence-target; seses: fence-target
  lfence
  jmp *(%rdi)

function divisor_in_memory  # seses: fence-timing; seses=minimal: fence-timing; lvi: clean
  lfence
  divq (%rdi)
  safe_ret

function injected_argument  # seses=minimal: fence-call; seses: fence-call; lvi: fence-call
  lfence
  mov (%rdi), %rdi
  jmp plain

function string_comparison  # lvi: fence-timing
  repe cmpsb
  safe_ret

# Reads through %rdi past a branch, after BEFORE and then ON_EDGE.
.macro past_branch before, on_edge
  lfence
  \before
  test %rsi, %rsi
  je 1f
  \on_edge
  mov (%rdi), %rax
1:
  safe_ret
.endm

function disarmed  # seses=minimal: clean; slh=lfence: fence-access
  past_branch nop, "cmove %rsp, %rdi"

function disarmed_on_the_right_path  # seses=minimal: fence-access
  past_branch nop, "cmovne %rsp, %rdi"

function disarmed_with_a_secret  # seses=minimal: fence-access
  past_branch nop, "cmove %rdx, %rdi"

function disarmed_by_other_flags  # seses=minimal: fence-access
  past_branch nop, "cmp $1, %rsp; cmove %rsp, %rdi"

function disarmed_but_injected  # seses=minimal: fence-access
  past_branch "mov (%rdx), %rdi", "cmove %rsp, %rdi"

function disarmed_for_one_branch_of_two  # seses=minimal: fence-access
  past_branch "test %rdx, %rdx; js 1f; cmovs %rsp, %rsi", "cmove %rsp, %rdi"

function disarmed_table  # seses=minimal: clean
  lea .Ltable(%rip), %rcx
  lfence
  cmp $1, %rdi
  ja 3f
  cmova %rsp, %rcx
  cmova %rsp, %rdi
  movslq (%rcx,%rdi,4), %rax
  add %rcx, %rax
  lfence
  jmp *%rax
2:
  cmovne %rsp, %rsi
  mov (%rsi), %rax
3:
  safe_ret
4:
  lfence
  test %rdx, %rdx
  je 2b
  jmp 3b
.pushsection .rodata
.Ltable:
  .long 4b - .Ltable, 3b - .Ltable
.popsection
