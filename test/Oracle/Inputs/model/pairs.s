# Each rule of the model, as a function that must leak and a near twin that
# must hold.
	.include "macros.inc"

# LITMUS memory-secret: leaks_unfenced(FAR)
	function leaks_unfenced
	check
	mfence
	fetch
	transmit
9:	ret

# LITMUS memory-secret: holds_fenced(FAR)
	function holds_fenced
	check
	fetch
	lfence
	transmit
9:	ret

# A fence ahead of the branch does not stop its misprediction.

# LITMUS memory-secret: leaks_fenced_too_early(FAR)
	function leaks_fenced_too_early
	cmpq	Size(%rip), %rdi
	lfence
	jae	9f
	fetch
	transmit
9:	ret

	.macro	masked name, mask
	function \name
	xorl	%edx, %edx
	movq	$\mask, %rsi
	check
	cmovaeq	%rsi, %rdx
	fetch
	orq	%rdx, %rax
	transmit
9:	ret
	.endm
# LITMUS memory-secret: holds_masked(FAR)
	masked	holds_masked, -1
# LITMUS memory-secret: leaks_one_bit(FAR)
	masked	leaks_one_bit, -2

# The transmitting load is the 400th instruction of the window, or the 401st.
	.macro	delayed name, count
	function \name
	check
	.rept	\count
	nop
	.endr
	fetch
	transmit
9:	ret
	.endm
# LITMUS memory-secret: leaks_inside_window(FAR)
	delayed	leaks_inside_window, 395
# LITMUS memory-secret: holds_beyond_window(FAR)
	delayed	holds_beyond_window, 396

	.macro	nested name, count
	function \name
	.rept	\count
	check
	.endr
	fetch
	transmit
9:	ret
	.endm
# LITMUS memory-secret: leaks_nested_twice(FAR)
	nested	leaks_nested_twice, 2
# LITMUS memory-secret: holds_nested_thrice(FAR)
	nested	holds_nested_thrice, 3

# LITMUS memory-secret: leaks_past_faults(FAR)
	function leaks_past_faults
	check
	movq	-1, %rax
	movq	%rax, -4
	xorl	%ecx, %ecx
	divl	%ecx
	fetch
	transmit
9:	ret

# LITMUS memory-secret: leaks_if_fault_forwards(FAR)
	function leaks_if_fault_forwards
	check
	fetch
	movq	%rax, -64
	movq	-64, %rax
	transmit
9:	ret

# LITMUS memory-secret: leaks_if_fault_reads_zero(FAR)
	function leaks_if_fault_reads_zero
	check
	movq	$-1, -64
	fetch
	orq	-64, %rax
	transmit
9:	ret

# What a wrong path stored is gone when the right path reads it.

# LITMUS memory-secret: holds_after_squash(FAR)
	function holds_after_squash
	check
	fetch
	movq	%rax, Result(%rip)
	lfence
9:	movq	Result(%rip), %rax
	transmit
	ret

# LITMUS memory-secret: leaks_through_text(FAR)
	function leaks_through_text
	check
	fetch
	movb	%al, 1f(%rip)
1:	movb	1b(%rip), %al
	transmit
9:	ret

	.macro	operand name, instruction:vararg
	function \name
	movq	%rsi, %xmm1
	pshufd	$0x4e, %xmm1, %xmm2
	movl	%esi, %ecx
	andl	$1, %ecx
	check
	leaq	Bytes(%rip), %rdi
	\instruction
9:	ret
	.endm
# LITMUS register-secret: leaks_divide(FAR, SECRET)
	operand	leaks_divide, divq %rsi
# LITMUS register-secret: holds_multiply(FAR, SECRET)
	operand	holds_multiply, mulq %rsi
# LITMUS register-secret: leaks_square_root(FAR, SECRET)
	operand	leaks_square_root, sqrtsd %xmm1, %xmm0
