"""Build programs plain, with clang's own mitigations and with Fenceline's, and time them.

Writes results.md, results.json and results.svg. Plain, the control and each configuration's stock
peer are always included. The control is the plain binary again, and runs beside every other
build. A build is timed until its control is within 1% of plain, and gets no figure otherwise.
One that takes four times plain's time or more starts with 6 rounds and gives up sooner; beside it,
plain and the control are each the median of three copies. The builds take turns on one core, in
shuffled order, and every run's answer is checked.

Sources are downloaded at pinned versions, and builds are cached. After --build-only, only the
timing needs an idle machine. The programs are built at -O2, and BoringSSL at -O3:

  sqlite       3.40.1: speedtest1 --memdb --size 15 --verify
  lua          5.4.4: workloads/mixed.lua
  expat        2.5.0: parses 27 MB of its own test files, with namespaces
  zlib         1.2.13: compresses and restores eight files of its own tree, at levels 1, 6 and 9
  mujs         1.3.2: workloads/mixed.js
  tinyxml2     9.0.0: loads, copies, compares and prints a play, and indexes it in standard
               containers, through virtual calls
  boringssl    Android 13's, with its assembly: the geometric mean of AES-GCM, ChaCha20-Poly1305,
               SHA-256, SHA-512, X25519, Ed25519, ECDSA, RSA and modular exponentiation. Each has a
               control of its own, and the report names the worst. The mean of the programs leaves
               it out, since clang's flags leave its assembly plain.
  boringssl-c  the same without assembly
  sqlite-tcl   SQLite's veryquick suite, at five minutes a round. For this workload the
               randpoline's paper reports 1.025.
  micro        a chain of 30 empty functions, the worst case for call-depth. Its paper reports
               1.155 with padding and 1.185 with thunks, but inside a system call, on a kernel with
               other mitigations on, so from a far slower baseline.

--profiled applies to plain, clang's and ours alike, with a profile from one run of the workload
that is timed. sysroot+LIST is compared with Debian's plain musl, and that with glibc.

Example: benchmarks/run --program lua --config randpoline --rounds 60
"""

import argparse
import math
import platform
import re
import shlex
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from . import chart, cli, report
from .binary import inspect
from .builder import Build, Builder
from .catalogue import GENERAL_PROGRAMS, PROGRAMS, REAL_PROGRAMS, UNDER_EVERY_MITIGATION
from .configurations import CONTROL, OURS, STOCK, USUAL_SLH, Configuration, expand, with_baselines
from .profiles import profiled
from .recipes import Program
from .results import Measurement, Table, mean_of, summarise
from .system import usable_cores
from .timing import collect, pinned
from .toolchain import compiler_version
from fenceline_sysroot.tools import Failure

_EVERY_MITIGATION = ("ours", "stock")
_ONLY_SLH = (*USUAL_SLH, "slh=strong")


def _parser() -> cli.Parser:
    parser = cli.Parser(__doc__)
    parser.add_argument(
        "--program",
        action="append",
        choices=PROGRAMS,
        help=f"repeatable (default: {', '.join(REAL_PROGRAMS)})",
    )
    parser.add_argument(
        "--config",
        "--selection",
        action="append",
        metavar="NAME",
        help=f"any Fenceline list; ours (for {'; '.join(OURS)}); stock (for "
        f"{'; '.join(each.name for each in STOCK)}); sysroot+LIST; or control alone. "
        f"Repeatable (default: ours and stock for {', '.join(UNDER_EVERY_MITIGATION)}; "
        f"{' '.join(_ONLY_SLH)} for the others; {' '.join(USUAL_SLH)} with --profiled)",
    )
    cli.add_profiled_option(parser)
    cli.add_rounds_options(parser, least=12, most=100)
    parser.add_argument(
        "--extra-seconds",
        type=cli.positive,
        default=math.inf,
        metavar="S",
        help="give up on a program's further rounds after this long (default: no limit)",
    )
    parser.add_argument(
        "--turn",
        type=cli.positive,
        default=5,
        metavar="MS",
        help="how long plain runs before the next build takes over the core; 10000 runs them "
        "one after the other, for a quiet machine (default: %(default)s)",
    )
    parser.add_argument(
        "--core", type=int, metavar="N", help="the core to run on (default: the last)"
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="where the results go (default: results, in the cache folder)",
    )
    parser.add_argument("--build-only", action="store_true", help="fill the cache and stop")
    parser.add_argument(
        "--rebuild",
        action="store_true",
        help="build everything anew, side by side on one core, for precise compile times",
    )
    cli.add_build_options(parser)
    return parser


def _choose_core(options: argparse.Namespace) -> int:
    cores = usable_cores()
    core: int = cores[-1] if options.core is None else options.core
    if core not in cores:
        raise Failure(f"core {core} is not available; choose from {', '.join(map(str, cores))}")
    return core


def _choose_configurations(program: str, options: argparse.Namespace) -> list[Configuration]:
    is_slh_only = program in GENERAL_PROGRAMS and program not in UNDER_EVERY_MITIGATION
    default = USUAL_SLH if options.profiled else _ONLY_SLH if is_slh_only else _EVERY_MITIGATION
    return with_baselines(expand(options.config or default))


def _rebuild_together(
    builder: Builder, program: Program, configurations: list[Configuration], core: int
) -> None:
    """Let the builds share one core, so that their compile times meet the same noise."""
    build = partial(replace(builder, jobs=1).build, program, afresh=True)
    distinct = [each for each in configurations if each != CONTROL]
    with pinned(core), ThreadPoolExecutor(len(distinct)) as pool:
        list(pool.map(build, distinct))


def _measure(builds: Mapping[str, Build], options: argparse.Namespace) -> Table:
    program = builds[CONTROL.name].program
    # Off a terminal, redraws pile up in the log.
    interval = 0.5 if sys.stderr.isatty() else 30
    progress = partial(tqdm, desc=f"timing {program.name}", unit="group", mininterval=interval)
    rounds = cli.read_rounds(options)
    samples = collect(builds, rounds, options.turn / 1000, options.extra_seconds, progress)
    measurements = [
        Measurement(build.configuration, samples[name], inspect(build.binary), build.compile)
        for name, build in builds.items()
    ]
    return summarise(program.title, measurements)


def _context() -> dict[str, str]:
    cpu = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", cpu, re.MULTILINE))
    return {
        "command": f"`{shlex.join(['benchmarks/run', *sys.argv[1:]])}`",
        "date": date.today().isoformat(),
        "CPU": f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})",
        "kernel": platform.release(),
        "compiler": compiler_version(),
    }


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    builder = cli.make_builder(options)
    core = _choose_core(options)
    names = cli.choose_programs(parser, options, REAL_PROGRAMS)
    chosen = {name: _choose_configurations(name, options) for name in names}
    builder.require_compilers(dict.fromkeys(chain(*chosen.values())))
    output: Path = options.output or builder.cache / "results"
    output.mkdir(parents=True, exist_ok=True)

    builds = {}
    for name, configurations in chosen.items():
        program = profiled(builder, PROGRAMS[name]) if options.profiled else PROGRAMS[name]
        if options.rebuild:
            _rebuild_together(builder, program, configurations, core)
        builds[name] = {each.name: builder.build(program, each) for each in configurations}
        # Here, so that --build-only leaves nothing but the timing for an idle machine.
        for build in builds[name].values():
            inspect(build.binary)
    if options.build_only:
        return 0
    with pinned(core):
        measured = {name: _measure(builds[name], options) for name in builds}

    tables = [table for name, table in measured.items() if name in GENERAL_PROGRAMS]
    if len(tables) > 1:
        tables.append(mean_of(tables))
    tables += [table for name, table in measured.items() if name not in GENERAL_PROGRAMS]

    context = _context()
    markdown = report.to_markdown(context, tables)
    (output / "results.md").write_text(markdown, encoding="utf-8")
    (output / "results.json").write_text(report.to_json(context, tables), encoding="utf-8")
    chart.draw(tables, output / "results.svg")
    print(markdown)
    print(f"wrote results.md, results.json and results.svg in {output}", file=sys.stderr)
    return 0 if all(row.time for table in tables for row in table.rows) else 1
