# RUN: %python %S/Inputs/expect.py %audit %s %t.o
# SLH written by hand, in other registers and orders than the plugin's.

.macro enter state=%r8
  mov %rsp, \state
  sar $63, \state
  mov $-1, %r9
.endm
.macro exit state=%r8
  shl $47, \state
  or \state, %rsp
  ret
.endm
.macro guard
  cmp %rsi, %rdi
  jb 1f
  lfence
  ret
1:
.endm
.macro guarded
  enter
  guard
  cmovae %r9, %r8
.endm
.macro check_return state=%r8
2:
  mov %rsp, \state
  sar $63, \state
  lea 2b(%rip), %rcx
  cmp -8(%rsp), %rcx
  mov $-1, %r9
  cmovne %r9, \state
.endm
# Leaves nothing in the argument registers but the first. Keeps the flags.
.macro clear_others
.irp register, %esi, %edx, %ecx, %r8d, %r9d
  mov $0, \register
.endr
.endm
.macro call_plain
  mov $0, %edi
  clear_others
  call plain
.endm
.macro pass_state state=%r8
  shl $47, \state
  or \state, %rsp
.endm

function value_mask  # slh: clean; slh=strong: slh-entry slh-address slh-branch
  guarded
  movzbl (%rdi), %eax
  or %r8, %rax
  mov (%rax), %eax
  or %r8, %rax
  exit

function no_mask  # slh: slh-address
  guarded
  movzbl (%rdi), %eax
  mov (%rax), %eax
  or %r8, %rax
  exit

# The return reads where the masked store wrote.
function unshifted_state  # slh: slh-branch
  guarded
  or %r8, %rdi
  mov %rdx, (%rdi)
  or %r8, %rsp
  ret

function masked_stack  # slh: slh-branch
  guarded
  sub %rdx, %rsp
  or %r8, %rsp
  call outside
  ud2

# On the edge where it should be 0, the counter is -1, but it is no state.
function counter_like_state  # slh: clean
  mov %rsp, %r10
  sar $63, %r10
  mov $-1, %r9
  mov $-1, %r11
  xor %r10, %r11
  test %r11, %r11
  je 1f
  cmove %r9, %r10
  exit %r10
1:
  cmovne %r9, %r10
  exit %r10

function breakpoint  # slh: clean
  enter
  int3
  guard
  cmovae %r9, %r8
  exit

function half_masked  # slh: slh-escape
  guarded
  mov (%rdi), %rax
  or %r8b, %al
  exit

function byte_masked  # slh: clean
  guarded
  movzbl (%rdi), %eax
  or %r8b, %al
  exit

function shift_leaves_top_bit  # slh: slh-escape
  guarded
  mov (%rdi), %rax
  shrx %r8, %rax, %rax
  exit

function shifted_address  # slh: clean
  guarded
  shrx %r8, %rdi, %rdi
  mov (%rdi), %rax
  exit

function wrong_condition  # slh: slh-edge
  enter
  guard
  cmovb %r9, %r8
  or %r8, %rdi
  mov (%rdi), %rax
  exit

function flags_lost_before_update  # slh: slh-edge
  enter
  guard
  inc %rdx
  add $1, %rdx
  cmovae %r9, %r8
  or %r8, %rdi
  mov (%rdi), %rax
  exit

function condition_saved_and_retested  # slh: clean
  enter
  cmp %rsi, %rdi
  setb %dl
  test %dl, %dl
  jne 1f
  lfence
  ret
1:
  test %dl, %dl
  cmove %r9, %r8
  or %r8, %rdi
  mov (%rdi), %rax
  exit

function fence_after_loop  # slh: clean; slh=lfence: fence-branch
1:
  dec %rdi
  jne 1b
  lfence
  mov (%rsi), %rax
  ret

function secret_branch  # slh: slh-branch
  guarded
  cmpb $0, (%rdi)
  je 3f
3:
  lfence
  ret

function secret_divisor  # slh: slh-timing
  guarded
  divq (%rdi)
  lfence
  ret

function unmasked_store  # slh: slh-store
  guarded
  movq $1, (%rdi)
  exit

