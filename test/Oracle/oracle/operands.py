"""Reads and writes the operands of instructions that are modelled outside Unicorn."""

import re
from typing import Any

from capstone import x86_const as cs  # type: ignore[import-untyped]
from unicorn import x86_const as x86
from unicorn.unicorn_py3.unicorn import Uc

from .layout import THREAD_POINTER, WORD_MASK
from .memory import Memory


def low_bytes(value: int, size: int) -> int:
    return value & ((1 << 8 * size) - 1)


def signed(value: int, size: int) -> int:
    sign = 1 << (8 * size - 1)
    return (value ^ sign) - sign


def _register(name: str) -> int:
    number: int = getattr(x86, "UC_X86_REG_" + name.upper().replace("(", "").replace(")", ""))
    return number


class Operands:
    """One instruction's operands, numbered in Intel's order: the destination first."""

    def __init__(self, cpu: Uc, memory: Memory, instruction: Any) -> None:
        self.memory = memory
        self._cpu = cpu
        self._instruction = instruction
        self._operands = instruction.operands

    def __len__(self) -> int:
        return len(self._operands)

    def size(self, position: int) -> int:
        return int(self._operands[position].size)

    def register(self, name: str) -> int:
        value = self._cpu.reg_read(_register(name))
        if isinstance(value, tuple):  # An x87 register: mantissa and exponent.
            return int(value[0] | value[1] << 64)
        return int(value)

    def set_register(self, name: str, value: int) -> None:
        # A 32-bit result clears the upper half, which Unicorn's `reg_write` would keep.
        whole = re.sub(r"^e(..)$|^r(\d+)d$", r"r\1\2", name)
        self._cpu.reg_write(_register(whole), value)

    def index(self, position: int) -> int:
        index = self._operands[position].mem.index
        return self.register(self._instruction.reg_name(index)) if index else 0

    def index_size(self, position: int) -> int:
        """The size of a gather's index register."""
        return (
            32 if self._instruction.reg_name(self._operands[position].mem.index)[0] == "y" else 16
        )

    def address(self, position: int, index: int | None = None) -> int:
        """The effective address. A gather passes each lane's `index` in turn."""
        mem = self._operands[position].mem
        address: int = mem.disp + mem.scale * (self.index(position) if index is None else index)
        if mem.base == cs.X86_REG_RIP:
            address += self._instruction.address + self._instruction.size
        elif mem.base:
            address += self.register(self._instruction.reg_name(mem.base))
        if mem.segment == cs.X86_REG_FS:
            address += THREAD_POINTER
        return address & WORD_MASK

    def read(self, position: int) -> int:
        operand = self._operands[position]
        if operand.type == cs.X86_OP_IMM:
            return int(operand.imm)
        if operand.type == cs.X86_OP_MEM:
            return self.memory.load(self.address(position), operand.size)
        return self.register(self._instruction.reg_name(operand.reg))

    def write(self, position: int, value: int) -> None:
        """Writes as a VEX instruction does: the rest of the register is cleared."""
        operand = self._operands[position]
        value = low_bytes(value, operand.size)
        if operand.type == cs.X86_OP_MEM:
            self.memory.store(self.address(position), operand.size, value)
        else:
            self.set_register(self._instruction.reg_name(operand.reg).replace("xmm", "ymm"), value)
