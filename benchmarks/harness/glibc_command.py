"""Time a sysroot's glibc against the same glibc built plain, and against the system's.

The same binaries run on each, by way of its loader: SQLite and Lua with the sysroot's selection,
and a plain program that times memcpy, strlen, malloc, snprintf and the start of a process. The
plain glibc is built once, in ten minutes of CPU time.
"""

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from . import cli
from .builder import Build
from .configurations import CONTROL, PLAIN, Configuration, parse
from .control import RULE, TOLERANCE, WITHHELD, is_steady
from .plain_glibc import build_plain_glibc
from .recipes import LUA, SQLITE
from .small_programs import LIBC_CALLS
from .stats import estimate
from .system import usable_cores
from .timing import Sample, collect, pinned
from .workloads import WHOLE
from fenceline_sysroot.glibc import LOADER
from fenceline_sysroot.tools import Failure

_HARDENED = Configuration("hardened")
_SYSTEM = Configuration("system", peer=_HARDENED.name)
_TURN_SECONDS = 0.005
_EXTRA_SECONDS = 60
# A call of a few nanoseconds varies by some percent from one process to the next.
_CALL_TOLERANCE = 0.1


def _on_loader(build: Build, configuration: Configuration, root: Path, folder: Path) -> Build:
    script = folder / f"{build.program.name}-{configuration.name}"
    command = shlex.join([str(root / LOADER), str(build.binary)])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    return replace(build, configuration=configuration, binary=script)


def _print_rows(title: str, samples: Mapping[str, Sequence[Sample]]) -> bool:
    are_steady = True
    rounds = samples[_HARDENED.name]
    for part in rounds[0].times:
        control = estimate([each.control[part] / each.plain[part] for each in rounds])
        ratios = [
            estimate([each.times[part] / each.plain[part] for each in samples[side.name]])
            for side in (_HARDENED, _SYSTEM)
        ]
        is_usable = is_steady(control, TOLERANCE if part == WHOLE else _CALL_TOLERANCE)
        are_steady &= is_usable
        cells = [str(each) if is_usable else WITHHELD for each in ratios]
        seconds = median(each.plain[part] for each in rounds)
        name, time = (title, f"{seconds:.2f} s") if part == WHOLE else (part, _short(seconds))
        print(f"| {name} | {time} | {' | '.join(cells)} | {control} |", flush=True)
    return are_steady


def _short(seconds: float) -> str:
    return f"{seconds * 1e9:.1f} ns" if seconds < 1e-6 else f"{seconds * 1e6:.1f} µs"


def main() -> int:
    parser = cli.Parser(__doc__)
    parser.add_argument("sysroot", type=Path, help="from fenceline-sysroot --libc=glibc")
    cli.add_rounds_options(parser, least=15, most=60)
    cli.add_build_options(parser)
    options = parser.parse_args()
    sysroot, builder = options.sysroot.resolve(), cli.make_builder(options)
    if not (sysroot / "selection").exists() or not (sysroot / LOADER).exists():
        raise Failure(f"{sysroot} holds no finished sysroot with glibc")
    selected = parse((sysroot / "selection").read_text().strip())
    builder.require_compilers([selected])
    builds = [builder.build(program, selected) for program in (SQLITE, LUA)]
    builds.append(builder.build(LIBC_CALLS, PLAIN))
    plain = build_plain_glibc(builder.cache, builder.plugin_build, builder.jobs)
    roots = {PLAIN: plain.root, CONTROL: plain.root, _HARDENED: sysroot, _SYSTEM: Path("/")}

    print(f"{RULE} For single calls, that is {_CALL_TOLERANCE:.0%}.\n")
    print(f"| | Plain glibc | `{selected.name}` | The system's | Control |")
    print("|---|---:|---:|---:|---:|", flush=True)
    are_steady = True
    with tempfile.TemporaryDirectory() as folder, pinned(usable_cores()[-1]):
        for build in builds:
            sides = {
                side.name: _on_loader(build, side, root, Path(folder))
                for side, root in roots.items()
            }
            samples = collect(sides, cli.read_rounds(options), _TURN_SECONDS, _EXTRA_SECONDS, iter)
            are_steady &= _print_rows(build.program.title, samples)
    return 0 if are_steady else 1
