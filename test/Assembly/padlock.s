# OpenSSL writes `rep xsha512` in bytes, and LLVM has no such instruction.
# RUN: %fenceline-cc --fenceline=slh -c %s -o %t.o
# RUN: %audit --require=slh %t.o
# RUN: %clang -c %s -o %t.o
# RUN: %finding %audit --require=slh %t.o | not grep not-understood

	.globl	hash
	.type	hash, @function
hash:
	testq	%rcx, %rcx
	je	1f
	movq	(%rsi), %rsi
	.byte	0xf3, 0x0f, 0xa6, 0xe0
1:	ret
	.size	hash, . - hash
