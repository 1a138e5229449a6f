# The constructor of call_depth_switch.c, at a priority that C reserves.

	.section .init_array.00001,"awG",@init_array,__fenceline_call_depth_switch_v1,comdat
	.p2align 3
	.quad	__fenceline_depth_switch
