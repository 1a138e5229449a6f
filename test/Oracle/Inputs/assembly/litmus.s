# Each way in which masks stand in for a fence in hand-written code.

	.macro	function name, binding=globl
	.\binding \name
	.type	\name, @function
\name:
	.endm
	.macro	transmit
	movzbl	%al, %eax
	shll	$6, %eax
	leaq	Probe(%rip), %rcx
	movb	(%rcx,%rax), %al
	.endm
	.macro	unless_in_bounds label
	cmpq	$16, %rdi
	jae	\label
	.endm

# LITMUS memory-secret: on_edge(1); on_edge(FAR)
	function on_edge
	unless_in_bounds 1f
	leaq	Bytes(%rip), %rdx
	movb	(%rdx,%rdi), %al
	transmit
1:	ret

# The loop runs once too often, with the flags live throughout.
# LITMUS memory-secret: past_the_end(Bytes, 1); past_the_end(HIDDEN - 8, 0)
	function past_the_end
	xorl	%eax, %eax
	incq	%rsi
	jmp	2f
1:	adcb	8(%rdi), %al
	leaq	8(%rdi), %rdi
2:	decq	%rsi
	jnz	1b
	adcb	$0, %al
	transmit
	jmp	3f
3:	ret

# A scan runs on past its end. Its branch would show whether a secret is odd.
# LITMUS memory-secret: scans(HIDDEN - 2); scans(HIDDEN - 1)
	function scans
	decq	%rdi
1:	incq	%rdi
	testb	$1, (%rdi)
	jnz	1b
	xorl	%eax, %eax
	ret

# LITMUS memory-secret: after_scan(1); after_scan(FAR)
	function after_scan
	leaq	Bytes(%rip), %rdx
	xorl	%ecx, %ecx
	unless_in_bounds 2f
1:	movzbl	(%rdx,%rdi), %eax
	movl	%eax, %ecx
	andl	$256, %ecx
	jnz	1b
	transmit
2:	ret

# With so many branches, each edge takes its poison from a copy.
# LITMUS memory-secret: from_copy(1); from_copy(FAR)
	function from_copy
	leaq	Bytes(%rip), %rdx
	unless_in_bounds 1f
	cmpq	$2, %rdi
	je	1f
	cmpq	$3, %rdi
	je	1f
	movb	(%rdx,%rdi), %al
	transmit
1:	ret

# LITMUS memory-secret: in_routine(1); in_routine(FAR)
	function fetch, local
	leaq	Bytes(%rip), %rdx
	addq	%rdi, %rdx
	movb	(%rdx), %al
	transmit
	ret
	function in_routine
	unless_in_bounds 1f
	call	fetch
	xorl	%eax, %eax
1:	ret

# The second return is predicted to the first site, with an index out of bounds.
# LITMUS memory-secret: wrong_site(FAR)
	function idle, local
	xorl	%eax, %eax
	ret
	function wrong_site
	movq	%rdi, %rsi
	xorl	%edi, %edi
	call	idle
	leaq	Bytes(%rip), %rdx
	addq	%rdi, %rdx
	movzbl	(%rdx), %eax
	transmit
	movq	%rsi, %rdi
	call	idle
	ret

# The guard is the caller's, and the state comes with the call.
# LITMUS memory-secret: guarded_by_caller(1); guarded_by_caller(FAR)
	function reveal_byte
	.hidden	reveal_byte
	leaq	Bytes(%rip), %rdx
	movb	(%rdx,%rdi), %al
	transmit
	ret
	function guarded_by_caller
	unless_in_bounds 1f
	call	reveal_byte
1:	ret

# A function's first load stays at its address.
# LITMUS memory-secret: loaded_first(Bytes, 1); loaded_first(HIDDEN, 0)
	function load_at_once
	.hidden	load_at_once
	movzbl	(%rdi), %eax
	transmit
	ret
	function loaded_first
	testq	%rsi, %rsi
	jz	1f
	call	load_at_once
1:	ret

