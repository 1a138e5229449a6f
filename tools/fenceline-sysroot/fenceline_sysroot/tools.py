"""Helper programs, locks and the error type. The benchmarks share these."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path


class Failure(Exception):
    """A problem that the user can act on. It is shown as one line, with no traceback."""


def capture(
    command: Sequence[str], folder: Path | None = None, settings: Mapping[str, str] | None = None
) -> str:
    """Return the standard output of a helper tool that is expected to succeed."""
    environment = {**os.environ, **(settings or {})}
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise Failure(f"{Path(command[0]).name} failed: {telling_line(result.stderr)}")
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


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other invocations that share the cache away from `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
