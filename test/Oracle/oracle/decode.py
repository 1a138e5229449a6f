"""Cuts code into blocks: instructions that Unicorn may run unwatched, then one that it may not."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import capstone  # type: ignore[import-untyped]

from .memory import Memory

_LONGEST_INSTRUCTION = 15


class Op(Enum):
    """How a block ends."""

    NEXT = auto()  # With no special instruction: it reached the length limit.
    JUMP = auto()
    BRANCH = auto()
    CALL = auto()
    INDIRECT_JUMP = auto()
    INDIRECT_CALL = auto()
    RETURN = auto()
    FENCE = auto()
    TRAP = auto()  # Includes bytes that are not executable.
    SYSCALL = auto()  # Ends a wrong path.
    PAUSE = auto()
    CACHE_HINT = auto()
    DIVIDE = auto()
    SLOW_FLOAT = auto()
    REPEAT = auto()
    VECTOR = auto()


# The first match wins. Anything else is left to Unicorn.
_SPECIAL = [
    (re.compile(pattern), op)
    for pattern, op in [
        (r"jmp", Op.JUMP),
        (r"call", Op.CALL),
        (r"j[a-z]+", Op.BRANCH),
        (r"(repz? )?ret", Op.RETURN),
        (r"lfence|cpuid", Op.FENCE),
        (r"ud[012]|int[13]?|hlt|incssp[dq]|loopn?e?", Op.TRAP),
        (r"syscall", Op.SYSCALL),
        (r"pause", Op.PAUSE),
        (r"prefetch\w*|clflush\w*|clwb", Op.CACHE_HINT),
        (r"i?div", Op.DIVIDE),
        (r"(div|sqrt)[sp][sd]|fi?divr?p?|fsqrt|fprem1?", Op.SLOW_FLOAT),
        (r"rep\w* \w+", Op.REPEAT),
        (r"v\w+", Op.VECTOR),
    ]
]
_INDIRECT = {Op.JUMP: Op.INDIRECT_JUMP, Op.CALL: Op.INDIRECT_CALL}

# Decoding operands is slow, so only the last instruction of a block ever gets them.
_QUICK = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
_DETAILED = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
_DETAILED.detail = True
_PRINTER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
_PRINTER.syntax = capstone.CS_OPT_SYNTAX_ATT


@dataclass(eq=False)
class Block:
    start: int
    body: int  # How many ordinary instructions come first.
    op: Op
    site: int  # The address of the special instruction.
    end: int
    mnemonic: str = ""
    target: int = 0  # Of a direct branch.
    encoding: bytes = b""

    @cached_property
    def instruction(self) -> Any:
        return next(_DETAILED.disasm(self.encoding, self.site))


class Decoder(dict[int, Block]):
    """Blocks by address, decoded on first use."""

    _ops: dict[str, Op | None] = {}

    def __init__(self, memory: Memory, longest: int) -> None:
        self._memory = memory
        self._longest = longest

    def __missing__(self, start: int) -> Block:
        block = self[start] = self._decode(start)
        return block

    def _decode(self, start: int) -> Block:
        code = self._memory.code(start, self._longest * _LONGEST_INSTRUCTION)
        body, end = 0, start
        for site, size, name, operands in _QUICK.disasm_lite(code, start, self._longest):
            end = site + size
            mnemonic = name.removeprefix("notrack ").removeprefix("bnd ")
            if mnemonic not in self._ops:
                matches = (op for pattern, op in _SPECIAL if pattern.fullmatch(mnemonic))
                self._ops[mnemonic] = next(matches, None)
            if op := self._ops[mnemonic]:
                target = 0
                if op in (Op.JUMP, Op.CALL, Op.BRANCH):
                    if operands[0].isdigit():
                        target = int(operands, 0)
                    else:
                        op = _INDIRECT[op]
                encoding = code[site - start : end - start]
                return Block(start, body, op, site, end, mnemonic, target, encoding)
            body += 1
        return Block(start, body, Op.NEXT if body else Op.TRAP, end, end)


def disassemble(memory: Memory, address: int) -> str:
    code = memory.code(address, _LONGEST_INSTRUCTION)
    for _, _, mnemonic, operands in _PRINTER.disasm_lite(code, address, 1):
        return f"{mnemonic} {operands}".strip()
    return "(not code)"
