"""How each program is built, by its own build system, from an empty folder.

In that folder, `source` links to the program's tree and `benchmarks` to ours. Commands use
only those relative names, since SQLite's and Lua's makefiles cannot take a space in a path.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .sources import Source
from .toolchain import CLANG, Toolchain

Command = tuple[str, ...]


@dataclass(frozen=True)
class Stage:
    # The command whose CPU time counts as compile time.
    compile: Command
    # Commands that run first and are not timed.
    prepare: tuple[Command, ...] = ()
    # Files under benchmarks/ that the commands read.
    inputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    main: Stage
    binary: str
    # Links `binary` when `main` only makes a library, so that editing our driver is cheap.
    driver: Stage | None = None
    # Builds the program's own tests, on request.
    tests: Stage | None = None


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    source: Source | None
    recipe: Callable[[Toolchain], Recipe]
    # Tools or absolute paths that the build needs, each with its Debian package.
    needs: Mapping[str, str] = field(default_factory=dict)


def _sqlite(_: Toolchain) -> Recipe:
    configure = (
        "source/configure",
        "--disable-shared",
        "--disable-tcl",
        "--disable-readline",
        "CFLAGS=-O2",
        # The parser generator is not part of the product, so it is never hardened.
        f"BUILD_CC={CLANG}",
    )
    make = ("make", "TOP=source")
    return Recipe(
        Stage((*make, "speedtest1"), prepare=(configure, (*make, "-j1", "sqlite3.c"))),
        binary="speedtest1",
    )


def _lua(toolchain: Toolchain) -> Recipe:
    # Lua builds only inside its source tree, and ignores CC in the environment.
    copy = ("cp", "-R", "source/src", "src")
    make = ("make", "-C", "src", "linux", "ALL=lua", f"CC={' '.join(toolchain.cc)} -std=gnu99")
    return Recipe(Stage(make, prepare=(copy,)), binary="src/lua")


_GOOGLETEST = "/usr/src/googletest/googletest"


def _boringssl(toolchain: Toolchain) -> Recipe:
    # BoringSSL adds -ggdb, and -Werror for a compiler much older than ours.
    flags = "-O3 -DNDEBUG -g0 -Wno-error"
    configure = (
        "cmake",
        "-Ssource/src",
        "-B.",
        "-GNinja",
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DOPENSSL_NO_ASM={int(not toolchain.configuration.assembly)}",
        f"-DCMAKE_C_FLAGS_RELEASE={flags}",
        f"-DCMAKE_CXX_FLAGS_RELEASE={flags}",
        "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON",
        "-DGO_EXECUTABLE:FILEPATH=pregenerated-go",
    )
    # The tarball leaves out the copy of GoogleTest that CMakeLists.txt expects.
    googletest = ("ln", "-sfn", _GOOGLETEST, "source/src/third_party/googletest")
    driver = "workloads/crypto.c"
    link = (*toolchain.cc, "-O3", "-Isource/include", f"benchmarks/{driver}", "crypto/libcrypto.a")
    return Recipe(
        Stage(("cmake", "--build", ".", "--target", "crypto"), prepare=(googletest, configure)),
        binary="crypto-workload",
        driver=Stage((*link, "-pthread", "-o", "crypto-workload"), inputs=(driver,)),
        tests=Stage(("cmake", "--build", ".", "--target", "crypto_test")),
    )


def _micro(toolchain: Toolchain) -> Recipe:
    source = "micro/Micro.cpp"
    command = (*toolchain.cxx, "-O2", "-std=c++17", f"benchmarks/{source}", "-lbenchmark")
    return Recipe(Stage((*command, "-pthread", "-o", "micro"), inputs=(source,)), binary="micro")


SQLITE = Program(
    "sqlite",
    "SQLite",
    Source(
        "sqlite3",
        "3.40.1",
        "xz",
        "aaa776260ab4dc976db34aa7891819484c8676b5b2783123ebc6301e2ca5d655",
    ),
    _sqlite,
    {"make": "make", "tclsh": "tcl"},
)
LUA = Program(
    "lua",
    "Lua",
    Source(
        "lua5.4",
        "5.4.4",
        "gz",
        "164c7849653b80ae67bec4b7473b884bf5cc8d2dca05653475ec2ed27b9ebf61",
    ),
    _lua,
    {"make": "make"},
)
BORINGSSL = Program(
    "boringssl",
    "BoringSSL",
    Source(
        "android-platform-external-boringssl",
        "13.0.0+r24",
        "xz",
        "583b7aeee1fca68b8244d086cea6fca23bd19d517bd63f0b9de714e048f92a7d",
    ),
    _boringssl,
    {"cmake": "cmake", "ninja": "ninja-build", "perl": "perl", _GOOGLETEST: "googletest"},
)
MICRO = Program(
    "micro", "Micro-benchmarks", None, _micro, {"/usr/include/benchmark": "libbenchmark-dev"}
)

REAL_PROGRAMS = {program.name: program for program in (SQLITE, LUA, BORINGSSL)}
PROGRAMS = REAL_PROGRAMS | {MICRO.name: MICRO}
