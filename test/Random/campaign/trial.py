"""What every trial shares: running a step under a limit, the audit, and the outcome."""

import enum
import random
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

BUILD_SECONDS = 120

_MASKS = (
    "slh",
    "slh",
    "slh,slh-fence-calls",
    "slh,slh-register-calls=false",
    "slh=strong",
    "slh=strong",
    "slh=lfence",
)
_FENCES = ("seses", "seses=minimal", "seses=lvi", "seses=control-flow")
_BRANCHES = ("randpoline", "randpoline", "randpoline=register", "retpoline")
_RETURNS = (
    "call-depth",
    "call-depth,call-depth-strict",
    "call-depth,call-depth-placement=padding",
    "call-depth,call-depth-placement=thunk",
    "call-depth=confuse",
)


def draw_selection(dice: random.Random) -> str:
    """Return one to four mitigations, most often with SLH, which changes the most."""
    odds = ((_MASKS, 0.6), (_FENCES, 0.3), (_BRANCHES, 0.35), (_RETURNS, 0.35))
    while True:
        items = [dice.choice(choices) for choices, chance in odds if dice.random() < chance]
        if items:
            return ",".join(items)


class Outcome(enum.Enum):
    PASSED = "passed"
    ENDLESS = "were audited but not run, since the plain build takes over a second"
    STOCK_FAULT = "go wrong without Fenceline too"
    BUILD = "FAILED to build"
    AUDIT = "FAILED the audit"
    ANSWER = "FAILED with another answer"

    @property
    def is_failure(self) -> bool:
        return self in (Outcome.BUILD, Outcome.AUDIT, Outcome.ANSWER)


class SetUpError(Exception):
    """The campaign cannot run at all."""


@dataclass
class Trial:
    seed: int
    folder: Path
    fenceline: Path
    # Each command with its output, for whoever has to reproduce a failure.
    log: list[str] = field(default_factory=list)

    def run(self, *command: str | Path, seconds: int = BUILD_SECONDS) -> str | None:
        """Return the output, or None on failure. The limit is CPU time, so load cannot trip it."""
        words = [str(word) for word in command]
        result = subprocess.run(
            ["prlimit", f"--cpu={seconds}", "--core=0", "--", *words],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            text=True,
            check=False,
        )
        self.log.append(f"$ {shlex.join(words)}\n{result.stdout}{result.stderr}")
        if result.returncode:
            self.log.append(f"exit status {result.returncode}\n")
            return None
        return result.stdout

    def require(self, *command: str | Path) -> None:
        if self.run(*command) is None:
            raise SetUpError(f"{command[0]} failed:\n{self.log[-2].strip()}")

    def passes_audit(self, selection: str, file: str) -> bool:
        audit = self.fenceline / "bin/fenceline-audit"
        return self.run(audit, "--threads=1", f"--require={selection}", file) is not None
