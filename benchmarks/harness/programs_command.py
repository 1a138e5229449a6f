"""Download real programs, build them under any selection, and check them.

  fetch           download the pinned sources and print their folders
  build           print the path of each binary, building it unless it is cached
  check           compare each workload's answer with the plain build's, and run crypto_test
  suites          run the tests of SQLite, BoringSSL, OpenSSL, libsodium, nginx and POCO,
                  compare with the plain build, and audit their binaries
  constant-time   run BoringSSL's primitives under Valgrind, with secrets marked undefined

crypto_test takes a quarter of an hour under seses. The suites' own code is hardened too. They are:

  SQLite 3.40.1     veryquick, 254,995 tests; as root, those of oserror are left out, as they are
                    in this count
  BoringSSL         crypto_test, 993, and ssl_test, 332. SSLTest.HostMatching fails in the plain
                    build too, since its certificate does not verify.
  POCO 1.11         Foundation, 790: C++ with exceptions, threads and dlopen. Some sleep and expect
                    another thread to have run, so give them an idle machine.
  OpenSSL 3.0.20    make run_tests, 3,407, with all its assembly
  libsodium 1.0.18  make check, 77
  nginx 1.22.1      12 requests of our own, since its tests are not in its tarball

constant-time covers AES-GCM, AES-CBC, ChaCha20-Poly1305, SHA-512, HMAC, HKDF, CRYPTO_memcmp,
X25519, Ed25519, Montgomery multiplication and HRSS. A planted table lookup must be reported. The
library is built with -mno-red-zone, as SLH needs under Valgrind, which changes how return sites are
checked.

Example: benchmarks/programs check --program lua --selection slh=strong,randpoline
"""

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial

from . import cli
from .builder import Build, Builder
from .catalogue import REAL_PROGRAMS
from .configurations import PLAIN, Configuration, expand
from .constant_time import check_constant_time
from .profiles import profiled
from .recipes import (
    BORINGSSL,
    BORINGSSL_C,
    BORINGSSL_FOR_VALGRIND,
    LIBSODIUM,
    NGINX,
    OPENSSL,
    POCO,
    Program,
)
from .suites import CRYPTO_TEST, SUITES, Suite, difference, plain_verdicts, run_suite
from .system import execute
from .workloads import run_workload
from fenceline_sysroot.sources import fetch
from fenceline_sysroot.tools import Failure

# The first is the wrapper's own default.
_SELECTIONS = ("slh,randpoline", "slh=strong,randpoline,call-depth", "seses=minimal")
_BUILDABLE = REAL_PROGRAMS | {BORINGSSL_C.name: BORINGSSL_C}
_FETCHABLE = _BUILDABLE | {each.name: each for each in (OPENSSL, LIBSODIUM, NGINX, POCO)}
_PROGRAMS_OF = {
    "fetch": list(_FETCHABLE),
    "build": list(_BUILDABLE),
    "check": list(_BUILDABLE),
    "suites": list(SUITES),
    "constant-time": [BORINGSSL.name],
}

Task = Callable[[Configuration], str]


def _parser() -> cli.Parser:
    parser = cli.Parser(__doc__)
    parser.add_argument("action", choices=_PROGRAMS_OF)
    parser.add_argument(
        "--program", action="append", choices=_FETCHABLE, help="repeatable (default: all)"
    )
    parser.add_argument(
        "--selection",
        action="append",
        metavar="LIST",
        help="a Fenceline list, sysroot+LIST, plain, or a stock peer such as stock-slh. Repeatable "
        f"(default: {_SELECTIONS[0]}; for suites and constant-time, {' '.join(_SELECTIONS)})",
    )
    parser.add_argument(
        "--skip-crypto-test",
        action="store_true",
        help="check BoringSSL by its workload alone, which saves minutes",
    )
    cli.add_profiled_option(parser)
    cli.add_build_options(parser)
    return parser


