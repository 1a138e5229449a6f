"""Builds LLVM's run-time libraries: compiler-rt, libunwind and libc++."""

from collections.abc import Mapping
from pathlib import Path

from .site import Site
from .sources import Source, Upstream

SOURCE = Source(
    "llvm-toolchain-19",
    "19.1.7",
    "xz",
    "ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce",
    ("cmake", "compiler-rt", "libcxx", "libcxxabi", "libunwind", "llvm/cmake", "runtimes"),
    Upstream(
        "https://github.com/llvm/llvm-project/releases/download/llvmorg-19.1.7/"
        "llvm-project-19.1.7.src.tar.xz",
        "82401fea7b79d0078043f7598b835284d6650a75b93e64b6f761ea7b63097501",
    ),
)

# Clang looks for its own headers and for compiler-rt in one folder.
RESOURCES = "lib/clang"
# For what is linked before there is an unwinder.
CC_WITHOUT_UNWINDER = (
    "sysroot-cc --start-no-unused-arguments -unwindlib=none --end-no-unused-arguments"
)


def builtins_in(site: Site, resources: Path) -> Path:
    return resources / "lib" / site.target / "libclang_rt.builtins.a"


def _build_with_cmake(site: Site, part: str, folder: Path, prefix: Path, **settings: str) -> None:
    for language, compiler in (("C", "cc"), ("ASM", "cc"), ("CXX", "c++")):
        settings[f"CMAKE_{language}_COMPILER"] = str(site.work / f"sysroot-{compiler}")
        settings[f"CMAKE_{language}_COMPILER_TARGET"] = site.target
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
    site.run(["cmake", "-GNinja", "-S", site.unpack(SOURCE) / part, "-B", folder, *definitions])
    site.run(["ninja", f"-j{site.jobs}", "install"], folder)


def build_builtins(site: Site) -> None:
    _build_with_cmake(
        site,
        "compiler-rt/lib/builtins",
        site.work / "builtins",
        site.root / RESOURCES,
        COMPILER_RT_BUILD_CRT="OFF",
        COMPILER_RT_DEFAULT_TARGET_ONLY="ON",
        LLVM_ENABLE_PER_TARGET_RUNTIME_DIR="ON",
    )


def build_start_files(site: Site) -> None:
    """CMake's rule for these two cannot take a space in a path."""
    for name in ("crtbegin", "crtend"):
        source = site.unpack(SOURCE) / f"compiler-rt/lib/builtins/{name}.c"
        output = builtins_in(site, site.root / RESOURCES).with_name(f"clang_rt.{name}.o")
        flags = ["-O2", "-fPIC", "-DCRT_HAS_INITFINI_ARRAY"]
        site.run(["sysroot-cc", *flags, "-c", source, "-o", output])


def _link_shared(site: Site, name: str, soname: str, *flags: str) -> None:
    """From the archive's objects, which halves the time to compile."""
    folder = site.root / "lib"
    whole = ["-Wl,--whole-archive", f"{folder}/{name}.a", "-Wl,--no-whole-archive", *flags]
    site.run(["sysroot-cc", "-shared", *whole, f"-Wl,-soname,{soname}", "-o", folder / soname])
    site.link(f"lib/{name}.so", soname)


def _build_archives(site: Site, *libraries: str, **settings: str) -> None:
    _build_with_cmake(
        site,
        "runtimes",
        site.work / libraries[0].lower(),
        site.root,
        LLVM_ENABLE_RUNTIMES=";".join(libraries).lower(),
        **{f"{library}_ENABLE_SHARED": "OFF" for library in libraries},
        **{f"{library}_USE_COMPILER_RT": "ON" for library in libraries},
        **settings,
    )


def build_unwinder(site: Site) -> None:
    _build_archives(site, "LIBUNWIND")
    _link_shared(site, "libunwind", "libunwind.so.1", "-unwindlib=none")


def build_atomics(site: Site) -> None:
    """What -latomic finds. It has fewer functions than GCC's, so it does not take that soname."""
    source = site.unpack(SOURCE) / "compiler-rt/lib/builtins/atomic.c"
    site.run(["sysroot-cc", "-O2", "-fPIC", "-mcx16", "-c", source, "-o", "atomic.o"])
    site.run(["fenceline-llvm-ar", "rc", site.root / "lib/libatomic.a", "atomic.o"])
    _link_shared(site, "libatomic", "libclang_rt.atomic.so")


def build_cxx(site: Site, settings: Mapping[str, str]) -> None:
    _build_archives(
        site,
        "LIBCXX",
        "LIBCXXABI",
        LIBCXXABI_USE_LLVM_UNWINDER="OFF",
        LIBCXX_ENABLE_STATIC_ABI_LIBRARY="ON",
        LIBCXX_INCLUDE_BENCHMARKS="OFF",
        **settings,
    )
    _link_shared(site, "libc++", "libc++.so.1")