function secret_spilled  # slh: slh-escape
  guarded
  mov (%rdi), %rax
  mov %rax, -8(%rsp)
  or %r8, %rax
  exit

function secret_vector  # slh: slh-escape
  guarded
  movups (%rdi), %xmm3
  exit

# A load through a poisoned stack pointer may give zero.
function state_spilled  # slh: slh-escape
  guarded
  mov %r8, -16(%rsp)
  xor %r8d, %r8d
  or -16(%rsp), %rdi
  mov (%rdi), %rax
  mov -16(%rsp), %rdx
  exit %rdx

function spill_overwritten  # slh: slh-state slh-escape
  guarded
  mov %r8, -16(%rsp)
  xor %r8d, %r8d
  movb %dl, -13(%rsp)
  or -16(%rsp), %rdi
  mov (%rdi), %rax
  ret

function epilogue_erases_state  # slh: slh-state
  push %rbp
  mov %rsp, %rbp
  guarded
  shl $47, %r8
  or %r8, %rsp
  leave
  ret

# A callee may have changed the index through its pointer.
function constant_slot_is_not_trusted  # slh: slh-escape
  sub $8, %rsp
  movq $0, (%rsp)
  add (%rsp), %rax
  call_plain
  check_return
  pop %rax
  lea table(%rip), %rcx
  mov (%rcx,%rax), %rax
  exit

function checked_call  # slh: clean
  guarded
  or %r8, %rdi
  shl $47, %r8
  or %r8, %rsp
  clear_others
  call plain
  check_return
  or %r8, %rax
  mov (%rax), %rax
  exit

function unchecked_return  # slh: slh-return-site
  call_plain
  enter
  or %r8, %rax
  mov (%rax), %rax
  exit

function poison_kept_across_call  # slh: slh-return-site
  mov $-1, %rbx
  call_plain
2:
  enter
  lea 2b(%rip), %rcx
  cmp -8(%rsp), %rcx
  cmovne %rbx, %r8
  or %r8, %rax
  mov (%rax), %rax
  exit

function unmasked_argument  # slh: slh-argument
  guarded
  or %r8, %rdi
  or %r8, %rdx
  shl $47, %r8
  or %r8, %rsp
  jmp memcpy

function unmasked_argument_through_got  # slh: slh-argument
  guarded
  mov memcpy@GOTPCREL(%rip), %r11
  or %r8, %rdi
  or %r8, %rsi
  or %r8, %r11
  shl $47, %r8
  or %r8, %rsp
  jmp *%r11

function argument_passed_through  # slh: slh-argument
  guarded
  pass_state
  clear_others
  jmp plain

function last_argument_passed_through  # slh: slh-argument
  guarded
  mov %r8, %r10
  .irp register, %rdi, %rsi, %rdx, %rcx, %r9
  or %r10, \register
  .endr
  mov %rbx, %r8
  pass_state %r10
  jmp plain

.macro call_with_stack_word store
  guarded
  \store
  pass_state
  call_plain
  lfence
.endm

function pushed_argument  # slh: slh-argument
  push %rax
  call_with_stack_word "push %rdi; push %rdi"
  add $24, %rsp
  ret

function stored_argument  # slh: slh-argument
  sub $8, %rsp
  call_with_stack_word "mov %rdi, (%rsp)"
  add $8, %rsp
  ret

function spill_is_no_argument  # slh: clean
  push %rbx
  sub $16, %rsp
  call_with_stack_word "mov %rdi, (%rsp)"
  mov (%rsp), %rax
  add $16, %rsp
  pop %rbx
  ret

# The linker may take a plain definition from another object.
function calls_weak  # slh: slh-argument
  guarded
  pass_state
  jmp replaceable
function replaceable, weak
  lfence
  ret

# With no frame, this may be a computed goto or a tail call.
function jump_or_tail_call  # slh: slh-argument
  lea .Lown_label(%rip), %rax
  guarded
  or %r8, %rdx
  pass_state
  jmp *%rdx
.Lown_label:
  lfence
  ret

