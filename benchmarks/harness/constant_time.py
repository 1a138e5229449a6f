"""Checks under Valgrind that BoringSSL's primitives keep secrets out of branches and addresses."""

import os

from .builder import Build
from .system import execute
from fenceline_sysroot.tools import Failure, require_tool

_CONTROL = "control"


def judge(counts: dict[str, int]) -> str:
    """Return a summary of the reports for each primitive, or fail if they show a dependence."""
    if not counts.get(_CONTROL):
        raise Failure("Valgrind missed the planted table lookup, so it checked nothing")
    primitives = [name for name in counts if name != _CONTROL]
    if leaking := [name for name in primitives if counts[name]]:
        raise Failure(f"a branch or an address depends on a secret in {', '.join(leaking)}")
    return f"no branch or address depends on a secret in {len(primitives)} primitives"


def check_constant_time(build: Build) -> str:
    require_tool("valgrind", "valgrind")
    counts, reports = build.folder / "constant-time.out", build.folder / "constant-time.log"
    command = ["valgrind", "--error-limit=no", f"--log-file={reports.name}", "./constant-time"]
    with counts.open("wb") as output:
        usage = execute(command, build.folder, output, os.environ)
    try:
        if usage.status:
            raise Failure(f"valgrind ended with {usage.ending}")
        rows = map(str.split, counts.read_text().splitlines())
        return judge({name: int(count) for name, count in rows})
    except Failure as failure:
        raise Failure(f"{build.title}: {failure} (see {reports})") from None
