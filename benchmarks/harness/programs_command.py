"""Download SQLite, Lua and BoringSSL, build them under any selection, and check them.

  fetch   download the pinned sources and print their folders
  build   print the path of each binary, building it unless it is cached
  check   compare each workload's answer with the plain build's, and run crypto_test

Example: benchmarks/programs check --program lua --selection slh=strong,randpoline
"""

from . import cli
from .builder import Builder
from .configurations import PLAIN, Configuration, expand
from .crypto_test import run_crypto_test
from .recipes import BORINGSSL, REAL_PROGRAMS, Program
from .sources import fetch
from .system import Failure
from .workloads import run_workload

# The wrapper's own default.
DEFAULT_SELECTION = "slh,randpoline"


def _parser() -> cli.Parser:
    parser = cli.Parser(__doc__)
    parser.add_argument("action", choices=("fetch", "build", "check"))
    parser.add_argument(
        "--program", action="append", choices=REAL_PROGRAMS, help="repeatable (default: all)"
    )
    parser.add_argument(
        "--selection",
        action="append",
        metavar="LIST",
        help="a Fenceline list, plain, or a stock peer such as stock-slh. With asm+ in "
        "front, as in asm+seses, BoringSSL keeps its assembly. Repeatable "
        f"(default: {DEFAULT_SELECTION})",
    )
    parser.add_argument(
        "--skip-crypto-test",
        action="store_true",
        help="check BoringSSL by its workload alone, which saves minutes",
    )
    cli.add_build_options(parser)
    return parser


def _check(builder: Builder, program: Program, configuration: Configuration, tests: bool) -> str:
    build = builder.build(program, configuration)
    run_workload(build, expected=run_workload(builder.build(program, PLAIN)))
    summary = "same answer as plain"
    if tests and program is BORINGSSL:
        builder.build(program, configuration, tests=True)
        summary += f"; {run_crypto_test(build, builder.jobs)}"
    return f"ok: {program.name} [{configuration.name}]: {summary} ({build.binary})"


def main() -> int:
    options = _parser().parse_args()
    builder = cli.make_builder(options)
    programs = [REAL_PROGRAMS[name] for name in dict.fromkeys(options.program or REAL_PROGRAMS)]
    configurations = expand(options.selection or [DEFAULT_SELECTION])

    if options.action == "fetch":
        for source in filter(None, (program.source for program in programs)):
            print(fetch(source, builder.cache), flush=True)
        return 0

    builder.require_compilers(configurations)
    status = 0
    for program in programs:
        for configuration in configurations:
            # One failure should not cost the results of a long run.
            try:
                if options.action == "build":
                    print(builder.build(program, configuration).binary, flush=True)
                else:
                    tests = not options.skip_crypto_test
                    print(_check(builder, program, configuration, tests), flush=True)
            except Failure as failure:
                cli.print_error(failure)
                status = 1
    return status