.macro strong_guarded
  lfence
  xor %r8d, %r8d
  mov $-1, %r9
  guard
  cmovae %r9, %r8
.endm
.macro clear_vectors numbers:vararg
.irp number, \numbers
  xorps %xmm\number, %xmm\number
.endr
.endm

function vector_passed_through  # slh=strong: slh-argument; slh: clean
  strong_guarded
  pass_state
  clear_vectors 1, 2, 3, 4, 5, 6, 7
  mov $0, %edi
  clear_others
  jmp plain

function vectors_cleared  # slh=strong: clean
  strong_guarded
  pass_state
  clear_vectors 0, 1, 2, 3, 4, 5, 6, 7
  mov $0, %edi
  clear_others
  jmp plain

function result_from_before_the_branch  # slh=strong: slh-escape; slh: clean
  lfence
  mov (%rdi), %rax
  strong_guarded
  exit

# SSE's older encodings leave the upper half as it is.
function upper_half_survives  # slh: slh-address
  guarded
  vmovdqu (%rdi), %ymm1
  pxor %xmm1, %xmm1
  vextracti128 $1, %ymm1, %xmm2
  movd %xmm2, %eax
  movzbl (%rcx,%rax), %eax
  lfence
  ret

function upper_half_escapes  # slh: slh-escape
  guarded
  vmovdqu (%rdi), %ymm1
  pxor %xmm1, %xmm1
  exit

function upper_half_cleared  # slh: clean
  guarded
  vmovdqu (%rdi), %ymm1
  vmovdqu (%rdi), %ymm2
  vpxor %xmm1, %xmm1, %xmm1
  vzeroupper
  pxor %xmm2, %xmm2
  exit

.macro on_secret instruction
  guarded
  mov (%rdi), %rax
  movq %rax, %xmm0
  \instruction
  lfence
  ret
.endm

function secret_multiplied  # slh: slh-timing
  on_secret "mulsd %xmm0, %xmm1"
function secret_multiplied_in_lanes  # slh: slh-timing
  on_secret "pmuludq %xmm0, %xmm1"
function secret_extracted  # slh: slh-timing
  on_secret "pext %rax, %rcx, %rcx"
function secret_added_in_lanes  # slh: clean
  on_secret "paddq %xmm0, %xmm1"

# Nothing can use what it stores.
function store_before_fence  # slh: clean; slh=strong: slh-entry slh-address slh-branch
  guarded
  movq $1, (%rdi)
  lfence
  ret

function state_not_passed  # slh: slh-state
  guarded
  call value_mask
  lfence
  ret

function callee_needs_no_state  # slh: clean
  guarded
  call fenced_entry
  lfence
  ret
function fenced_entry, local  # slh: clean
  lfence
  mov (%rdi), %rax
  ret

# A private convention: the state stays in %r10, both ways.
function passes_state_in_register  # slh: clean
  enter %r10
  guard
  cmovae %r9, %r10
  call takes_state_in_register
2:
  lea 2b(%rip), %rcx
  cmp -8(%rsp), %rcx
  mov $-1, %r9
  cmovne %r9, %r10
  or %r10, %rax
  mov (%rax), %rax
  exit %r10
function takes_state_in_register, local  # slh: clean
  mov $-1, %r9
  guard
  cmovae %r9, %r10
  mov (%rdi), %rax
  or %r10, %rax
  ret

function passes_secret_to_masking_callee  # slh: clean
  guarded
  mov (%rdi), %rdi
  shl $47, %r8
  or %r8, %rsp
  jmp masks_argument
function masks_argument, local
  enter
  or %r8, %rdi
  mov (%rdi), %rax
  exit

function passes_secret_to_revealing_callee  # slh: slh-escape
  guarded
  mov (%rdi), %rdi
  shl $47, %r8
  or %r8, %rsp
  jmp reveals_argument
function reveals_argument, local  # slh: clean
  enter
  mov (%rdi), %rax
  or %r8, %rax
  exit

function strong_branch  # slh=strong: clean
  lfence
  xor %r8d, %r8d
  mov $-1, %r9
  guard
  cmovae %r9, %r8
  cmp %rdx, %rcx
  sete %al
  or %r8b, %al
  jne 3f
