"""What differs from one C library to another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .site import Site
from .sources import Source


@dataclass(frozen=True)
class Libc:
    # Its own comes first, and then the others that a sysroot with it needs.
    sources: tuple[Source, ...]
    # Clang's name for a system that has it.
    target: str
    # The programs that its build needs, each with its Debian package.
    tools: Mapping[str, str]
    # Raises Failure, before anything is written, if it cannot be built there.
    check_site: Callable[[Site], None]
    install_headers: Callable[[Site], None]
    # The archive of functions that the compiler calls for what no instruction does.
    build_helpers: Callable[[Site], None]
    build: Callable[[Site], None]
    # CMake's settings for libc++ and libc++abi.
    cxx_settings: Mapping[str, str]
    # As in clang's -unwindlib.
    unwinder: str
    build_unwinder: Callable[[Site], None]

    @property
    def source(self) -> Source:
        return self.sources[0]
