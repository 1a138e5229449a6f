# A patch is copied from its first label to its last, so its fences must lie
# between them, whatever stands before it in its section.
# RUN: %fenceline-as --fenceline=slh=strong --print %s | FileCheck %s
# RUN: %fenceline-as --fenceline=seses --print %s | FileCheck %s

	.macro	patchable new:vararg
1:	.skip	16, 0x90
2:	.pushsection .altinstructions, "a"
	.long	1b - ., 3f - .
	.byte	2b - 1b, 4f - 3f
	.popsection
	.pushsection .altinstr_replacement, "ax"
3:	\new
4:	.popsection
	.endm

	.globl	f
	.type	f, @function
f:	cmpq	%rsi, %rdi
	jae	9f
# CHECK:      {{^}}3:{{$}}
# CHECK-NEXT: {{^#}}
# CHECK-NEXT: lfence; movq (%rdi), %rax
	patchable movq (%rdi), %rax
	jz	9f
# CHECK:      {{^}}3:{{$}}
# CHECK-NEXT: {{^#}}
# CHECK-NEXT: lfence; movq (%rax), %rax
	patchable movq (%rax), %rax
9:	ret
	.size	f, . - f

# A table that counts back from a label names the operand before it.
# CHECK:      movabsq $0x123456789abcdef, %rdx{{$}}
# CHECK-NEXT: {{^#}}
# CHECK-NEXT: {{^}}5:
	.globl	g
	.type	g, @function
g:	movabsq $0x123456789abcdef, %rdx
5:	.pushsection operands, "a"
	.long	5b - 8 - .
	.popsection
	movq	(%rdx), %rax
	ret
	.size	g, . - g

# Where the instruction cannot stay before its label, the build stops.
# RUN: not %fenceline-as --fenceline=slh --defsym=LOST=1 --print %s 2>&1 \
# RUN:   | grep 'this address counts bytes of code'
	.ifdef	LOST
	.globl	h
	.type	h, @function
h:	movq	0x12345678(%rdi), %rax
6:	.pushsection operands, "a"
	.long	6b - 4 - .
	.popsection
	ret
	.size	h, . - h
	.endif