# The guard is the callee's, and the state comes back with the return.
# LITMUS memory-secret: guarded_by_callee(1); guarded_by_callee(FAR)
	function clamp, local
	cmpq	$16, %rdi
	jb	1f
	xorl	%edi, %edi
1:	ret
	function guarded_by_callee
	call	clamp
	leaq	Bytes(%rip), %rdx
	movb	(%rdx,%rdi), %al
	transmit
	ret

# LITMUS memory-secret: to_plain_code(Bytes, 1); to_plain_code(HIDDEN, 0)
	function to_plain_code
	testq	%rsi, %rsi
	jz	1f
	call	plain_transmit_at
1:	ret

# The carry is live across a jump that tests no flag.
# LITMUS memory-secret: on_count(1); on_count(FAR)
	function on_count
	movq	%rdi, %rcx
	shrq	$4, %rcx
	leaq	Bytes(%rip), %rdx
	addq	%rdi, %rdx
	jrcxz	1f
	movl	$0, %eax
	ret
1:	movl	$0, %eax
	adcb	(%rdx), %al
	transmit
	ret

# Wrong edges at two depths. If each replaced %rsp, `ret` would take the word
# that was stored between them for its address.
# LITMUS memory-secret: two_depths(1, 1, 0, Bytes); two_depths(0, 0, plain_gadget, HIDDEN)
	function two_depths
	pushq	%rbx
	testq	%rdi, %rdi
	jz	1f
	movq	%rdx, (%rsp)
	movb	(%rcx), %al
	transmit
1:	addq	$8, %rsp
	testq	%rsi, %rsi
	jz	2f
	nop
2:	ret

# LITMUS memory-secret: stray_store(Words, 1, 0); stray_store(STACK, 0, plain_gadget)
	function stray_store
	testq	%rsi, %rsi
	jz	1f
	movq	%rdx, (%rdi)
1:	ret

# LITMUS register-secret: secret_pointer(Bytes, 1); secret_pointer(SECRET, 0)
	function secret_pointer
	testq	%rsi, %rsi
	jz	1f
	movb	(%rdi), %al
1:	ret

# LITMUS register-secret: secret_count(0, 1); secret_count(SECRET, 0)
	function secret_count
	testq	%rsi, %rsi
	jz	1f
	testb	$1, %dil
	jz	1f
	nop
1:	ret

# No register holds what the second branch compares.
# LITMUS register-secret: secret_in_memory(1, 0); secret_in_memory(0, SECRET)
	function secret_in_memory
	movq	%rsi, -8(%rsp)
	testq	%rdi, %rdi
	jz	1f
	testb	$1, -8(%rsp)
	jz	1f
	nop
1:	xorl	%eax, %eax
	ret

# It compares with memory, and the flags are still needed after the branch.
# LITMUS register-secret: secret_carry(1, 0); secret_carry(0, SECRET)
	function secret_carry
	testq	%rdi, %rdi
	jz	1f
	cmpq	Size(%rip), %rsi
	jb	1f
	nop
1:	movl	$0, %eax
	adcl	$0, %eax
	ret

# Each of these reads %rsi words at %rdi through %rsp, after one that comes
# before the loop. A round too many reads the secret, and branches on it.
	.macro	walk name, load, read, step
	function \name
	pushq	%rbp
	movq	%rsp, %r9
	\load
	\read
	\step
1:	\read
	\step
	testb	$1, %al
	jz	2f
	nop
2:	decq	%rsi
	jnz	1b
	movq	%r9, %rsp
	popq	%rbp
	ret
	.endm

# LITMUS memory-secret: walk_by_pop(HIDDEN - 24, 2)
	walk	walk_by_pop, "movq %rdi, %rsp", "popq %rax"
# LITMUS memory-secret: walk_by_add(HIDDEN - 24, 2)
	walk	walk_by_add, "xchgq %rdi, %rsp", "movq (%rsp), %rax", "addq $8, %rsp"
