# Returns through one of several ret instructions, so that an attacker does not
# know which one to train. The ABI fixes the stack pointer's bits below bit 4.

.macro fenceline_confuse_ret
.if @FENCE_RETURNS@
	@FENCE@
	shlq	$0, (%rsp)
	lfence
.endif
.if @POP@
	retq	$@POP@
.else
	retq
.endif
	int3
.endm

# Two paths, and one bit to choose between them.
.macro fenceline_confuse_pair bit
	testb	$\bit, %spl
	@FENCE@
	jnz	1f
	fenceline_confuse_ret
1:	fenceline_confuse_ret
.endm

	.section .text.@NAME@,"axG",@progbits,@NAME@,comdat
	.weak	@NAME@
	.hidden	@NAME@
	.type	@NAME@, @function
	.p2align 5
@NAME@:
	.cfi_startproc
.if @PATHS@ > 2
	testb	$32, %spl
	@FENCE@
	jnz	2f
.endif
	fenceline_confuse_pair 16
2:
.if @PATHS@ == 3
	fenceline_confuse_ret
.elseif @PATHS@ == 4
	fenceline_confuse_pair 16
.endif
	.cfi_endproc
	.size	@NAME@, . - @NAME@

.purgem fenceline_confuse_pair
.purgem fenceline_confuse_ret
