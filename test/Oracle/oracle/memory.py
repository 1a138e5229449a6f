"""An address space in which every access succeeds, is recorded and can be undone.

Unicorn sees physical frames only. An unmapped page gets a scratch frame on first use, so a
faulting access goes on, as it does on a wrong path. Code runs from copies of its pages, so a
store to the text changes what loads see but not what is executed.
"""

import ctypes
import mmap
from collections.abc import Iterator
from enum import Enum
from typing import Any

from unicorn import unicorn_const as uc
from unicorn.unicorn_py3.unicorn import Uc

from .errors import OracleError
from .layout import PAGE_SIZE, WORD_MASK

_OFFSET = PAGE_SIZE - 1
_SCRATCH = 64 << 20
_PHYSICAL_SIZE = 128 << 20


class FaultingLoads(Enum):
    """What a load from an unmapped page reads. Processors differ."""

    FORWARD = "forward"  # What a store on this wrong path put there, or else zero.
    ZERO = "zero"


def _pages(address: int, size: int) -> range:
    return range(address & ~_OFFSET, address + size, PAGE_SIZE)


class Memory:
    def __init__(self, cpu: Uc) -> None:
        self.faulting_loads = FaultingLoads.FORWARD
        # The address of every load and store is appended here.
        self.accesses: list[Any] = []
        # Address and size of each load, while this is a list.
        self.loads: list[tuple[int, int]] | None = None
        self.last_store: int | None = None
        self.last_fault: int | None = None
        self.has_forwarded = False
        # Physical address and former contents of each store.
        self.journal: list[tuple[int, bytes]] = []

        self._cpu = cpu
        self._bytes = mmap.mmap(-1, _PHYSICAL_SIZE)
        self._mapped: list[range] = []
        self._executable: list[tuple[range, bool]] = []
        self._frame_of: dict[int, int] = {}
        self._code_frame_of: dict[int, int] = {}
        self._page_of: dict[int, int] = {}
        self._free_frames = iter(range(0, _SCRATCH, PAGE_SIZE))
        self._free_scratch = iter(range(_SCRATCH, _PHYSICAL_SIZE, PAGE_SIZE))

        host = ctypes.addressof(ctypes.c_char.from_buffer(self._bytes))
        cpu.ctl_set_tlb_mode(uc.UC_TLB_VIRTUAL)
        cpu.mem_map_ptr(0, _PHYSICAL_SIZE, uc.UC_PROT_ALL, host)
        cpu.hook_add(uc.UC_HOOK_TLB_FILL, self._on_tlb_miss)

    def map(self, address: int, size: int, executable: bool = False) -> None:
        self._mapped.append(_pages(address, size))
        self.protect(address, size, executable)

    def protect(self, address: int, size: int, executable: bool) -> None:
        pages = _pages(address, size)
        if executable or any(
            allowed and pages.start < other.stop and other.start < pages.stop
            for other, allowed in self._executable
        ):
            self._executable.insert(0, (pages, executable))
            self._forget_code()

    def pages_in_use(self, address: int, size: int) -> list[int]:
        return [page for page in _pages(address, size) if page in self._frame_of]

    def is_executable(self, address: int) -> bool:
        page = address & ~_OFFSET
        return next((allowed for pages, allowed in self._executable if page in pages), False)

    def start_recording(self) -> None:
        """Until this is called, code runs at full speed and nothing can be undone."""
        self._cpu.hook_add(uc.UC_HOOK_MEM_READ, self._on_load)
        self._cpu.hook_add(uc.UC_HOOK_MEM_WRITE, self._on_store)
        self.journal.clear()
        self._forget_code()

    def code(self, address: int, size: int) -> bytes:
        """The instruction bytes at an address, up to the end of executable memory."""
        data = b""
        for page in _pages(address, size):
            if not self.is_executable(page):
                break
            frame = self._code_frame(page)
            data += self._bytes[frame : frame + PAGE_SIZE]
        return data[address & _OFFSET :][:size]

    def peek(self, address: int, size: int) -> bytes:
        """Reads without being observed."""
        return b"".join(self._bytes[start:end] for start, end in self._spans(address, size))

    def poke(self, address: int, data: bytes) -> None:
        """Writes without being observed."""
        for start, end in self._spans(address, len(data)):
            self.journal.append((start, self._bytes[start:end]))
            self._bytes[start:end], data = data[: end - start], data[end - start :]

    def load(self, address: int, size: int) -> int:
        """A load by an instruction that is modelled outside Unicorn."""
        self._on_load(self._cpu, 0, self._physical(address), size, 0, None)
        return int.from_bytes(self.peek(address, size), "little")

    def store(self, address: int, size: int, value: int) -> None:
        """A store by an instruction that is modelled outside Unicorn."""
        self._on_store(self._cpu, 0, self._physical(address), size, 0, None)
        self.poke(address, value.to_bytes(size, "little"))

    def undo(self, mark: int) -> None:
        """Takes back stores until the journal is `mark` entries long."""
        while len(self.journal) > mark:
            start, data = self.journal.pop()
            self._bytes[start : start + len(data)] = data

    def former_contents(self, address: int, size: int, mark: int) -> Iterator[bytes]:
        """What a location held before each store to it since `mark`, newest first."""
        cells = [cell for span in self._spans(address, size) for cell in range(*span)]
        value = bytearray(self.peek(address, size))
        for start, data in reversed(self.journal[mark:]):
            hits = [
                (n, cell - start) for n, cell in enumerate(cells) if 0 <= cell - start < len(data)
            ]
            for position, offset in hits:
                value[position] = data[offset]
            if hits:
                yield bytes(value)

    def release_scratch(self) -> None:
        """Recycles the frames of unmapped pages. Stores to them must have been undone."""
        self._frame_of = {page: at for page, at in self._frame_of.items() if at < _SCRATCH}
        self._free_scratch = iter(range(_SCRATCH, _PHYSICAL_SIZE, PAGE_SIZE))
        self._cpu.ctl(uc.UC_CTL_TLB_FLUSH, uc.UC_CTL_IO_WRITE)

    def _forget_code(self) -> None:
        # Translations are keyed by frame, so fresh frames retire them all.
        self._code_frame_of.clear()
        self._cpu.ctl(uc.UC_CTL_TLB_FLUSH, uc.UC_CTL_IO_WRITE)

    def _allocate(self, frames: Iterator[int], page: int) -> int:
        frame = next(frames, None)
        if frame is None:
            raise OracleError("the program touches more pages than the emulator has")
        self._page_of[frame] = page
        return frame

    def _physical(self, address: int) -> int:
        page = address & ~_OFFSET
        if page not in self._frame_of:
            mapped = any(page in pages for pages in self._mapped)
            frames = self._free_frames if mapped else self._free_scratch
            self._frame_of[page] = self._allocate(frames, page)
        return self._frame_of[page] | address & _OFFSET

    def _code_frame(self, page: int) -> int:
        if page not in self._code_frame_of:
            frame = self._code_frame_of[page] = self._allocate(self._free_frames, page)
            if self.is_executable(page):
                self._bytes[frame : frame + PAGE_SIZE] = self.peek(page, PAGE_SIZE)
        return self._code_frame_of[page]

    def _spans(self, address: int, size: int) -> Iterator[tuple[int, int]]:
        while size:
            length = min(size, PAGE_SIZE - (address & _OFFSET))
            start = self._physical(address)
            yield start, start + length
            address, size = (address + length) & WORD_MASK, size - length

    def _on_tlb_miss(self, _cpu: Uc, page: int, access: int, entry: Any, _data: None) -> bool:
        if access == uc.UC_MEM_FETCH:
            entry.paddr, entry.perms = self._code_frame(page), uc.UC_PROT_EXEC
        else:
            entry.paddr, entry.perms = self._physical(page), uc.UC_PROT_READ | uc.UC_PROT_WRITE
        return True

    def _on_load(
        self, _cpu: Uc, _access: int, at: int, size: int, _value: int, _data: None
    ) -> None:
        address = self._page_of[at & ~_OFFSET] | at & _OFFSET
        self.accesses.append(address)
        if self.loads is not None:
            self.loads.append((address, size))
        if at >= _SCRATCH:
            self.last_fault = address
            if any(self.peek(address, size)):
                self.has_forwarded = True
                if self.faulting_loads is FaultingLoads.ZERO:
                    self.poke(address, bytes(size))

    def _on_store(
        self, _cpu: Uc, _access: int, at: int, size: int, _value: int, _data: None
    ) -> None:
        address = self._page_of[at & ~_OFFSET] | at & _OFFSET
        self.accesses.append(address)
        self.last_store = address
        if at >= _SCRATCH:
            self.last_fault = address
        if (at & _OFFSET) + size <= PAGE_SIZE:
            self.journal.append((at, self._bytes[at : at + size]))
        else:
            self.journal += [(a, self._bytes[a:b]) for a, b in self._spans(address, size)]
