"""The few Linux system calls that set up code at run time, or open and close the vault."""

import mmap
import random
from collections.abc import Callable, Mapping
from typing import NamedTuple

from unicorn import x86_const as x86
from unicorn.unicorn_py3.unicorn import Uc

from .errors import OracleError
from .layout import HIDDEN, MMAP_BASE, PAGE_SIZE
from .memory import Memory

_ARGUMENTS = [getattr(x86, f"UC_X86_REG_{name}") for name in ("RDI", "RSI", "RDX", "R10", "R8")]
_MAP_FIXED = 0x10
_MREMAP_FIXED = 0x2
# rt_sigprocmask, madvise, munlock, unshare and mlock2.
_WITHOUT_EFFECT = (14, 28, 150, 272, 325)


class Protection(NamedTuple):
    """Never changed in place, so that saving it is free."""

    # What each closed page holds. Loads from it see zeros: the CPU has no Meltdown.
    closed: Mapping[int, bytes] = {}
    # Whether the latest change gave access, as a gate's does on the way in.
    is_open: bool = False


class Kernel:
    def __init__(self, memory: Memory) -> None:
        self.protection = Protection()
        self._memory = memory
        self._random = random.Random(0)
        self._next_mapping = MMAP_BASE
        self._handlers: dict[int, Callable[..., int]] = {
            0: self._read,
            9: self._mmap,
            10: self._mprotect,
            11: self._munmap,
            25: self._mremap,
            318: self._getrandom,
            **dict.fromkeys(_WITHOUT_EFFECT, lambda *_: 0),
        }

    def on_syscall(self, cpu: Uc, _data: None) -> None:
        number = cpu.reg_read(x86.UC_X86_REG_RAX)
        if number not in self._handlers:
            raise OracleError(f"system call {number} is not modelled")
        result = self._handlers[number](*map(cpu.reg_read, _ARGUMENTS))
        cpu.reg_write(x86.UC_X86_REG_RAX, result)

    def _mmap(self, address: int, size: int, protection: int, flags: int, *_: int) -> int:
        if not address:
            address = self._next_mapping
            self._next_mapping += (size // PAGE_SIZE + 2) * PAGE_SIZE
        self._memory.map(address, size, bool(protection & mmap.PROT_EXEC))
        if flags & _MAP_FIXED:
            self._memory.poke(address, bytes(size))
        return address

    def _mprotect(self, address: int, size: int, protection: int, *_: int) -> int:
        memory = self._memory
        memory.protect(address, size, bool(protection & mmap.PROT_EXEC))
        closed = dict(self.protection.closed)
        for page in memory.pages_in_use(address, size):
            if protection and page in closed:
                memory.poke(page, closed.pop(page))
            elif not protection and page not in closed:
                closed[page] = memory.peek(page, PAGE_SIZE)
                memory.poke(page, bytes(PAGE_SIZE))
        self.protection = Protection(closed, bool(protection))
        return 0

    def _read(self, _file: int, buffer: int, size: int, *_: int) -> int:
        """Every file holds the secret."""
        self._memory.poke(buffer, self._memory.peek(HIDDEN, size))
        return size

    def _munmap(self, address: int, size: int, *_: int) -> int:
        self._memory.protect(address, size, False)
        return 0

    def _mremap(self, old: int, old_size: int, size: int, flags: int, new: int) -> int:
        if not flags & _MREMAP_FIXED:
            raise OracleError("mremap is modelled only with MREMAP_FIXED")
        self._memory.map(new, size, self._memory.is_executable(old))
        self._memory.poke(new, self._memory.peek(old, min(size, old_size)))
        self._munmap(old, old_size)
        return new

    def _getrandom(self, buffer: int, size: int, *_: int) -> int:
        self._memory.poke(buffer, self._random.randbytes(size))
        return size
