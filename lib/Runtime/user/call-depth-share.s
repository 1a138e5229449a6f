# The data and the constructors of call_depth_share.c.

	.section .bss.__fenceline_depth_distance,"awG",@nobits,__fenceline_depth_distance,comdat
	.p2align 3
# From this module's own counter to the one in use.
	.weak	__fenceline_depth_distance
	.hidden	__fenceline_depth_distance
	.type	__fenceline_depth_distance, @object
__fenceline_depth_distance:
	.zero	8
	.size	__fenceline_depth_distance, 8

# The offset of this module's counter, once others may use it.
	.weak	__fenceline_depth_offer
	.hidden	__fenceline_depth_offer
	.type	__fenceline_depth_offer, @object
__fenceline_depth_offer:
	.zero	4
	.size	__fenceline_depth_offer, 4

	.section .note.fenceline.depth,"aG",@note,__fenceline_depth_distance,comdat
	.p2align 2
	.long	10, 4, 0x44450002
	.asciz	"Fenceline"
	.p2align 2
	.long	__fenceline_depth_offer - .

	.section .init_array.00001,"awG",@init_array,__fenceline_depth_distance,comdat
	.p2align 3
	.quad	__fenceline_depth_share
	.quad	__fenceline_depth_settle
