"""Build real libraries by the recipes of docs/vault-libraries.md, and use them behind gates.

  check   audit each, sign from threads, verify with OpenSSL, and search all readable memory for
          the key: it must be there without the gates, and not with them
  time    a signature's CPU time behind a gate, over that of the same hardened code outside one,
          where it has the C library's own allocator and locks

The search is for 12-byte pieces of the private numbers, in both byte orders, and of the key's file.
Without protection keys, the threads run under shared pages.

Example: benchmarks/vault-libraries check --library mbedtls
"""

import os
import random
import shutil
import tempfile
from pathlib import Path
from statistics import median

from . import cli
from .builder import Builder
from .control import RULE, WITHHELD, Rounds, is_steady
from .gated_libraries import GATED, LIBRARIES, OUTSIDE, WITH_THREADS, build
from .signing_keys import Key, make_key
from .stats import estimate
from .system import BENCHMARKS, usable_cores
from .toolchain import CLANG
from fenceline_sysroot.tools import Failure, capture

_CONTROL = "control"


def _audit(builder: Builder, folder: Path) -> None:
    audit = str(builder.plugin_build / "bin/fenceline-audit")
    capture([audit, "--require=vault", "--strict", GATED], folder)


def _leaves_copy(work: Path, library: Path, key: Key, threads: int) -> bool:
    capture(["./signer", "sign", str(library), str(key.file), str(threads)], work)
    for number in range(threads + 1):
        key.verify(work / "text", work / f"signature{number}")
    return key.is_in((work / "memory").read_bytes())


def _check(work: Path, folder: Path, key: Key) -> None:
    if not _leaves_copy(work, folder / OUTSIDE, key, threads=8):
        raise Failure(f"the search misses the {key.kind} key where there is no gate")
    for library, threads in ((GATED, 0), (WITH_THREADS, 8)):
        if _leaves_copy(work, folder / library, key, threads):
            raise Failure(f"{folder / library} leaves a copy of the {key.kind} key")


def _time(work: Path, folder: Path, key: Key, rounds: Rounds) -> tuple[str, bool]:
    """Return the cells of a row, and whether the control allows a figure."""
    times: dict[str, list[float]] = {GATED: [], OUTSIDE: [], _CONTROL: []}

    def over_outside(name: str) -> list[float]:
        return [own / base for own, base in zip(times[name], times[OUTSIDE], strict=True)]

    while rounds.wants_more(over_outside(_CONTROL)):
        order = random.sample(list(times), len(times))
        # Where a file's pages lie makes it up to 3% faster or slower, so each round has new ones.
        copies = [work / f"{place}.so" for place in range(len(order))]
        for name, copy in zip(order, copies, strict=True):
            copy.unlink(missing_ok=True)
            shutil.copyfile(folder / (OUTSIDE if name == _CONTROL else name), copy)
        printed = capture(["./signer", "time", str(key.file), *map(str, copies)], work)
        mechanism, *figures = printed.splitlines()
        for name, seconds in zip(order, figures, strict=True):
            times[name].append(float(seconds))
    control = estimate(over_outside(_CONTROL))
    ratio = estimate(over_outside(GATED)) if is_steady(control) else WITHHELD
    cells = f"{mechanism} | {median(times[OUTSIDE]) * 1e6:.1f} µs | {ratio} | {control}"
    return cells, is_steady(control)


def main() -> int:
    parser = cli.Parser(__doc__)
    parser.add_argument("action", choices=("check", "time"))
    parser.add_argument(
        "--library", action="append", choices=LIBRARIES, help="repeatable (default: all)"
    )
    cli.add_rounds_options(parser, least=20, most=200)
    cli.add_build_options(parser)
    options = parser.parse_args()
    builder = cli.make_builder(options)
    folders = {name: build(name, builder) for name in options.library or LIBRARIES}

    if options.action == "time":
        os.sched_setaffinity(0, usable_cores()[-1:])
        print(f"{RULE} Here, plain is the hardened library with no gate.\n")
        print("| Library | Key | Mechanism | Outside | Behind a gate, over that | Control |")
        print("|---|---|---|---:|---|---|", flush=True)
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        capture([CLANG, "-O2", str(BENCHMARKS / "workloads/signer.c"), "-o", "signer"], work)
        for name, folder in folders.items():
            heading = LIBRARIES[name].heading
            _audit(builder, folder)
            for key in (make_key(kind, work) for kind in LIBRARIES[name].keys):
                if options.action == "check":
                    _check(work, folder, key)
                    print(f"ok: {heading}, {key.kind}", flush=True)
                    continue
                cells, has_figure = _time(work, folder, key, cli.read_rounds(options))
                print(f"| {heading} | {key.kind} | {cells} |", flush=True)
                status |= not has_figure
    return status
