# What Linux's tables name stays in place, and the audit follows each patch.
# RUN: %fenceline-cc --fenceline=slh=strong,linux -c %s -o %t.o
# RUN: %audit --require=slh=strong,linux %t.o
# RUN: %build-folder/bin/fenceline-as --fenceline=slh=strong,linux --print %s \
# RUN:   | grep -v '^#' > %t.s
# RUN: FileCheck %s < %t.s
#
# The site is empty, so only the patch needs this fence.
# RUN: sed '0,/^lfence; 1:/s//1:/' %t.s | %clang -c -xassembler - -o %t.o
# RUN: %finding %audit --require=slh=strong,linux %t.o | grep slh-edge
#
# A static key may be switched to the side that the file does not show.
# RUN: sed '/rdx/s/lfence;//; s/^lfence; 6:/6:/' %t.s \
# RUN:   | %clang -c -xassembler - -o %t.o
# RUN: %finding %audit --require=slh=strong,linux %t.o | grep 'slh-edge in keyed'

	.macro	alternative old, new
1:	\old
2:	.skip	-(((5f - 4f) - (2b - 1b)) > 0) * ((5f - 4f) - (2b - 1b)), 0x90
3:	.pushsection .altinstructions, "a"
	.long	1b - ., 4f - ., 0
	.byte	3b - 1b, 5f - 4f
	.popsection
	.pushsection .altinstr_replacement, "ax"
4:	\new
5:	.popsection
	.endm

	.macro	function name
	.globl	\name
	.type	\name, @function
\name:
	.endm

# CHECK-LABEL: {{^}}empty:
# CHECK:       {{^}}lfence; 1:
# CHECK:       {{^}}4:
# CHECK-NEXT:  {{^[[:space:]]}}movq (%rdi), %rax
	function empty
	cmpq	%rsi, %rdi
	jae	9f
	alternative "", "movq (%rdi), %rax"
9:	jmp	__x86_return_thunk
	.size	empty, . - empty

# The patch's first instruction may fault, at the site's address.
# CHECK-LABEL: {{^}}copy:
# CHECK:       {{^}}lfence; 0:
# CHECK-NEXT:  {{^}}1:
# CHECK-NEXT:  {{^[[:space:]]}}jmp 9f
# CHECK:       {{^}}4:
# CHECK-NEXT:  {{^[[:space:]]}}rep movsb
	function copy
	jmp	.Llarge
.Llarge:
0:	alternative "jmp 9f", "rep movsb"
9:	jmp	__x86_return_thunk
	.pushsection __ex_table, "a"
	.long	0b - ., 9b - ., 3
	.popsection
	.size	copy, . - copy

	function keyed
	testq	%rdi, %rdi
	jz	9f
6:	.byte	0x0f, 0x1f, 0x44, 0x00, 0x00
	.pushsection __jump_table, "aw"
	.long	6b - ., 7f - .
	.quad	0
	.popsection
9:	jmp	__x86_return_thunk
7:	movq	(%rdx), %rax
	jmp	9b
	.size	keyed, . - keyed

# CHECK-LABEL: {{^}}__SCT__hook:
# CHECK-NEXT:  {{^[[:space:]]}}.byte 0xe9
	.section .static_call.text, "ax"
	function __SCT__hook
	.byte	0xe9
	.long	empty - (. + 4)
	.byte	0x0f, 0xb9, 0xcc
	.size	__SCT__hook, . - __SCT__hook
