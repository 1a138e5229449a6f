"""Runs BoringSSL's own test suite, sharded over the cores."""

import re
from concurrent.futures import ThreadPoolExecutor

from .builder import Build
from .system import Failure, execute


def run_crypto_test(build: Build, shards: int) -> str:
    """Return a summary, or fail if any test does."""
    with ThreadPoolExecutor(shards) as pool:
        results = list(pool.map(lambda index: _run_shard(build, index, shards), range(shards)))
    passed = sum(count for count, _ in results)
    if passed == 0:
        raise Failure(f"boringssl [{build.configuration.name}]: crypto_test ran no test")
    cpu_seconds = sum(seconds for _, seconds in results)
    return f"crypto_test passed {passed} tests in {cpu_seconds:.0f} CPU seconds"


def _run_shard(build: Build, index: int, shards: int) -> tuple[int, float]:
    log = build.folder / f"crypto_test.{index}.log"
    environment = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(index)}
    with log.open("wb") as output:
        binary = build.folder / "crypto" / "crypto_test"
        usage = execute([str(binary)], build.folder, output, environment)
    passed = re.search(r"^\[  PASSED  \] (\d+) test", log.read_text(errors="replace"), re.MULTILINE)
    if usage.status != 0 or passed is None:
        what = f"boringssl [{build.configuration.name}]"
        raise Failure(f"{what}: crypto_test failed with {usage.ending} (see {log})")
    return int(passed[1]), usage.cpu_seconds
