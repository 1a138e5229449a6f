# Numbers are decoded where control reaches them. Constants stay as they are,
# and leave the code section where that is safe.
# RUN: %fenceline-cc --fenceline=seses -c %s -o %t.o
# RUN: llvm-objdump -d --no-show-raw-insn --no-leading-addr %t.o | FileCheck %s
# RUN: llvm-objdump -t -s -j .rodata %t.o | FileCheck %s --check-prefix=DATA

# CHECK-LABEL: <spelt>:
# CHECK-NEXT: lfence
# CHECK-NEXT: movq (%rdi), %rax
# CHECK-NEXT: lfence
# CHECK-NEXT: movq (%rax), %rax
# CHECK-NEXT: lfence
# CHECK-NEXT: rep movsb
# CHECK-NEXT: nop
# CHECK-NEXT: lfence
# CHECK-NEXT: movl (%esi), %ecx
# CHECK-NEXT: lfence
# CHECK-NEXT: callq
# CHECK-NEXT: lfence
# CHECK-NEXT: shlq $0x0, (%rsp)
# CHECK-NEXT: lfence
# CHECK-NEXT: rep retq
# CHECK-NEXT: int3
	.type	spelt, @function
spelt:	.byte	0x48, 0x8b, 0x07, 0x48
	.byte	0x8b, 0x00
	.long	0x9066a4f3
	.byte	0x67
	movl	(%rsi), %ecx
	.byte	0xe8
	.long	elsewhere - . - 4
	.byte	0xf3, 0xc3, 0xcc

# A table after a call that never returns reads as two loads and a return.
# DATA:      O .rodata 0000000000000007 table
# DATA-NOT:  .rodata {{.*}} measured
# DATA:      Contents of section .rodata:
# DATA-NEXT: 0000 488b0748 8b00c3{{.*}} 488b07
	.type	user, @function
user:	leaq	.Lmore(%rip), %rax
	call	abort
	.balign	8
	.type	table, @object
table:	.byte	0x48, 0x8b, 0x07, 0x48, 0x8b, 0x00, 0xc3
	.size	table, . - table
	.balign	8
.Lmore:	.byte	0x48, 0x8b, 0x07

# A call over its own argument.
# CHECK-LABEL: <pushes>:
# CHECK-NEXT: lfence
# CHECK-NEXT: callq
# CHECK-NEXT: movq (%rdi), %rax
# CHECK-NEXT: lfence
# CHECK-NEXT: popq
	.type	pushes, @function
pushes:	call	1f
	.byte	0x48, 0x8b, 0x07
1:	popq	%rax
	ret

# Its alignment could not go with it.
# CHECK-LABEL: <aligned>:
# CHECK-NEXT: movq (%rdi), %rax
	.balign	16
	.text
aligned:
	.byte	0x48, 0x8b, 0x07
	.balign	4
	ret

# Code that is copied up to an end label takes its constants along.
# CHECK-LABEL: <measured>:
# CHECK-NEXT: movq (%rdi), %rax
# CHECK-EMPTY:
measured:
	.byte	0x48, 0x8b, 0x07
	.globl	end
end:
