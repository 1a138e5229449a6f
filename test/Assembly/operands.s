# A rewritten instruction keeps all of its operand, and a mark in braces stays
# with its instruction.
# RUN: %fenceline-cc --fenceline=seses -c %s -o %t.o
# RUN: llvm-objdump -dr --no-show-raw-insn --no-leading-addr %t.o | FileCheck %s
# RUN: %audit --require=seses %t.o
# RUN: %fenceline-cc --fenceline=retpoline -c %s -o %t.o
# RUN: llvm-objdump -dr %t.o | FileCheck %s --check-prefix=THUNK --implicit-check-not=elsewhere

# CHECK-LABEL: <segments>:
# CHECK: movl %gs:(%rdi), %r11d
	.type	segments, @function
segments:
	call	*%fs:8
	.intel_syntax noprefix
	call	qword ptr gs:[rax + 8]
	call	qword ptr fs : 16
	div	dword ptr gs:[rdi]
	.att_syntax
	ret

# CHECK-LABEL: <braces>:
# CHECK-NEXT: lfence
# CHECK-NEXT: {vex} vpdpbusd (%rdi), %xmm1, %xmm0
# CHECK-NEXT: lfence
# CHECK-NEXT: {nf} addq (%rsi), %rax
	.globl	braces
braces:	{vex} vpdpbusd (%rdi), %xmm1, %xmm0
	{nf} addq (%rsi), %rax
	ret

# A conditional jump avoids the PLT's stub too.
# CHECK-LABEL: <conditional>:
# CHECK:      movq (%rip), %r11
# CHECK-NEXT: GOTPCRELX elsewhere
# CHECK-NEXT: lfence
# CHECK-NEXT: jmpq *%r11
# CHECK-NEXT: lfence
# CHECK-NEXT: movq (%rdi), %rax
# THUNK:      GOTPCRELX elsewhere
# THUNK-NEXT: jmp
# THUNK-NEXT: __fenceline_retpoline_asm_jump_r11
	.globl	conditional
conditional:
	jne	elsewhere@PLT
	movq	(%rdi), %rax
	ret

# The thunks for the first function.
# CHECK: pushq %fs:0x8
# CHECK: pushq %gs:0x8(%rax)
# CHECK: pushq %fs:0x10
