# Counted calls, counted returns and stuffings, of all threads in this module.

	.section .bss.__fenceline_depth_stats,"awG",@nobits,__fenceline_depth_stats,comdat
	.weak	__fenceline_depth_stats
	.hidden	__fenceline_depth_stats
	.type	__fenceline_depth_stats, @object
	.p2align 3
__fenceline_depth_stats:
	.zero	24
	.size	__fenceline_depth_stats, 24
