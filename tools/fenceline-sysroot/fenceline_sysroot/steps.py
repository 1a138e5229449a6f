"""What goes into a sysroot, in order. Each step may be run again after an interruption."""

import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from .site import Site
from .sources import Source
from .tools import Failure, capture

TARGET = "x86_64-unknown-linux-musl"
MUSL = Source(
    "musl", "1.2.3", "gz", "7d5b0b6062521e4627e099e4c9dc8248d32a30285e959b7eecaa780cf8cfd4a4"
)
LLVM = Source(
    "llvm-toolchain-19",
    "19.1.7",
    "xz",
    "ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce",
    ("cmake", "compiler-rt", "libcxx", "libcxxabi", "libunwind", "llvm/cmake", "runtimes"),
)

# Clang looks for its own headers and for compiler-rt in one folder.
_RESOURCES = "lib/clang"
_CONFIG = f"""\
# Written by fenceline-sysroot.
--target={TARGET}
--sysroot=<CFGDIR>
--dyld-prefix=<CFGDIR>
-resource-dir=<CFGDIR>/{_RESOURCES}
-rtlib=compiler-rt
-unwindlib=libunwind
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


def _get_sources(site: Site) -> None:
    site.unpack(MUSL)
    site.unpack(LLVM)


def _link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _copy_linux_headers(site: Site) -> None:
    for name in ("linux", "asm-generic", "asm"):
        places = [Path("/usr/include", level, name) for level in ("x86_64-linux-gnu", "")]
        found = next(filter(Path.is_dir, places), None)
        if found is None:
            raise Failure(f"/usr/include has no {name}; install the Debian package linux-libc-dev")
        shutil.copytree(found, site.root / "include" / name, dirs_exist_ok=True)


def _make_musl(site: Site, *goals: str) -> None:
    """Its makefile cannot take a space in a path, so all are relative."""
    up = "../../.."
    builtins = f"{up}/{_RESOURCES}/lib/{TARGET}/libclang_rt.builtins.a"
    variables = [f"DESTDIR={up}", f"LIBCC={builtins}", "AR=fenceline-llvm-ar"]
    command = ["make", f"-j{site.jobs}", *variables, "RANLIB=fenceline-llvm-ranlib", *goals]
    site.run(command, site.unpack(MUSL))


def _write_compilers(site: Site) -> None:
    """Scripts, since neither make nor CMake can keep a space in a compiler's flags."""
    (site.root / "clang.cfg").write_text(_CONFIG)
    for name in ("cc", "c++"):
        command = [str(site.commands / f"fenceline-{name}"), f"--config={site.root}/clang.cfg"]
        script = site.work / f"sysroot-{name}"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)


def _install_headers(site: Site) -> None:
    _write_compilers(site)
    resources = capture([str(site.commands / "fenceline-cc"), "-print-resource-dir"]).strip()
    _link(site.root / _RESOURCES / "include", f"{resources}/include")
    _copy_linux_headers(site)
    musl = site.unpack(MUSL)
    # A signal handler takes this label for the start of a range, so a fence may follow it.
    with (musl / "src/thread/x86_64/syscall_cp.s").open("a") as assembly:
        assembly.write(".type __cp_begin, @function\n")
    site.run(["./configure", "--prefix=", "--disable-wrapper", "CC=sysroot-cc", "CFLAGS=-O2"], musl)
    _make_musl(site, "install-headers")


