"""Processes, locks and the error type that every other module shares."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

BENCHMARKS = Path(__file__).resolve().parent.parent
ROOT = BENCHMARKS.parent


class Failure(Exception):
    """A problem that the user can act on. It is shown as one line, with no traceback."""


@dataclass(frozen=True)
class Usage:
    """How a process ended, and what it and its children used."""

    status: int
    cpu_seconds: float
    peak_kib: int

    @property
    def ending(self) -> str:
        return f"signal {-self.status}" if self.status < 0 else f"exit status {self.status}"


def start(
    command: Sequence[str], folder: Path, output: IO[bytes], environment: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Start `command` in `folder`, with both of its output streams sent to `output`."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
    )


def reap(process: subprocess.Popen[bytes]) -> Usage:
    # Unlike getrusage, wait4 reports this child alone.
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(process.returncode, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def execute(
    command: Sequence[str], folder: Path, output: IO[bytes], environment: Mapping[str, str]
) -> Usage:
    with start(command, folder, output, environment) as process:
        return reap(process)


def capture(command: Sequence[str], folder: Path | None = None) -> str:
    """Return the standard output of a helper tool that is expected to succeed."""
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"{command[0]} failed: {telling_line(result.stderr)}")
    return result.stdout


def telling_line(log: str) -> str:
    """Pick the line of a log that most likely explains a failure."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if "error:" in line.lower() or line.startswith("E: ")]
    return (errors[0] if errors else lines[-1] if lines else "no output")[:300]


def require_tool(tool: str, package: str) -> None:
    if shutil.which(tool) is None:
        raise Failure(f"{tool} is not on PATH; install the Debian package {package}")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other invocations that share the cache away from `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
