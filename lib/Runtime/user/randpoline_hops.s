# A page of direct hops, eight bytes each, and RELAYS tables for chained levels.
# randpoline.c replaces all of it at once, so it shares no page with other code.
#
# Until then each hop leads to the last one, and that to the retpoline. This
# takes one relocation in place of 512.

	.section .text.@NAME@,"axG",@progbits,@NAME@,comdat
	.weak	@NAME@
	.hidden	@NAME@
	.type	@NAME@,@function
	.balign	4096
@NAME@:
	# See retpoline.s.
	.cfi_startproc
	.cfi_signal_frame
	.cfi_def_cfa %rsp, 0
	.cfi_register %rip, @REGISTER@
	# Keeps the description under --gc-sections, and --icf from merging pages.
	.reloc	., R_X86_64_NONE, @NAME@_table
	.set	.Lfenceline_distance, 4096 - 8 - 5
.rept 511
	# jmp; int3; int3; int3
	.quad	0xcccccc00000000e9 + (.Lfenceline_distance << 8)
	.set	.Lfenceline_distance, .Lfenceline_distance - 8
.endr
	.byte	0xe9
	.long	@FALLBACK@ - . - 4
	.fill	3 + @RELAYS@ * @RELAY_SIZE@, 1, 0xcc
	.cfi_endproc
	.size	@NAME@, .-@NAME@

# A struct HopTable.
	.section __fenceline_hop_tables_v1,"aG",@progbits,@NAME@,comdat
	.weak	@NAME@_table
	.hidden	@NAME@_table
	.type	@NAME@_table,@object
	.balign	4
@NAME@_table:
	# The assembler would work out a plain difference by itself.
	.reloc	., R_X86_64_PC32, @NAME@_table
	.long	0
	.long	@NAME@ - .
	.long	@PAD@ - .
	.long	@MASK@, @RELAYS@, @RELAY_SIZE@
	.size	@NAME@_table, .-@NAME@_table