def _build(builder: Builder, program: Program, configuration: Configuration) -> str:
    return str(builder.build(program, configuration).binary)


def _check(builder: Builder, tests: bool, program: Program, configuration: Configuration) -> str:
    build = builder.build(program, configuration)
    run_workload(build, expected=run_workload(builder.build(program, PLAIN)))
    summary = "same answer as plain"
    if configuration.has_sysroot:
        _audit(builder, build, "strict", ["--strict", str(build.binary)])
        summary += "; passes --strict"
    if tests and program in (BORINGSSL, BORINGSSL_C):
        builder.build(program, configuration, extra="tests")
        verdicts = run_suite(CRYPTO_TEST, build, builder.jobs)
        if verdicts.failed:
            raise Failure(f"{build.title}: crypto_test failed in {' '.join(verdicts.failed)}")
        summary += f"; crypto_test passed {verdicts.total} tests"
    return f"ok: {build.title}: {summary} ({build.binary})"


def _audit(builder: Builder, build: Build, name: str, arguments: Sequence[str]) -> None:
    audit = builder.plugin_build / "bin/fenceline-audit"
    command = [str(audit), f"--require={build.configuration.selection}", *arguments]
    log = build.folder / f"{name}.audit.log"
    with log.open("wb") as output:
        if execute(command, build.folder, output, os.environ).status:
            raise Failure(f"{build.title}: {name} fails the audit (see {log})")


def _compare(builder: Builder, suite: Suite, configuration: Configuration) -> str:
    build = builder.build(suite.program, configuration, extra="tests")
    plain = builder.build(suite.program, PLAIN, extra="tests")
    expected = plain_verdicts(suite, plain, builder.jobs)
    verdicts = expected if configuration == PLAIN else run_suite(suite, build, builder.jobs)
    if problem := difference(verdicts, expected):
        raise Failure(f"{build.title}: {suite.name} has {problem} (see {build.folder})")
    if configuration.selection:
        _audit(builder, build, suite.name, suite.binaries)
    counts = f"{verdicts.total} tests, {len(verdicts.failed)} failing as in the plain build"
    return f"ok: {build.title}: {suite.name}: {counts}"


def _constant_time(builder: Builder, configuration: Configuration) -> str:
    build = builder.build(BORINGSSL_FOR_VALGRIND, configuration, extra="constant-time")
    return f"ok: {build.title}: {check_constant_time(build)}"


def _tasks(builder: Builder, name: str, options: argparse.Namespace) -> list[Task]:
    def program() -> Program:
        return profiled(builder, _BUILDABLE[name]) if options.profiled else _BUILDABLE[name]

    match options.action:
        case "build":
            return [partial(_build, builder, program())]
        case "check":
            return [partial(_check, builder, not options.skip_crypto_test, program())]
        case "suites":
            return [partial(_compare, builder, suite) for suite in SUITES[name]]
        case _:
            return [partial(_constant_time, builder)]


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    builder = cli.make_builder(options)
    possible = _PROGRAMS_OF[options.action]
    names = cli.choose_programs(parser, options, possible)
    if not set(names) <= set(possible):
        parser.error(f"the programs of {options.action} are {', '.join(possible)}")
    makes_workloads = options.action in ("build", "check")
    if options.profiled and not makes_workloads:
        parser.error("--profiled is for build and check")
    defaults = _SELECTIONS[:1] if makes_workloads else _SELECTIONS
    configurations = expand(options.selection or defaults)

    if options.action == "fetch":
        for source in filter(None, (_FETCHABLE[name].source for name in names)):
            print(fetch(source, builder.cache), flush=True)
        return 0

    builder.require_compilers(configurations)
    status = 0
    for name in names:
        for task in _tasks(builder, name, options):
            for configuration in configurations:
                # One failure should not cost the results of a long run.
                try:
                    print(task(configuration), flush=True)
                except Failure as failure:
                    cli.print_error(failure)
                    status = 1
    return status
