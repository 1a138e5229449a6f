"""Walks page tables in a copy of the machine's memory."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

ADDRESS_BITS = 0x000F_FFFF_FFFF_F000
PRESENT, ACCESSED_AND_DIRTY, LARGE = 1, 0x60, 0x80
TOP_LEVEL_SHIFT, PAGE_SHIFT = 39, 12
UPPER_HALF = 0xFFFF_8000_0000_0000


class Entry(NamedTuple):
    """A present entry of any level: how far a walk gets is what a prefetch times."""

    address: int
    shift: int
    bits: int

    @property
    def is_page(self) -> bool:
        return self.shift == PAGE_SHIFT or bool(self.bits & LARGE)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.address, self.shift, self.bits & ~ADDRESS_BITS & ~ACCESSED_AND_DIRTY

    def contents(self, memory: bytes) -> bytes:
        start = self.bits & ADDRESS_BITS
        return memory[start : start + (1 << self.shift)]


def table_at(memory: bytes, pointer: int) -> tuple[int, ...]:
    return struct.unpack_from("<512Q", memory, pointer & ADDRESS_BITS)


def walk(
    memory: bytes, pointer: int, start: int = 0, shift: int = TOP_LEVEL_SHIFT
) -> Iterator[Entry]:
    for index, bits in enumerate(table_at(memory, pointer)):
        if bits & PRESENT:
            address = start + (index << shift)
            entry = Entry(address | UPPER_HALF if address >> 47 else address, shift, bits)
            yield entry
            if not entry.is_page:
                yield from walk(memory, bits, address, shift - 9)