3:
  lfence
  ret

function strong_division  # slh=strong: slh-timing; slh: clean
  lfence
  xor %r8d, %r8d
  mov $-1, %r9
  guard
  cmovae %r9, %r8
  or %r8, %rax
  or %r8, %rdx
  div %rcx
  lfence
  ret

function unchecked_target  # slh: slh-target
  enter
  or %r8, %rdi
  lea table(%rip), %rcx
  movslq (%rcx,%rdi,4), %rax
  add %rcx, %rax
  or %r8, %rax
  jmp *%rax
.Lcase:
  or %r8, %rsi
  mov (%rsi), %rax
  exit

# Compares a secret byte, does UPDATE, and branches on the new state.
.macro branch_on_state update, restore
  enter %r10
  guard
  cmovae %r9, %r10
  cmpb $7, (%rdi)
  mov %r10, %rcx
  \update
  test %r10, %r10
  je 3f
  \restore
3:
  movzbl (%rdx), %eax
  or %r10, %rax
  exit %r10
.endm

function state_as_condition  # slh: clean
  branch_on_state "cmove %r9, %r10", "mov %rcx, %r10; cmove %r9, %r10"

function state_not_updated_again  # slh: slh-edge
  branch_on_state "cmove %r9, %r10", "mov %rcx, %r10"

function secret_as_condition  # slh: slh-address slh-branch slh-state
  branch_on_state "mov $0, %eax; cmove %rax, %r10", "lfence; xor %r10d, %r10d"

function variable_like_a_state  # slh: clean
  guarded
  mov $0, %ecx
  test %rdx, %rdx
  cmove %r9, %rcx
  test %rcx, %rcx
  je 3f
  lfence
  ret
3:
  cmovne %r9, %r8
  movzbl (%rdi), %eax
  or %r8, %rax
  exit

.macro convert from
  guarded
  movsd (%rdi), %xmm0
  xorps %xmm1, %xmm1
  cvtsd2ss \from, %xmm0
  xorps %xmm0, %xmm0
  exit
.endm

function secret_in_copied_lanes  # slh: clean
  convert %xmm1

function secret_in_converted_lane  # slh: slh-timing
  convert %xmm0

.section .rodata
table: .long .Lcase - table

.section .rodata.table, "a"
sixteen: .zero 16
.section .rodata.far, "a"
far: .quad 0xfd80ff0000000000
poison: .quad 0xc080e00000000000
mapped: .quad 0x0000700000000000
.data
written: .zero 16
.text

.macro lookup table, bits
  guarded
  and $\bits, %edi
  lea \table(%rip), %rax
  movzbl (%rax,%rdi), %eax
  mov (%rax), %eax
  or %r8, %rax
  exit
.endm
function inside_table  # slh: clean
  lookup sixteen, 15
function past_table  # slh: slh-address
  lookup sixteen, 16
function writable_table  # slh: slh-address
  lookup written, 15

# The pointer is masked on the edge, and then only advances.
.macro fill mask, step
  lfence
1:
  movb $0, (%rdi)
  lea \step(%rdi), %rdi
  dec %rsi
  je 2f
  cmove \mask(%rip), %rdi
  jmp 1b
2:
  lfence
  ret
.endm
function far_pointer  # slh: clean
  fill far, 8
function mapped_pointer  # slh: slh-edge
  fill mapped, 8
function leaping_pointer  # slh: slh-edge
  lfence
  cmp %rsi, %rdi
  jb 1f
  cmovb far(%rip), %rdi
  add $0x7fffffff, %rdi
  movb $0, (%rdi)
  nop
1:
  lfence
  ret

.macro mask_by_stack condition
  lfence
  cmp %rsi, %rdi
  jb 1f
  cmovb poison(%rip), %rsp
  cmp far(%rip), %rsp
  cmov\condition far(%rip), %rdi
  movb $0, (%rdi)
  nop
1:
  lfence
  ret
.endm
function state_in_stack  # slh: clean
  mask_by_stack l
function state_read_backwards  # slh: slh-store
  mask_by_stack ge
