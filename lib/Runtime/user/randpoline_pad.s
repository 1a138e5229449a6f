# The pad: SIZE bytes of slots, each an indirect jump and a trap. Slots fill
# only the upper half of each cache line, because Indirect Target Selection
# affects branches that end in the lower half.
#
# They are written as data, which assembles many times faster.

	.section .text.@NAME@,"axG",@progbits,@NAME@,comdat
	.weak	@NAME@
	.hidden	@NAME@
	.type	@NAME@,@function
	.balign	64
	.type	@NAME@.copy,@function
@NAME@.copy:
@NAME@:
	# See retpoline.s.
	.cfi_startproc
	.cfi_signal_frame
	.cfi_def_cfa %rsp, 0
	.cfi_register %rip, %r@NUMBER@
.if @NOTRACK@
	# notrack jmpq *%rNUMBER; int3; int3; int3; int3
	.set	.Lfenceline_slot, 0xcccccccce0ff413e + ((@NUMBER@ - 8) << 24)
.rept @SIZE@ / 64
	.skip	32, 0xcc
	.quad	.Lfenceline_slot, .Lfenceline_slot, .Lfenceline_slot, .Lfenceline_slot
.endr
.else
	# jmpq *%rNUMBER; int3
	.set	.Lfenceline_slot, 0xcce0ff41 + ((@NUMBER@ - 8) << 16)
.rept @SIZE@ / 64
	.skip	32, 0xcc
	.fill	8, 4, .Lfenceline_slot
.endr
.endif
	.cfi_endproc
	.size	@NAME@, .-@NAME@
	.size	@NAME@.copy, .-@NAME@