# LITMUS memory-secret: walk_by_lea(HIDDEN - 24, 2)
	walk	walk_by_lea, "leaq -8(%rdi), %rsp", "movq 8(%rsp), %rax", "leaq 8(%rsp), %rsp"
# LITMUS memory-secret: walk_after_pop(HIDDEN - 24, 2)
	walk	walk_after_pop, "pushq %rdi; popq %rsp", "movq (%rsp), %rax", "subq $-8, %rsp"
# LITMUS memory-secret: walk_after_leave(HIDDEN - 32, 2)
	walk	walk_after_leave, "movq %rdi, %rbp; leave", ".byte 0x58"
# LITMUS memory-secret: walk_after_sum(HIDDEN - 16 - STACK, 2)
	walk	walk_after_sum, "addq %rdi, %rsp", "popq %rax"

# No loop: a branch says whether the record at %rsp has a second word.
# LITMUS memory-secret: second_word(HIDDEN - 16, 1); second_word(HIDDEN - 8, 0)
	function second_word
	movq	%rsp, %r9
	movq	%rdi, %rsp
	movq	(%rsp), %rdx
	testq	%rsi, %rsi
	jz	1f
	testb	$1, 8(%rsp)
	jz	1f
	nop
1:	movq	%r9, %rsp
	ret

# The loop goes round through a function's entry.
# LITMUS memory-secret: walk_by_tail_call(HIDDEN - 16, 2)
	function walk_by_tail_call
	movq	%rsp, %r9
	movq	%rdi, %rsp
	.hidden	next_word
	jmp	next_word
	function next_word
	testq	%rsi, %rsi
	jz	2f
	popq	%rax
	testb	$1, %al
	jz	1f
	nop
1:	decq	%rsi
	jmp	next_word
2:	movq	%r9, %rsp
	ret

# The jump past the prefix is the only one that a wrong path takes.
	.macro	past name, prefix, instruction
	function \name
	leaq	Bytes(%rip), %rdx
	xorl	%eax, %eax
	unless_in_bounds 2f
	testq	%rsi, %rsi
	jz	1f
	\prefix
1:	\instruction
	transmit
2:	ret
	.endm

# LITMUS memory-secret: past_lock(1, 1); past_lock(FAR, 0)
	past	past_lock, lock, "xaddb %al, (%rdx,%rdi)"
# LITMUS memory-secret: past_bytes(1, 1); past_bytes(FAR, 0)
	past	past_bytes, ".byte 0x2e, 0x66", "movl (%rdx,%rdi), %eax"
# LITMUS memory-secret: past_rex(1, 1); past_rex(FAR, 0)
	past	past_rex, rex64, "movl (%rdx,%rdi), %eax"

# LITMUS memory-secret: back_past_lock(HIDDEN - 2, 2)
	function back_past_lock
	xorl	%eax, %eax
	lock
1:	xaddb	%al, (%rdi)
	transmit
	xorl	%eax, %eax
	incq	%rdi
	decq	%rsi
	jnz	1b
	ret

# A table leads past the prefix, and the second jump is predicted as the first.
# LITMUS wrong-callee: table_past_lock(1, 0); table_past_lock(FAR, 1)
	function table_past_lock
	leaq	Bytes(%rip), %rdx
	leaq	.Lways(%rip), %rcx
	xorl	%eax, %eax
	movq	(%rcx,%rsi,8), %rcx
	jmpq	*%rcx
.Llocked:
	lock
.Lunlocked:
	xaddb	%al, (%rdx,%rdi)
	transmit
.Lskipped:
	ret
	.pushsection .data.rel.ro, "aw"
.Lways:	.quad	.Lunlocked, .Lskipped, .Llocked
	.popsection

# LITMUS memory-secret: to_own_global(1); to_own_global(FAR)
	function own_global
	leaq	Bytes(%rip), %rdx
	movb	(%rdx,%rdi), %al
	transmit
	ret
	function to_own_global
	cmpq	$16, %rdi
	jb	own_global@PLT
	ret

	.section .note.GNU-stack, "", @progbits
