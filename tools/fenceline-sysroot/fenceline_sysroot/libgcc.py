"""Builds GCC's run-time library with clang, by its own makefile but without the rest of GCC.

glibc loads libgcc_s.so.1 to cancel a thread, and the system's programs and libraries need it too.
LLVM's unwinder cannot stand in: a program linked with -static-libgcc has a private copy of GCC's,
and hands that copy's data to the shared one. Nor can compiler-rt: glibc's libm counts on the
arithmetic for _Float128 to heed the rounding mode, and to raise exceptions.
"""

import shutil
from pathlib import Path

from . import llvm
from .site import Site
from .sources import Source, Upstream

SOURCE = Source(
    "gcc-14",
    "14.2.0",
    "gz",
    "e162a5ef3f0077ecae598c6556908d2ab80841532df3398072a96a6df6e6aa29",
    (
        *("libgcc", "include", "config*", "install-sh", "mkinstalldirs", "move-if-change"),
        *("gcc/BASE-VER", "gcc/*.h", "gcc/common/config/i386", "gcc/config/i386/cpuid.h"),
    ),
    Upstream(
        "https://ftp.gnu.org/gnu/gcc/gcc-14.2.0/gcc-14.2.0.tar.xz",
        "a7b39bc69cbf9e25826c5a60ab26477001f7c08d85cec04bc0e29cabed6f3cc9",
    ),
    inner_tarball="gcc-14.2.0-dfsg.tar.xz",
)

_OPTIONS = (
    "--build=x86_64-linux-gnu",
    "--host=x86_64-linux-gnu",
    "--disable-cet",
    "--disable-decimal-float",
    "--disable-gcov",
    f"CC={llvm.CC_WITHOUT_UNWINDER}",
    "CFLAGS=-O2",
    "LDFLAGS=-Wl,-z,defs",
)

_FLAGS = (
    "-DIN_GCC -DIN_LIBGCC2 -DUSE_ELF_SYMVER -fPIC -w",
    # GCC would predefine most of it, and so not every file includes it.
    "-include tm.h",
    # These are errors in clang alone.
    "-Wno-invalid-gnu-asm-cast -Wno-implicit-function-declaration",
    # Clang lacks three of GCC's machine modes. The stand-ins are passed in the same way.
    "-D__libgcc_cmp_return__=__word__ -D__libgcc_shift_count__=__word__ -DBF=HF",
    "-Xclang -fnative-half-arguments-and-returns",
)

_VARIABLES = (
    f"LIBGCC2_CFLAGS={' '.join(_FLAGS)}",
    # It clears the stack below its own frame, and so must not call memset.
    "CFLAGS-strub.c=-fno-builtin",
    # No start-up files, and none of the assembly that only GCC's own code calls.
    "EXTRA_PARTS=",
    "LIB2ADD_ST=",
)

# The original reads the rounding mode with an operand modifier that only GCC knows.
_SOFT_FLOAT = """\
#include "config/i386/sfp-machine.h"
#undef FP_INIT_ROUNDMODE
#define FP_INIT_ROUNDMODE (_fcw = __builtin_ia32_stmxcsr())
"""


def _stand_in_for_gcc(folder: Path, tree: Path) -> None:
    """The files that libgcc's makefile takes from GCC's build folder."""
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("libgcc_target.h"), folder / "tm.h")
    (folder / "tconfig.h").write_text('#define USED_FOR_TARGET\n#include "ansidecl.h"\n')
    (folder / "libgcc.mvars").touch()
    (folder / "cpuid.h").symlink_to(tree / "gcc/config/i386/cpuid.h")


def _build_folder(site: Site) -> Path:
    return site.work / "gcc" / site.target / "libgcc"


def _make(site: Site, *names: str) -> None:
    site.run(["make", f"-j{site.jobs}", *_VARIABLES, *names], _build_folder(site))


def build_helpers(site: Site) -> None:
    """This needs only glibc's headers."""
    tree, folder = site.unpack(SOURCE), _build_folder(site)
    shutil.rmtree(site.work / "gcc", ignore_errors=True)
    folder.mkdir(parents=True)
    _stand_in_for_gcc(site.work / "gcc/gcc", tree)
    site.run([tree / "libgcc/configure", *_OPTIONS], folder)
    (folder / "sfp-machine.h").write_text(_SOFT_FLOAT)
    _make(site, "libgcc.a")
    # Under this name, clang links it with no installation of GCC in sight.
    builtins = llvm.builtins_in(site, Path(llvm.RESOURCES))
    (site.root / builtins).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / "libgcc.a", site.root / builtins)
    site.link("lib/libgcc.a", f"../{builtins}")


def build_unwinder(site: Site) -> None:
    _make(site, "libgcc_s.so", "libgcc_eh.a")
    for name in ("libgcc_s.so.1", "libgcc_eh.a"):
        shutil.copy(_build_folder(site) / name, site.root / "lib")
    site.link("lib/libgcc_s.so", "libgcc_s.so.1")
