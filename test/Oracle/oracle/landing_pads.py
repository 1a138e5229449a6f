"""Turns the exception tables into the flat list that `plain_throw` searches.

A real unwinder runs for longer than any window, which would hide every landing pad.
"""

import struct
from collections.abc import Iterator

from elftools.dwarf.callframe import FDE

from .errors import OracleError
from .image import Image
from .memory import Memory

_OMITTED = 0xFF
_ULEB128 = 0x01
_CAPACITY = 64  # Of `LandingPads` in plain.s.


class _Cursor:
    def __init__(self, memory: Memory, address: int) -> None:
        self._memory = memory
        self.address = address

    def byte(self) -> int:
        self.address += 1
        return self._memory.peek(self.address - 1, 1)[0]

    def uleb128(self) -> int:
        low = self.byte()
        return low if low < 0x80 else low - 0x80 + (self.uleb128() << 7)


def _call_sites(cursor: _Cursor, function: int) -> Iterator[tuple[int, int, int]]:
    pad_base = cursor.byte()
    if cursor.byte() != _OMITTED:
        cursor.uleb128()
    if (pad_base, cursor.byte()) != (_OMITTED, _ULEB128):
        raise OracleError("this encoding of exception tables is not modelled")
    length = cursor.uleb128()
    end = cursor.address + length
    while cursor.address < end:
        start, size, pad, _action = (cursor.uleb128() for _ in range(4))
        if pad:
            yield function + start, function + start + size, function + pad


def install_landing_pads(image: Image, memory: Memory) -> None:
    if not image.section(".gcc_except_table"):
        return
    sites = [
        site
        for entry in image.elf.get_dwarf_info().EH_CFI_entries()
        if isinstance(entry, FDE) and entry.lsda_pointer
        for site in _call_sites(
            _Cursor(memory, image.base + entry.lsda_pointer),
            image.base + entry["initial_location"],
        )
    ]
    if len(sites) >= _CAPACITY:
        raise OracleError(f"{len(sites)} call sites have landing pads; enlarge LandingPads")
    table = b"".join(struct.pack("<3Q", *site) for site in sites)
    memory.poke(image.symbols["LandingPads"], table)