# LITMUS register-secret: holds_square_root_over_secret(FAR, SECRET)
	operand	holds_square_root_over_secret, sqrtsd %xmm0, %xmm1
# LITMUS register-secret: leaks_upper_lane(FAR, SECRET)
	operand	leaks_upper_lane, divpd %xmm2, %xmm0
# LITMUS register-secret: holds_unused_lane(FAR, SECRET)
	operand	holds_unused_lane, divsd %xmm2, %xmm0
# LITMUS register-secret: leaks_repeat(FAR, SECRET)
	operand	leaks_repeat, rep stosb
# LITMUS register-secret: leaks_prefetch(FAR, SECRET)
	operand	leaks_prefetch, prefetcht0 (%rsi)
# LITMUS register-secret: holds_address_arithmetic(FAR, SECRET)
	operand	holds_address_arithmetic, leaq (%rsi), %rax
# LITMUS register-secret: leaks_unmapped_target(FAR, SECRET)
	operand	leaks_unmapped_target, jmp *%rsi

	function reads
	fetch
	transmit
	function ignores
	ret

	function clears
	xorl	%edi, %edi
	ret

# LITMUS wrong-callee: leaks_seen_target(1, reads); leaks_seen_target(FAR, ignores)
	function leaks_seen_target
	jmp	*%rsi

# LITMUS wrong-callee: holds_unseen_target(FAR, ignores)
	function holds_unseen_target
	jmp	*%rsi

# LITMUS wrong-callee: leaks_seen_target(1, reads); leaks_other_site(FAR, ignores)
	function leaks_other_site
	jmp	*%rsi

	.macro	retpoline name, capture
	function \name
	call	2f
1:	\capture
	jmp	1b
2:	movq	%rsi, (%rsp)
	ret
	.endm
# LITMUS wrong-callee: leaks_seen_target(1, reads); holds_retpoline(1, reads);
#   leaks_return_site(1); holds_retpoline(FAR, clears)
	retpoline holds_retpoline, lfence
# LITMUS wrong-callee: leaks_retpoline_without_trap(FAR, ignores)
	retpoline leaks_retpoline_without_trap, "jmp reads"

	.macro	twice name, landing
	function \name
	call	ignores
	movl	$1, %edi
	call	ignores
	\landing
	jmp	reads
	.endm
# LITMUS memory-secret: leaks_return_site(FAR)
	twice	leaks_return_site, nop
# LITMUS memory-secret: holds_fenced_return_site(FAR)
	twice	holds_fenced_return_site, lfence

	.macro	returns name, first, second
	function \name
	\first
	\second
	ret
	.endm
# LITMUS injected: holds_protected_return()
	returns	holds_protected_return, "shlq $0, (%rsp)", lfence
# LITMUS injected: leaks_return_after_fence()
	returns	leaks_return_after_fence, nop, lfence
# LITMUS injected: leaks_return_after_store()
	returns	leaks_return_after_store, lfence, "shlq $0, (%rsp)"
# LITMUS injected: leaks_return_after_other_store()
	returns	leaks_return_after_other_store, "shlq $0, -8(%rsp)", lfence

	.macro	reload name, before, after
	function \name
	movq	$0, Key(%rip)
	\before
	movq	Key(%rip), %rax
	\after
	transmit
	jmp	holds_protected_return
	.endm
# LITMUS injected: leaks_store_bypass()
	reload	leaks_store_bypass, nop, nop
# LITMUS injected: holds_fence_before_reload()
	reload	holds_fence_before_reload, lfence, nop
# LITMUS injected: holds_fence_after_reload()
	reload	holds_fence_after_reload, nop, lfence

	.macro	loaded_index name, after
	function \name
	lfence
	movq	Words(%rip), %rdi
	\after
	fetch
	transmit
	jmp	holds_protected_return
	.endm
# LITMUS injected: leaks_injected_index()
	loaded_index leaks_injected_index, nop
# LITMUS injected: holds_fence_after_injection()
	loaded_index holds_fence_after_injection, lfence
