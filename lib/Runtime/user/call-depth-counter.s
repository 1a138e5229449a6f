# The depth counter. Zero means that the next counted return stuffs.

	.section .tbss.__fenceline_depth,"awTG",@nobits,__fenceline_depth,comdat
	.weak	__fenceline_depth
	.hidden	__fenceline_depth
	.type	__fenceline_depth, @tls_object
	.p2align 2
__fenceline_depth:
	.zero	4
	.size	__fenceline_depth, 4
