"""Paging with PCID and global pages, by the rules of Intel's manual (volume 3, "Invalidation of
TLBs and Paging-Structure Caches"). The TLB evicts nothing unless those rules say that it must."""

import struct
from collections.abc import Callable

ADDRESS = 0x000F_FFFF_FFFF_F000
KEEP = 1 << 63
PGE, PCIDE = 1 << 7, 1 << 17
LARGE, GLOBAL = 0x80, 0x100
EVERY_PCID = -1


class Paging:
    def __init__(self, read: Callable[[int, int], bytearray], cr3: int) -> None:
        self._read = read
        self.cr3, self.cr4 = cr3, PGE
        self.cached: dict[tuple[int, int], int] = {}
        self.flushes = 0

    @property
    def pcid(self) -> int:
        return self.cr3 & 0xFFF if self.cr4 & PCIDE else 0

    def walk(self, page: int) -> int | None:
        """The last entry, as if it were for a small page."""
        entry = self.cr3
        for shift in (39, 30, 21, 12):
            at = (entry & ADDRESS) + 8 * (page >> shift & 511)
            (entry,) = struct.unpack("<Q", self._read(at, 8))
            if not entry & 1:
                return None
            if entry & LARGE:
                return int(entry) + page % (1 << shift)
        return entry

    def translate(self, page: int) -> int | None:
        for tag in (self.pcid, EVERY_PCID):
            if (tag, page) in self.cached:
                return self.cached[tag, page]
        if (entry := self.walk(page)) is None:
            return None
        tag = EVERY_PCID if entry & GLOBAL and self.cr4 & PGE else self.pcid
        self.cached[tag, page] = entry & ADDRESS
        return entry & ADDRESS

    def pages_in_reach(self) -> list[int]:
        return [page for tag, page in self.cached if tag in (self.pcid, EVERY_PCID)]

    def write_cr3(self, value: int) -> None:
        assert self.cr4 & PCIDE or not value & KEEP, "#GP: bit 63 of CR3 without PCID"
        self.cr3 = value & ~KEEP
        if not value & KEEP:
            self.flushes += 1
            self.cached = {key: to for key, to in self.cached.items() if key[0] != self.pcid}

    def write_cr4(self, value: int) -> None:
        assert not (value & ~self.cr4 & PCIDE and self.cr3 & 0xFFF), "#GP: PCID turned on in use"
        if (value ^ self.cr4) & PGE or self.cr4 & ~value & PCIDE:
            self.cached.clear()
        self.cr4 = value

    def invlpg(self, address: int) -> None:
        for tag in (self.pcid, EVERY_PCID):
            self.cached.pop((tag, address & ~0xFFF), None)
