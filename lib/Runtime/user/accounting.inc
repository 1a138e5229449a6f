# Surrounds the compiler's assembly for a C file that counts frames. That is
# built once, with every kind of call-depth site, and these macros keep what the
# user's options ask for.

# The fence stops a return that is predicted to here.
.macro fenceline_call thunk
.if @COUNTS@
	callq	\thunk\()@SUFFIX@
	lfence
.endif
.endm

# Follows a call, so %r11 is free.
.macro fenceline_clear
.if @CLEARS@
.if @SHARED@
	movq	__fenceline_depth@gottpoff(%rip), %r11
	lfence
	addq	__fenceline_depth_distance(%rip), %r11
	lfence
	movl	$0, %fs:(%r11)
.else
	movl	$0, @COUNTER@
.endif
.endif
.endm

.macro fenceline_return
.if @CONFUSES@
	jmp	@CONFUSE@
.else
	retq
.endif
.endm

.macro fenceline_counted_return
	lfence
.if @COUNTS@
	jmp	__fenceline_depth_return@SUFFIX@
.else
	shlq	$0, (%rsp)
	lfence
	fenceline_return
.endif
.endm

# The functions of one file may differ in their options. The first decides.
.ifndef .L@GROUP@
.set .L@GROUP@, 1
@BODY@
.endif

.purgem fenceline_call
.purgem fenceline_clear
.purgem fenceline_return
.purgem fenceline_counted_return
