# RUN: %python %S/Inputs/expect.py %audit %s %t.o

.macro credit
  sarl $3, %fs:-4
.endm
.macro debit to=stuff
  shll $3, %fs:-4
  je \to
.endm
.macro stuffing entries
.rept \entries
  call 1f
  int3
1:
.endr
  add $8 * \entries, %rsp
  movl $-1, %fs:-4
  ret
.endm

function stuff, local
  stuffing 16
function stuff_little, local
  stuffing 15

function counted  # call-depth: clean; call-depth,call-depth-entries=32: depth-stuffing; call-depth,call-depth-strict: depth-strict
  credit
  call outside
  debit
  ret

function cleared  # call-depth,call-depth-strict: clean
  credit
  call outside
  movl $0, %fs:-4
  debit
  ret

function uncounted  # call-depth: depth-uncounted; call-depth=confuse: depth-uncounted
  call outside
  ret

function return_escapes  # call-depth: depth-balance
  credit
  call outside
  test %eax, %eax
  je 1f
  debit
1:ret

function tail_call_escapes  # call-depth: depth-balance
  credit
  call outside
  jmp counted

function credit_in_loop  # call-depth: depth-balance
1:credit
  call outside
  test %eax, %eax
  jne 1b
  debit
  ret

function untested_debit  # call-depth: depth-stuffing
  credit
  call outside
  shll $3, %fs:-4
  ret

function short_stuffing  # call-depth: depth-stuffing
  credit
  call outside
  debit stuff_little
  ret

function other_word_is_no_credit  # call-depth: depth-uncounted
  sarl $3, %fs:-8
  call outside
  ret

function never_returns  # call-depth: clean
  call abort
  ud2

function leaf, local
  ret
function two_frames, local  # call-depth: clean
  call leaf
  ret
function three_frames  # call-depth: clean
  call two_frames
  ret
function four_frames  # call-depth: depth-uncounted
  call three_frames
  ret

function confused  # call-depth=confuse: clean
  call outside
  jmp choose
function choose, local
  test $16, %spl
  jne 1f
  ret
1:ret

# SLH may skip the update only if both arms do nothing but stuff and return.
function exempt_branch  # slh: clean; slh=lfence: clean
  lfence
  debit
  ret
function branch_with_work  # slh: slh-edge
  lfence
  debit
  mov (%rdi), %rax
  ret
