# Where masks replace fences, and where they must not.
# RUN: %fenceline-as --fenceline=slh --print %s | grep -v '^#' \
# RUN:   | sed 's/\.Lfenceline_//g; s/(%%rip)//g' \
# RUN:   | FileCheck %s --match-full-lines --check-prefixes=ALL,LOADS
# RUN: %fenceline-as --fenceline=slh=strong --print %s | grep -v '^#' \
# RUN:   | sed 's/\.Lfenceline_//g; s/(%%rip)//g' \
# RUN:   | FileCheck %s --match-full-lines --check-prefixes=ALL,STRONG
# RUN: %fenceline-as --fenceline=slh,slh-fence-calls --print %s | grep -v '^#' | not grep cmov
# RUN: %fenceline-cc --fenceline=slh -O2 %s %S/Inputs/masks.c -o %t && %t
# RUN: %audit --require=slh %t
# RUN: %fenceline-cc --fenceline=slh=strong -O2 -s %s %S/Inputs/masks.c -o %t && %t
# RUN: %audit --require=slh=strong %t
# RUN: %fenceline-cc --fenceline=seses=lvi -O2 %s %S/Inputs/masks.c -o %t && %t
# RUN: %audit --require=lvi %t

	.macro	function name, binding=globl
	.\binding \name
	.type	\name, @function
\name:
	.endm

# ALL-LABEL: sum:
# ALL-NEXT:    xorl %eax, %eax; lfence
# ALL-NEXT:    1:
# ALL-NEXT:    cmpq far, %rsp; cmovlq far, %rdi; addq (%rdi), %rax
# LOADS-NEXT:  .byte 0x67
# STRONG-NEXT: cmpq far, %rsp; cmovlq far, %rsi; .byte 0x67
# ALL-NEXT:    addq $8, %rdi
# ALL-NEXT:    decq %rsi
# ALL-NEXT:    je 98763f; cmoveq poison, %rsp; jmp 1b; 98763:
# ALL-NEXT:    lfence; ret
	function sum
	xorl	%eax, %eax
1:	addq	(%rdi), %rax
	.byte	0x67
	addq	$8, %rdi
	decq	%rsi
	jnz	1b
	ret

# The carry is live all round the loop, so the pointer is masked on the edge.
# ALL-LABEL: add_with_carry:
# ALL:         1:
# ALL-NEXT:    adcq %rax, (%rdi)
# ALL-NEXT:    leaq 8(%rdi), %rdi
# ALL-NEXT:    decq %rsi
# LOADS-NEXT:  je 98763f; cmoveq far, %rdi; jmp 1b; 98763:
# STRONG-NEXT: je 98763f; cmoveq far, %rsi; cmoveq far, %rdi; jmp 1b; 98763:
	function add_with_carry
	xorl	%eax, %eax
	stc
1:	adcq	%rax, (%rdi)
	leaq	8(%rdi), %rdi
	decq	%rsi
	jnz	1b
	setc	%al
	ret

# A routine with no branch is called and returns without a fence.
# ALL-LABEL: add_one:
# ALL-NEXT:    cmpq far, %rsp; cmovlq far, %rdi; addq $1, (%rdi)
# ALL-NEXT:    ret
# ALL-LABEL: add_three:
# ALL-NEXT:    lfence; call add_one; {{.*}} cmpq %rax, -8(%rsp); {{.*}} cmovneq poison, %rsp
# ALL-NEXT:    movl $7, %eax
# ALL-NEXT:    call add_one
# The last carry is the result, so that site has no room for a check.
# ALL-NEXT:    lfence; call add_one
# ALL-NEXT:    adcl $0, %eax
	function add_one, local
	addq	$1, (%rdi)
	ret
	function add_three
	call	add_one
	movl	$7, %eax
	call	add_one
	call	add_one
	adcl	$0, %eax
	ret

# A copy of this could not reach the constants.
# ALL-LABEL: copied:
# ALL-NOT:     {{.*}}cmov{{.*}}
# ALL:         lfence; addq (%rdi), %rax
# ALL-NOT:     {{.*}}cmov{{.*}}
# ALL-LABEL: copied_end:
	function copied
	xorl	%eax, %eax
1:	addq	(%rdi), %rax
	decq	%rsi
	jnz	1b
	ret
	.globl	copied_end
copied_end:

# This keeps a number in %rsp, which could be taken for the poison.
# ALL-LABEL: borrows_stack_pointer:
# ALL-NOT:     {{.*}}cmov{{.*}}
# ALL:         .size borrows_stack_pointer, .-borrows_stack_pointer
	function borrows_stack_pointer
	movq	%rsp, %rdx
	movabsq	$0x9000000000000000, %rsp
	xorl	%eax, %eax
1:	addq	(%rdi), %rax
	decq	%rsi
	jnz	1b
	movq	%rdx, %rsp
	ret
	.size	borrows_stack_pointer, .-borrows_stack_pointer

	.section .note.GNU-stack, "", @progbits
