# Calls FUNCTION(ARGUMENT) when the program or library is loaded.

	.section .text.@NAME@,"axG",@progbits,@NAME@,comdat
	.weak	@NAME@
	.hidden	@NAME@
	.type	@NAME@,@function
@NAME@:
	.cfi_startproc
	endbr64
	movl	$@ARGUMENT@, %edi
	lfence
	jmp	@FUNCTION@
	int3
	.cfi_endproc
	.size	@NAME@, .-@NAME@

	.section .init_array.000@PRIORITY@,"awG",@init_array,@NAME@,comdat
	.balign	8
	.quad	@NAME@