def _build_with_cmake(site: Site, part: str, prefix: Path, **settings: str) -> None:
    folder = site.work / Path(part).name
    for language, compiler in (("C", "cc"), ("ASM", "cc"), ("CXX", "c++")):
        settings[f"CMAKE_{language}_COMPILER"] = str(site.work / f"sysroot-{compiler}")
        settings[f"CMAKE_{language}_COMPILER_TARGET"] = TARGET
    settings |= {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": str(prefix),
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        # No program can be linked until all is built.
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_DISABLE_FIND_PACKAGE_LLVM": "ON",
        "CMAKE_DISABLE_FIND_PACKAGE_Clang": "ON",
        "LLVM_INCLUDE_TESTS": "OFF",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    site.run(["cmake", "-GNinja", "-S", site.unpack(LLVM) / part, "-B", folder, *definitions])
    site.run(["ninja", f"-j{site.jobs}", "install"], folder)


def _build_builtins(site: Site) -> None:
    _build_with_cmake(
        site,
        "compiler-rt/lib/builtins",
        site.root / _RESOURCES,
        COMPILER_RT_BUILD_CRT="OFF",
        COMPILER_RT_DEFAULT_TARGET_ONLY="ON",
        LLVM_ENABLE_PER_TARGET_RUNTIME_DIR="ON",
    )
    # CMake's rule for these two cannot take a space in a path.
    for name in ("crtbegin", "crtend"):
        source = site.unpack(LLVM) / f"compiler-rt/lib/builtins/{name}.c"
        output = site.root / _RESOURCES / "lib" / TARGET / f"clang_rt.{name}.o"
        flags = ["-O2", "-fPIC", "-DCRT_HAS_INITFINI_ARRAY"]
        site.run(["sysroot-cc", *flags, "-c", source, "-o", output])


def _build_musl(site: Site) -> None:
    _make_musl(site, "install-libs")
    _link(site.root / "lib/ld-musl-x86_64.so.1", "libc.so")
    # Otherwise the loader would look among the system's libraries.
    (site.root / "etc").mkdir(exist_ok=True)
    (site.root / "etc/ld-musl-x86_64.path").write_text(f"{site.root / 'lib'}\n")


def _link_shared(site: Site, name: str, *flags: str) -> None:
    """From the archive's objects, which halves the time to compile."""
    library = site.root / "lib" / name
    whole = ["-Wl,--whole-archive", f"{library}.a", "-Wl,--no-whole-archive"]
    command = ["sysroot-cc", "-shared", *flags, *whole]
    site.run([*command, f"-Wl,-soname,{name}.so.1", "-o", f"{library}.so.1"])
    _link(library.with_suffix(".so"), f"{name}.so.1")


def _build_cxx_libraries(site: Site) -> None:
    libraries = ("LIBUNWIND", "LIBCXXABI", "LIBCXX")
    _build_with_cmake(
        site,
        "runtimes",
        site.root,
        LLVM_ENABLE_RUNTIMES=";".join(libraries).lower(),
        LIBCXX_ENABLE_STATIC_ABI_LIBRARY="ON",
        LIBCXX_HAS_MUSL_LIBC="ON",
        LIBCXX_INCLUDE_BENCHMARKS="OFF",
        LIBCXXABI_HAS_CXA_THREAD_ATEXIT_IMPL="OFF",
        **{f"{library}_ENABLE_SHARED": "OFF" for library in libraries},
        **{f"{library}_USE_COMPILER_RT": "ON" for library in libraries},
    )
    _link_shared(site, "libunwind", "-unwindlib=none")
    _link_shared(site, "libc++")


def _check(site: Site) -> None:
    (site.work / "sample.cpp").write_text(_SAMPLE)
    compiler = ["sysroot-c++", "-O2"]
    site.run([*compiler, "-c", "sample.cpp"])
    for name, flags in (("dynamic", ()), ("static", ("-static",))):
        site.run([*compiler, *flags, "sample.o", "-o", name])
        site.run([site.work / name])
    audit = ["fenceline-audit", f"--require={site.selection}", "--strict", "--with-libraries"]
    site.run([*audit, "dynamic", "static"])


STEPS: tuple[tuple[str, Callable[[Site], None]], ...] = (
    ("sources", _get_sources),
    ("headers", _install_headers),
    ("compiler-rt", _build_builtins),
    ("musl", _build_musl),
    ("libunwind and libc++", _build_cxx_libraries),
    ("a program that uses them, and its audit", _check),
)
