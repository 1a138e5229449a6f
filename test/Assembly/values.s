# At the minimal and LVI levels, only what depends on a load waits for it.
# RUN: %fenceline-as --fenceline=seses=minimal --print %s | grep -v '^#' \
# RUN:   | FileCheck %s --match-full-lines --check-prefixes=ALL,MINIMAL
# RUN: %fenceline-as --fenceline=seses=lvi --print %s | grep -v '^#' \
# RUN:   | FileCheck %s --match-full-lines --check-prefixes=ALL,LVI
# RUN: %fenceline-as --fenceline=seses=minimal %s -o %t.o && %audit --require=seses=minimal %t.o
# RUN: %fenceline-as --fenceline=seses=lvi %s -o %t.o && %audit --require=lvi %t.o

# The count is not loaded, so the branch needs no fence. Without wrong paths,
# one fence before the loop serves for the pointer too.
# ALL-LABEL:    sum:
# ALL-NEXT:       lfence; movq (%rdi), %rsi
# MINIMAL-NEXT:   xorl %eax, %eax
# LVI-NEXT:       xorl %eax, %eax; lfence
# ALL-NEXT:     1:
# MINIMAL-NEXT:   lfence; addq (%rsi), %rax
# LVI-NEXT:       addq (%rsi), %rax
# ALL-NEXT:       addq $8, %rsi
# ALL-NEXT:       decq %rcx
# ALL-NEXT:       jnz 1b
	.type	sum, @function
sum:	movq	(%rdi), %rsi
	xorl	%eax, %eax
1:	addq	(%rsi), %rax
	addq	$8, %rsi
	decq	%rcx
	jnz	1b
	ret
	.size	sum, . - sum

# LLVM's description of fcmov leaves out that it reads the flags.
# ALL-LABEL:    choose:
# ALL-NEXT:       lfence; cmpq $0, (%rdi)
# MINIMAL-NEXT:   lfence; fcmove %st(1), %st
# LVI-NEXT:       fcmove %st(1), %st
# ALL-NEXT:       xorl %eax, %eax
# ALL-NEXT:       fucomi %st(2), %st
# MINIMAL-NEXT:   jne 1f
# LVI-NEXT:       lfence; jne 1f
	.type	choose, @function
choose:	cmpq	$0, (%rdi)
	fcmove	%st(1), %st
	xorl	%eax, %eax
	fucomi	%st(2), %st
	jne	1f
	incl	%eax
1:	ret
	.size	choose, . - choose

# And its description of loop leaves out the count.
# ALL-LABEL: count:
# ALL-NEXT:    lfence; movq (%rdi), %rcx
# ALL-NEXT:    lfence; loop 98761f; {{.*}}
	.type	count, @function
count:	movq	(%rdi), %rcx
	loop	1f
	incl	%eax
1:	ret
	.size	count, . - count

# Only the minimal level covers timing, and a divisor that is not loaded is safe.
# ALL-LABEL:    divide:
# ALL-NEXT:       lfence; movq (%rdi), %r8
# ALL-NEXT:       divq %rcx
# MINIMAL-NEXT:   lfence; divq %r8
# LVI-NEXT:       divq %r8
	.type	divide, @function
divide:	movq	(%rdi), %r8
	divq	%rcx
	divq	%r8
	ret
	.size	divide, . - divide

# A callee could load what has been stored, and reveal it.
# ALL-LABEL: store:
# ALL-NEXT:    lfence; movq (%rdi), %rax
# ALL-NEXT:    movq %rax, (%rsi)
# ALL-NEXT:    xorl %eax, %eax
# ALL-NEXT:    lfence; call sum
	.type	store, @function
store:	movq	(%rdi), %rax
	movq	%rax, (%rsi)
	xorl	%eax, %eax
	call	sum
	ret
	.size	store, . - store

# Our own code settles what it returns, but a kernel may not.
# ALL-LABEL: system:
# ALL-NEXT:    lfence; syscall
# ALL-NEXT:    lfence; movq (%rax), %rax
	.type	system, @function
system:	syscall
	movq	(%rax), %rax
	ret
	.size	system, . - system
