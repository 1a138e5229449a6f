# A message names the right line after the buffers of many macros have been dropped.
# RUN: not %fenceline-as --fenceline=slh --print %s 2>&1 | FileCheck %s --implicit-check-not=error:

	.macro	inner
	addq	(%rsi), %rax
	.exitm
	.endm
	.macro	outer last
	.rept	500
	inner
	.endr
	\last
	.endm

	outer	nop
# CHECK: many-macros.s:[[#@LINE+1]]: error: fenceline: this address counts bytes
	outer	"jmp .+9"
	outer	nop
# CHECK: many-macros.s:[[#@LINE+1]]: error: fenceline: this address counts bytes
	jmp	.+9
