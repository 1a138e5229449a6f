"""Builds musl, which is the C library, the loader and the start-up files."""

from pathlib import Path

from . import llvm
from .libc import Libc
from .site import Site
from .sources import Source, Upstream

_SOURCE = Source(
    "musl",
    "1.2.6",
    "gz",
    "d585fd3b613c66151fc3249e8ed44f77020cb5e6c1e635a616d3f9f82460512a",
    upstream=Upstream("https://musl.libc.org/releases/musl-1.2.6.tar.gz"),
)


def _make(site: Site, *goals: str) -> None:
    """Its makefile cannot take a space in a path, so all are relative."""
    root = Path("../../..")
    builtins = llvm.builtins_in(site, root / llvm.RESOURCES)
    variables = [f"DESTDIR={root}", f"LIBCC={builtins}", "AR=fenceline-llvm-ar"]
    command = ["make", f"-j{site.jobs}", *variables, "RANLIB=fenceline-llvm-ranlib", *goals]
    site.run(command, site.unpack(_SOURCE))


def _install_headers(site: Site) -> None:
    options = ["--prefix=", "--disable-wrapper", "CC=sysroot-cc", "CFLAGS=-O2"]
    site.run(["./configure", *options], site.unpack(_SOURCE))
    _make(site, "install-headers")


def _build(site: Site) -> None:
    _make(site, "install-libs")
    site.link("lib/ld-musl-x86_64.so.1", "libc.so")
    # Otherwise the loader would look among the system's libraries.
    (site.root / "etc").mkdir(exist_ok=True)
    (site.root / "etc/ld-musl-x86_64.path").write_text(f"{site.root / 'lib'}\n")


MUSL = Libc(
    sources=(_SOURCE, llvm.SOURCE),
    target="x86_64-unknown-linux-musl",
    tools={},
    check_site=lambda _: None,
    install_headers=_install_headers,
    build_helpers=llvm.build_builtins,
    build=_build,
    cxx_settings={"LIBCXX_HAS_MUSL_LIBC": "ON", "LIBCXXABI_HAS_CXA_THREAD_ATEXIT_IMPL": "OFF"},
    unwinder="libunwind",
    build_unwinder=llvm.build_unwinder,
)
