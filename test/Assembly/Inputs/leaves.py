"""Prints random functions that branch much and use little stack, as a C library's do.

usage: leaves.py SEED COUNT

Each gets a buffer in %rsi and a pointer into it in %rdi. Jumps go forwards only, into later
functions too, and the buffer ends in zeros, so each function ends.
"""

import random
import sys

DATA = ["rax", "rcx", "rdx", "r8", "r9", "r10"] * 6 + ["r11"]
CONDITIONS = ["b", "ae", "e", "ne", "l", "g", "s", "be"]
STEPS = [
    *["addq %{a}, %{b}", "xorq %{a}, %{b}", "movq %{a}, %{b}", "cmpq %{a}, %{b}"] * 3,
    *["addq 8(%rdi), %{a}", "movq %{a}, 16(%rsi)", "movzbl (%rdi), %eax"] * 3,
    "adcq (%rsi), %{a}",
    "cmov{when} %{a}, %{b}",
    "leaq 3(%rsi), %rdi",
    "leaq 8(%rsi), %r11; movq (%r11), %{a}; movl $1, %r11d",
    "pushq %{a}; popq %{b}",
    "movq %{a}, -32(%rsp); cmpq $0, %{b}; jg 1f; incq %{b}; 1: movq -32(%rsp), %{b}",
]
SCANS = [
    "1: incq %rdi; cmpb $0, (%rdi); jne 1b; movl $1, %eax",
    "1: movzbl (%rdi), %eax; incq %rdi; cmpb %al, %dl; je {out}; testl %eax, %eax; jnz 1b",
    "1: movq (%rdi), %rcx; testb %cl, %cl; jz 2f; addq $2, %rdi; jmp 1b; 2: xorl %ecx, %ecx",
    "1: incq %rdi; movzbl (%rdi), %ecx; addq %rcx, %r8; testl %ecx, %ecx; jnz 1b",
]
BLOCKS = 8


def block(choose, function, number, count, text_so_far):
    def later():
        if function + 1 < count and choose.random() < 0.08:
            return choose.choice([f"leaf{function + 1}", f".L{function + 1}_2"])
        return f".L{function}_{choose.randint(number + 1, BLOCKS)}"

    def fill(text):
        a, b = choose.sample(DATA, 2)
        return text.format(a=a, b=b, when=choose.choice(CONDITIONS), out=later())

    steps = [fill(choose.choice(STEPS)) for _ in range(choose.randint(0, 2))]
    if choose.random() < 0.1:
        steps += ["leaq 1(%rsi), %rdi", fill(choose.choice(SCANS))]
    ending = ["cmpq %{a}, %{b}; j{when} {out}"] * 6 + ["j{when} {out}", ""]
    # Dead code would be taken for a table of entries.
    if f" .L{function}_{number + 1}" in text_so_far:
        ending += ["jmp {out}", "ret"] * 3
    return "\n".join([f".L{function}_{number}:", *steps, fill(choose.choice(ending))])


def main():
    choose, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    for function in range(count):
        name = f"leaf{function}"
        print(f".globl {name}; .hidden {name}; .type {name}, @function\n{name}:")
        text = ""
        for number in range(BLOCKS):
            text += block(choose, function, number, count, text) + "\n"
        print(f"{text}.L{function}_{BLOCKS}: ret")
    print('.section .note.GNU-stack, "", @progbits')


main()
