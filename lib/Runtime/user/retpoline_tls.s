# Stands in for a TLS descriptor that the linker has replaced with an offset.
# Its function leaves that offset in %rax.

	.section .text.@NAME@,"axG",@progbits,@NAME@,comdat
	.type	@NAME@_function,@function
	.balign	16
@NAME@_function:
	.cfi_startproc
	endbr64
.if @FENCED@
	lfence
	shlq	$0, (%rsp)
	lfence
.endif
	retq
	int3
	.cfi_endproc
	.size	@NAME@_function, .-@NAME@_function

	.section .data.rel.ro.@NAME@,"awG",@progbits,@NAME@,comdat
	.weak	@NAME@
	.hidden	@NAME@
	.type	@NAME@,@object
	.balign	8
@NAME@:
	.quad	@NAME@_function
	.size	@NAME@, 8
