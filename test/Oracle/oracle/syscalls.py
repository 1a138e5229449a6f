"""The few Linux system calls with which a constructor sets up code at run time."""

import mmap
import random
from collections.abc import Callable

from unicorn import x86_const as x86
from unicorn.unicorn_py3.unicorn import Uc

from .errors import OracleError
from .layout import MMAP_BASE, PAGE_SIZE
from .memory import Memory

_ARGUMENTS = [getattr(x86, f"UC_X86_REG_{name}") for name in ("RDI", "RSI", "RDX", "R10", "R8")]
_MAP_FIXED = 0x10
_MREMAP_FIXED = 0x2


class Kernel:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._random = random.Random(0)
        self._next_mapping = MMAP_BASE
        self._handlers: dict[int, Callable[..., int]] = {
            9: self._mmap,
            10: self._mprotect,
            11: self._munmap,
            25: self._mremap,
            318: self._getrandom,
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
        self._memory.protect(address, size, bool(protection & mmap.PROT_EXEC))
        return 0

    def _munmap(self, address: int, size: int, *_: int) -> int:
        return self._mprotect(address, size, 0)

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
