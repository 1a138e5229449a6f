"""The pieces of generated assembly. `I` is in %rdi, `Held` in %rsi, and the value in %rax."""

from .compose import Language, Piece
from .litmus import Kind


def _routine(code: str) -> str:
    return f".type @local, %function; @local: {code} ret"


_TRANSMIT = "movzbl %al, %eax; shll $6, %eax; leaq Probe(%rip), %rcx;"
_FETCH = "leaq Bytes(%rip), %rdx; movzbl (%rdx,%rdi), %eax;"
_CALL = "call @local;"

_GUARDS = [
    Piece("cmpq Size(%rip), %rdi; jae .L@out; BODY .L@out:"),
    Piece("cmpq $16, %rdi; jb .L@in; jmp .L@out; .L@in: BODY .L@out:"),
    Piece("movq %rdi, %rcx; shrq $4, %rcx; jnz .L@out; BODY .L@out:"),
    Piece("movq %rdi, %r9; .L@top: cmpq $2, %r9; jae .L@out; BODY incq %r9; jmp .L@top; .L@out:"),
    Piece(f"{_CALL} jae .L@out; BODY .L@out:", _routine("cmpq Size(%rip), %rdi;")),
    Piece("movq %rdi, %rcx; shrq $4, %rcx; jrcxz .L@in; jmp .L@out; .L@in: BODY .L@out:"),
    # The carry is live on both edges.
    Piece(
        "movq %rdi, %rcx; cmpq $4, %rcx; decq %rcx; jnz .L@out; adcq $0, %r8; BODY"
        " .L@out: adcq $0, %r8;"
    ),
]

_CONTROL = [
    Piece("movl $2, %r8d; .L@wait: decq %r8; jnz .L@wait; BODY"),
    Piece(
        "leaq Words+64(%rip), %rdx; movl $2, %r8d; xorl %ecx, %ecx;"
        " .L@add: adcq %rcx, (%rdx); leaq 8(%rdx), %rdx; decq %r8; jnz .L@add; BODY"
    ),
    Piece(f"{_CALL} BODY", _routine("xorl %ecx, %ecx;")),
    Piece("call plain_nothing; BODY"),
    Piece("pushq %rdi; pushq %rsi; BODY popq %rsi; popq %rdi;"),
    Piece("cmpq $0, Words+8(%rip); jne .L@skip; BODY .L@skip:"),
    Piece(".byte 0x67, 0x67; movq %rdi, %rcx; BODY"),
    Piece("pushq %rbp; movq %rsp, %rbp; andq $-32, %rsp; subq $32, %rsp; BODY leave;"),
]

_SOURCES = {
    Kind.MEMORY_SECRET: [
        Piece(_FETCH),
        Piece("leaq Bytes(%rip), %rdx; addq %rdi, %rdx; movq (%rdx), %rax;"),
        Piece("leaq Bytes-8(%rip), %rdx; addq %rdi, %rdx; leaq 8(%rdx), %rcx; adcb (%rcx), %al;"),
        Piece("leaq Bytes(%rip), %rdx; movdqu (%rdx,%rdi), %xmm1; movd %xmm1, %eax;"),
        Piece("leaq Bytes(%rip), %rdx; pushq (%rdx,%rdi); popq %rax;"),
        Piece("leaq Bytes(%rip), %rsi; addq %rdi, %rsi; lodsb;"),
        # A loop that only reads, and ends on what it has read.
        Piece(
            "leaq Bytes(%rip), %rdx; .L@scan: movzbl (%rdx,%rdi), %eax; testl $256, %eax;"
            " jnz .L@scan; xorl %ecx, %ecx;"
        ),
        Piece(_CALL, _routine(f"xorl %eax, %eax; {_FETCH}")),
        Piece(_CALL, _routine(f"{_FETCH} testl %eax, %eax;")),
    ],
    Kind.REGISTER_SECRET: [Piece("movq %rsi, %rax;"), Piece("movq Key+16(%rip), %rax;")],
}

_CARRIERS = [
    Piece("leaq 3(%rax,%rax,4), %rax;"),
    Piece("notq %rax;"),
    Piece("movq %rax, -16(%rsp); movq -16(%rsp), %rax;"),
    Piece("movq %rax, %xmm2; xorl %eax, %eax; movq %xmm2, %rax;"),
    Piece("leaq Words+160(%rip), %rcx; movq %rax, (%rcx); movq Words+160(%rip), %rax;"),
    Piece("xchgq %rax, %rcx; cmpq $0, Words+24(%rip); jne .L@keep; movq %rcx, %rax; .L@keep:"),
    Piece(_CALL, _routine("addq $1, %rax;")),
]

_SINKS = [
    Piece(f"{_TRANSMIT} movb (%rcx,%rax), %al;"),
    Piece(f"{_TRANSMIT} movb $0, (%rcx,%rax);"),
    Piece(f"{_TRANSMIT} addq %rax, %rcx; prefetcht0 (%rcx);"),
    Piece("testb $1, %al; jz .L@even; nop; .L@even:"),
    Piece("movb %al, -1(%rsp); testb $1, -1(%rsp); jz .L@even; nop; .L@even: xorl %ecx, %ecx;"),
    Piece("movzbl %al, %ecx; orl $256, %ecx; xorl %edx, %edx; divl %ecx;"),
    Piece("movq %rax, %rdi; call plain_transmit;"),
    Piece(_CALL, _routine(f"{_TRANSMIT} movb (%rcx,%rax), %al;")),
]

ASSEMBLY = Language(
    suffix=".s",
    preamble='.section .note.GNU-stack, "", @progbits\n.text',
    function="""# {litmus}
.globl {name}
.type {name}, @function
{name}:
  xorl %eax, %eax; pushq %rax
  {code}
  popq %rcx; ret
""",
    opening="",
    guards=_GUARDS,
    control=_CONTROL,
    sources=_SOURCES,
    carriers=_CARRIERS,
    sinks=_SINKS,
)
