"""Runs other projects' own test suites, and compares the verdicts with the plain build's."""

import json
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial

from .builder import Build
from .recipes import BORINGSSL, LIBSODIUM, NGINX, OPENSSL, POCO, SQLITE_FIXTURE, Program
from .system import execute
from fenceline_sysroot.tools import Failure


@dataclass(frozen=True)
class Verdicts:
    total: int
    failed: list[str]


def read_googletest(log: str) -> Verdicts | None:
    ran = re.search(r"^\[=+\] (\d+) tests? from .* ran\.", log, re.MULTILINE)
    failed = re.findall(r"^\[  FAILED  \] ([^\s,]+\.[^\s,]+)", log, re.MULTILINE)
    return ran and Verdicts(int(ran[1]), sorted(set(failed)))


def read_sqlite(log: str) -> Verdicts | None:
    ran = re.search(r"^\d+ errors out of (\d+) tests", log, re.MULTILINE)
    failed = " ".join(re.findall(r"^!Failures on these tests: (.*)", log, re.MULTILINE))
    return ran and Verdicts(int(ran[1]), sorted(failed.split()))


def read_cppunit(log: str) -> Verdicts | None:
    ran = re.search(r"^(?:OK \(|Runs: )(\d+)", log, re.MULTILINE)
    failed = re.findall(r"^ *\d+: (CppUnit::TestCaller\S+)", log, re.MULTILINE)
    return ran and Verdicts(int(ran[1]), sorted(failed))


def read_perl_harness(log: str) -> Verdicts | None:
    ran = re.findall(r"^Files=\d+, Tests=(\d+)", log, re.MULTILINE)
    failed = re.findall(r"^(\S+\.t) +\(Wstat", log, re.MULTILINE)
    return Verdicts(sum(map(int, ran)), sorted(failed))


def read_automake(log: str) -> Verdicts | None:
    ran = re.findall(r"^(PASS|FAIL|ERROR): (.*)", log, re.MULTILINE)
    return Verdicts(len(ran), sorted(name for verdict, name in ran if verdict != "PASS"))


@dataclass(frozen=True)
class Suite:
    name: str
    program: Program
    # Relative to the build's folder. The first is the program to run.
    binaries: tuple[str, ...]
    read: Callable[[str], Verdicts | None]
    arguments: tuple[str, ...] = ()
    folder: str = "."
    # What runs the tests, if not the first binary.
    runner: tuple[str, ...] = ()


CRYPTO_TEST = Suite("crypto_test", BORINGSSL, ("crypto/crypto_test",), read_googletest)
SUITES = {
    "sqlite": [
        Suite(
            "veryquick",
            SQLITE_FIXTURE,
            ("testfixture",),
            read_sqlite,
            ("source/test/veryquick.test", "--verbose=0"),
        )
    ],
    "boringssl": [CRYPTO_TEST, Suite("ssl_test", BORINGSSL, ("ssl/ssl_test",), read_googletest)],
    "openssl": [
        Suite(
            "test",
            OPENSSL,
            ("apps/openssl", "libcrypto.so", "libssl.so", "engines", "providers/legacy.so"),
            read_perl_harness,
            runner=("make", "run_tests"),
        )
    ],
    "libsodium": [
        Suite(
            "check",
            LIBSODIUM,
            ("src/libsodium/.libs/libsodium.so",),
            read_automake,
            runner=("make", "-C", "test/default", "check"),
        )
    ],
    # Its own tests are not in its tarball.
    "nginx": [
        Suite(
            "requests",
            NGINX,
            ("objs/nginx",),
            read_automake,
            runner=("benchmarks/workloads/nginx-requests", "objs/nginx"),
        )
    ],
    "poco": [
        Suite(
            "Foundation",
            POCO,
            ("bin/Foundation-testrunner", "lib/libPocoFoundation.so", "bin/TestLibrary.so"),
            read_cppunit,
            ("-all",),
            folder="bin",
        )
    ],
}


def heeding_permissions(command: list[str]) -> tuple[list[str], dict[str, str]]:
    """Some tests expect to be refused a file, which root is not. Adds to the environment too."""
    if os.geteuid() != 0:
        return command, {}
    # This file of SQLite's expects to be refused /root/test.db, and would create it.
    omit = {"QUICKTEST_OMIT": "^oserror"}
    return ["/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search", *command], omit


def _run_shard(suite: Suite, build: Build, jobs: int, shards: int, index: int) -> Verdicts:
    folder = build.folder / suite.folder
    environment = {
        "PATH": f"{folder}:{os.defpath}",
        "LD_LIBRARY_PATH": str(folder),
        "HOME": str(folder),
        "POCO_BASE": str(build.folder / "source"),
        "HARNESS_JOBS": str(jobs),
        "GTEST_TOTAL_SHARDS": str(shards),
        "GTEST_SHARD_INDEX": str(index),
    }
    runner = suite.runner or (str(build.folder / suite.binaries[0]),)
    command, more = heeding_permissions([*runner, *suite.arguments])
    log = build.folder / f"{suite.name}.{index}.log"
    with log.open("wb") as output:
        usage = execute(command, folder, output, environment | more)
    verdicts = suite.read(log.read_text(errors="replace"))
    if not (verdicts and verdicts.total) or bool(usage.status) != bool(verdicts.failed):
        raise Failure(f"{build.title}: {suite.name} broke off with {usage.ending} (see {log})")
    return verdicts


def run_suite(suite: Suite, build: Build, jobs: int) -> Verdicts:
    shards = jobs if suite.read is read_googletest else 1
    with ThreadPoolExecutor(shards) as pool:
        parts = list(pool.map(partial(_run_shard, suite, build, jobs, shards), range(shards)))
    failed = sorted(name for part in parts for name in part.failed)
    return Verdicts(sum(part.total for part in parts), failed)


def plain_verdicts(suite: Suite, build: Build, jobs: int) -> Verdicts:
    """Run the plain build once. Its verdicts are kept for as long as the build is."""
    record = build.folder / f"{suite.name}.verdicts.json"
    if not record.exists():
        record.write_text(json.dumps(asdict(run_suite(suite, build, jobs))))
    return Verdicts(**json.loads(record.read_text()))


def difference(hardened: Verdicts, plain: Verdicts) -> str | None:
    if changed := sorted(set(hardened.failed) ^ set(plain.failed)):
        return f"another verdict than plain's in {' '.join(changed[:20])}"
    if hardened.total != plain.total:
        return f"{hardened.total} tests where plain has {plain.total}"
    return None
