"""A sysroot that is being built, and the running of commands in it."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .sources import Source, fetch
from .tools import Failure, capture, telling_line

# Anything else, such as CFLAGS, could change what is built.
_INHERITED = ("HOME", "TMPDIR", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Site:
    root: Path
    selection: str
    # Clang's name for the system.
    target: str
    # The folder of fenceline-cc.
    commands: Path
    downloads: Path | None
    jobs: int

    @property
    def work(self) -> Path:
        """All that is deleted once the sysroot is whole."""
        return self.root / "work"

    def unpack(self, source: Source) -> Path:
        return fetch(source, self.work, self.downloads)

    def link(self, name: str, target: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)

    def ask_compiler(self, *arguments: str) -> str:
        compiler = str(self.commands / "fenceline-cc")
        return capture([compiler, *arguments], settings={"FENCELINE": self.selection})

    def run(self, command: Sequence[str | Path], folder: Path | None = None) -> None:
        """Its output goes to the log. A terminal shows how far it has come."""
        words = [str(word) for word in command]
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PATH"] = f"{self.work}:{self.commands}:{os.environ.get('PATH', os.defpath)}"
        environment["FENCELINE"] = self.selection
        log = self.work / "log"
        lines = []
        with (
            log.open("a") as output,
            subprocess.Popen(
                words,
                cwd=folder or self.work,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ) as process,
        ):
            output.write(f"$ {shlex.join(words)}\n")
            for line in process.stdout or ():
                lines.append(line)
                output.write(line)
                _show_progress(line, len(lines))
        if sys.stderr.isatty():
            sys.stderr.write("\r\033[K")
        if process.returncode != 0:
            raise Failure(f"{words[0]} failed: {telling_line(''.join(lines))} (see {log})")


def _show_progress(line: str, number: int) -> None:
    """Ninja counts its commands. For make, there is only the number so far."""
    if sys.stderr.isatty():
        counted = re.match(r"\[(\d+/\d+)\]", line)
        sys.stderr.write(f"\r\033[K      {counted[1] if counted else number}")
