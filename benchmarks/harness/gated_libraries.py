"""Builds libraries for gates by running the blocks of docs/vault-libraries.md as they stand.

A block of `sh` is run. Any other is a file, which its first line names. A section's last block
links libkeys.so.
"""

import hashlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .builder import Builder
from .recipes import LIBSODIUM, OPENSSL
from .system import BENCHMARKS, ROOT, execute
from fenceline_sysroot.sources import Source, fetch
from fenceline_sysroot.tools import Failure, capture, file_digest, locked, telling_line

_PAGE = ROOT / "docs/vault-libraries.md"
_MBEDTLS = Source(
    "mbedtls", "2.28.3", "gz", "3b4953aa55a681e084d31892d9904cc5328d6b4958ea57b90ae4b4f94ae69a8d"
)

# Without protection keys, a vault serves threads only in its weaker form.
_ACCEPTS_THREADS = """
__attribute__((constructor)) static void accept(void) { fenceline_vault_accept_shared_pages(); }
"""
GATED, WITH_THREADS, OUTSIDE = "libkeys.so", "threads.so", "no-gates.so"
# Even outside a gate, a stand-in is slower than the C library's function, which would flatter the
# gate. So no-gates.so has this file, whose symbols take the place of the stand-ins.
_DIRECT_CALLS = BENCHMARKS / "workloads/direct_calls.s"


@dataclass(frozen=True)
class Library:
    heading: str
    # Gives the unpacked source, from the folder of caches.
    tree: Callable[[Path], Path]
    keys: tuple[str, ...]
    # The section whose keys.c this one takes, if it has none.
    borrows_from: str | None = None


@dataclass(frozen=True)
class Block:
    is_command: bool
    text: str

    @property
    def file_name(self) -> str:
        return self.text.split()[1]


def _fetch(source: Source | None, cache: Path) -> Path:
    assert source
    return fetch(source, cache)


def _fetch_boringssl(_: Path) -> Path:
    return Path(capture([str(ROOT / "provider/fetch-boringssl")]).strip())


_EVERY_KEY = ("P-256", "Ed25519", "RSA-2048")
LIBRARIES = {
    "libsodium": Library("libsodium", partial(_fetch, LIBSODIUM.source), ("Ed25519 seed",)),
    "mbedtls": Library("Mbed TLS", partial(_fetch, _MBEDTLS), ("P-256", "RSA-2048")),
    "boringssl": Library("BoringSSL", _fetch_boringssl, _EVERY_KEY),
    "openssl": Library("OpenSSL 3", partial(_fetch, OPENSSL.source), _EVERY_KEY, "BoringSSL"),
}


def _blocks_of(library: Library) -> list[Block]:
    sections: dict[str, list[Block]] = {}
    blocks = opening = list[Block]()
    for match in re.finditer(r"^## (.*?)$|^```(\w+)\n(.*?)^```$", _PAGE.read_text(), re.M | re.S):
        if match[1]:
            blocks = sections[match[1]] = []
        else:
            blocks.append(Block(match[2] == "sh", match[3]))
    lent = sections[library.borrows_from] if library.borrows_from else []
    borrowed = [each for each in lent if not each.is_command and each.file_name == "keys.c"]
    return opening + borrowed + sections[library.heading]


def _run(blocks: Sequence[Block], folder: Path, builder: Builder) -> None:
    environment = os.environ | {
        "PATH": f"{builder.plugin_build / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "MAKEFLAGS": f"-j{builder.jobs}",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(builder.jobs),
    }
    log = folder / "recipe.log"
    for block in blocks:
        if not block.is_command:
            (folder / block.file_name).write_text(block.text)
            continue
        with log.open("wb") as output:
            if execute(["bash", "-exc", block.text], folder, output, environment).status:
                reason = telling_line(log.read_text(errors="replace"))
                raise Failure(f"the manual's recipe failed: {reason} (see {log})")


def _without_gates(source: Block, link: Block) -> list[Block]:
    flags = "-Wl,--allow-multiple-definition --fenceline-ignore-list=anything.txt"
    inputs = f"{flags} {shlex.quote(str(_DIRECT_CALLS))} keys.c"
    command = link.text.partition("fenceline-audit")[0].replace("keys.c", inputs)
    return [
        Block(False, source.text.replace("FENCELINE_VAULT ", "")),
        Block(False, "# anything.txt\n[vault-*]\nfun:*\n"),
        Block(True, command),
    ]


def build(name: str, builder: Builder) -> Path:
    """Return a folder with libkeys.so and its variants. The library itself is cached."""
    library = LIBRARIES[name]
    *making, link = _blocks_of(library)
    tree = library.tree(builder.cache)
    source = next(each for each in making if each.text.startswith("// keys.c"))
    making.remove(source)
    plugin = file_digest(builder.plugin_build / "lib/Fenceline.so")
    key = hashlib.sha256(repr([str(tree), plugin, making]).encode()).hexdigest()[:16]
    folder = builder.cache / "builds" / f"gated-{name}" / key
    with locked(folder):
        if not (folder / "built").exists():
            sys.stderr.write(f"building {library.heading} for gates\n")
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(tree, folder / name, symlinks=True)
            _run(making, folder, builder)
            (folder / "built").touch()
        _run([Block(False, source.text + _ACCEPTS_THREADS), link], folder, builder)
        (folder / GATED).rename(folder / WITH_THREADS)
        _run(_without_gates(source, link), folder, builder)
        (folder / GATED).rename(folder / OUTSIDE)
        _run([source, link], folder, builder)
    return folder
