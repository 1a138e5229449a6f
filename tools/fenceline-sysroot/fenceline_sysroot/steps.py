"""What goes into a sysroot, in order. Each step may be run again after an interruption."""

import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import llvm
from .libc import Libc
from .site import Site
from .tools import Failure

Step = tuple[str, Callable[[Site], None]]

_CONFIG = """\
# Written by fenceline-sysroot.
--target={target}
--sysroot=<CFGDIR>
--dyld-prefix=<CFGDIR>
-resource-dir=<CFGDIR>/{resources}
-rtlib=compiler-rt
-unwindlib={unwinder}
-stdlib=libc++
-stdlib++-isystem<CFGDIR>/include/c++/v1
$-L<CFGDIR>/lib
"""

# It throws across threads, and so links much of each library.
_SAMPLE = """\
#include <future>
#include <iostream>
int main() {
  try {
    std::async(std::launch::async, [] { throw std::runtime_error("thrown"); }).get();
  } catch (const std::exception &Caught) {
    return !(std::cout << Caught.what() << std::endl);
  }
  return 1;
}
"""


def _get_sources(libc: Libc, site: Site) -> None:
    for source in libc.sources:
        site.unpack(source)


def _copy_linux_headers(site: Site) -> None:
    for name in ("linux", "asm-generic", "asm"):
        places = [Path("/usr/include", level, name) for level in ("x86_64-linux-gnu", "")]
        found = next(filter(Path.is_dir, places), None)
        if found is None:
            raise Failure(f"/usr/include has no {name}; install the Debian package linux-libc-dev")
        shutil.copytree(found, site.root / "include" / name, dirs_exist_ok=True)


def _write_compilers(libc: Libc, site: Site) -> None:
    """Scripts, since neither make nor CMake can keep a space in a compiler's flags."""
    config = _CONFIG.format(target=site.target, resources=llvm.RESOURCES, unwinder=libc.unwinder)
    (site.root / "clang.cfg").write_text(config)
    for name in ("cc", "c++"):
        command = [str(site.commands / f"fenceline-{name}"), f"--config={site.root}/clang.cfg"]
        script = site.work / f"sysroot-{name}"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)


def _install_headers(libc: Libc, site: Site) -> None:
    _write_compilers(libc, site)
    resources = site.ask_compiler("-print-resource-dir").strip()
    site.link(f"{llvm.RESOURCES}/include", f"{resources}/include")
    _copy_linux_headers(site)
    libc.install_headers(site)


def _build_helpers(libc: Libc, site: Site) -> None:
    libc.build_helpers(site)
    llvm.build_start_files(site)


def _build_cxx_libraries(libc: Libc, site: Site) -> None:
    llvm.build_atomics(site)
    llvm.build_cxx(site, libc.cxx_settings)


def _is_own_elf(path: Path) -> bool:
    if path.is_symlink():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _check(site: Site) -> None:
    (site.work / "sample.cpp").write_text(_SAMPLE)
    compiler = ["sysroot-c++", "-O2"]
    site.run([*compiler, "-c", "sample.cpp"])
    for name, flags in (("dynamic", ()), ("static", ("-static",))):
        site.run([*compiler, *flags, "sample.o", "-o", name])
        site.run([site.work / name])
    audit = ["fenceline-audit", f"--require={site.selection}", "--strict"]
    site.run([*audit, "--with-libraries", "dynamic", "static"])
    # Some are loaded only on demand.
    site.run([*audit, *filter(_is_own_elf, sorted((site.root / "lib").rglob("*.so*")))])


def steps_for_c(libc: Libc) -> list[Step]:
    return [
        ("sources", partial(_get_sources, libc)),
        ("headers", partial(_install_headers, libc)),
        ("the compiler's helpers", partial(_build_helpers, libc)),
        (libc.source.package, libc.build),
        (libc.unwinder, libc.build_unwinder),
    ]


def all_steps(libc: Libc) -> list[Step]:
    return [
        *steps_for_c(libc),
        ("libatomic and libc++", partial(_build_cxx_libraries, libc)),
        ("a program that uses them, and its audit", _check),
    ]
