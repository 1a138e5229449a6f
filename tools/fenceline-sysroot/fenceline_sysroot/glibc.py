"""Builds glibc from its sources as they are, with its loader and the modules that it loads."""

import re
import shutil
from pathlib import Path

from . import libgcc, llvm
from .libc import Libc
from .site import Site
from .sources import Source, Upstream
from .tools import Failure

_SOURCE = Source(
    "glibc",
    "2.44",
    "xz",
    "8c2b75d3118d2bf15fe4687af9f25553588a28de3328393c89a40bba5dfc8a53",
    upstream=Upstream(
        "https://ftp.gnu.org/gnu/glibc/glibc-2.44.tar.xz",
        "37f600f2bef3c5e8300147059568b2a2e40a7ad6ccc65ce942556d49429cc667",
    ),
)
LOADER = "lib64/ld-linux-x86-64.so.2"

_OPTIONS = (
    "--localstatedir=/var",
    # As distributions build it.
    "--enable-bind-now",
    "--enable-stack-protector=strong",
    # It has not met every warning of this clang.
    "--disable-werror",
    "--disable-build-nscd",
    "--disable-timezone-tools",
    "--without-gd",
    "--without-selinux",
    f"CC={llvm.CC_WITHOUT_UNWINDER}",
    "CFLAGS=-O2",
    # Only tests and translations need these.
    "CXX=false",
    "MSGFMT=:",
)

# Locales and time zones are the system's. So are the libraries that the sysroot lacks, but they
# are found by folder: the system's cache would lead to the system's libc.
_PARAMETERS = """\
build-programs = no
slibdir = $(prefix)/lib
rtlddir = $(prefix)/lib64
complocaledir = /usr/lib/locale
localedir = /usr/share/locale
zonedir = /usr/share/zoneinfo
localtime-file = /etc/localtime
user-defined-trusted-dirs = /usr/local/lib /usr/local/lib/x86_64-linux-gnu /lib/x86_64-linux-gnu \\
  /usr/lib/x86_64-linux-gnu /lib64 /usr/lib64 /lib /usr/lib
"""

# A randpoline's run-time registers its fork handler with libc, and the loader may import nothing.
# Retpolines need no run-time, and meet the same requirement.
_LOADER_WITHOUT_RANDPOLINES = "CFLAGS-rtld += --fenceline=$(FENCELINE),retpoline\n"


def build_folder(site: Site) -> Path:
    return site.work / "glibc"


def _check_site(site: Site) -> None:
    if odd := re.search(r"[^\w./+-]", str(site.root), re.ASCII):
        raise Failure(
            f"glibc's makefiles cannot take the {odd[0]!r} in {site.root}; choose a path of "
            "letters, digits and ._+-"
        )


def _install(site: Site, goal: str, *parts: str) -> None:
    """By way of another root, since some of its folders are the system's."""
    stage = site.work / "stage"
    site.run(["make", f"-j{site.jobs}", f"install_root={stage}", goal], build_folder(site))
    for part in parts:
        staged = stage / site.root.relative_to("/") / part
        # A link from an interrupted run would be in the way.
        for link in filter(Path.is_symlink, staged.rglob("*")):
            (site.root / part / link.relative_to(staged)).unlink(missing_ok=True)
        shutil.copytree(staged, site.root / part, symlinks=True, dirs_exist_ok=True)


def _install_headers(site: Site) -> None:
    folder = build_folder(site)
    folder.mkdir(exist_ok=True)
    has_randpolines = "__FENCELINE_RANDPOLINE__" in site.ask_compiler(
        "-dM", "-E", "-xc", "/dev/null"
    )
    (folder / "configparms").write_text(
        _PARAMETERS + (_LOADER_WITHOUT_RANDPOLINES if has_randpolines else "")
    )
    places = [f"--prefix={site.root}", f"--with-headers={site.root}/include"]
    tree = site.unpack(_SOURCE)
    # Debian leaves out the manual, but make still enters its folder.
    (tree / "manual").mkdir(exist_ok=True)
    (tree / "manual/Makefile").write_text(
        "subdir := manual\ninclude ../Makeconfig\ninclude ../Rules\n"
    )
    site.run([tree / "configure", *places, *_OPTIONS], folder)
    _install(site, "install-headers", "include")
    # It lists the functions that always fail, which is known only once all are compiled.
    (site.root / "include/gnu/stubs.h").touch()


def _build(site: Site) -> None:
    site.run(["make", f"-j{site.jobs}"], build_folder(site))
    _install(site, "install", "include", "lib", "lib64")
    site.link(f"lib/{Path(LOADER).name}", f"../{LOADER}")
    # In these scripts, a linker would put the sysroot before each whole path once more.
    for name in ("libc.so", "libm.so", "libm.a"):
        script = site.root / "lib" / name
        script.write_text(re.sub(rf"{re.escape(str(site.root))}/lib(64)?/", "", script.read_text()))


GLIBC = Libc(
    sources=(_SOURCE, libgcc.SOURCE, llvm.SOURCE),
    target="x86_64-unknown-linux-gnu",
    tools={"gawk": "gawk", "bison": "bison", "readelf": "binutils"},
    check_site=_check_site,
    install_headers=_install_headers,
    build_helpers=libgcc.build_helpers,
    build=_build,
    cxx_settings={
        "LIBCXXABI_HAS_CXA_THREAD_ATEXIT_IMPL": "ON",
        "LIBCXX_HAS_ATOMIC_LIB": "OFF",
        # A thread ends by unwinding, and `throw;` in a `catch (...)` has to let that go on.
        "LIBCXXABI_ADDITIONAL_COMPILE_FLAGS": "-D_Unwind_RaiseException=_Unwind_Resume_or_Rethrow",
    },
    unwinder="libgcc",
    build_unwinder=libgcc.build_unwinder,
)
