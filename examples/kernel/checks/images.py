"""The builds of the example, and the entry code in them."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from . import expect

ENTRY_TEXT = 0xFFFF_FF7F_E000_1000
NO_SWITCH = "kernel-entry-switch=false"


@dataclass(frozen=True)
class Instruction:
    offset: int
    function: str
    text: str
    size: int


@dataclass
class Image:
    selection: str
    folder: Path
    tools: Path
    flags: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return " ".join([self.selection, *self.flags])

    @property
    def switches(self) -> bool:
        return NO_SWITCH not in self.selection

    def build(self) -> None:
        script = Path(__file__).parents[1] / "build"
        done = subprocess.run(
            [script, self.selection, self.folder, *self.flags],
            env={**os.environ, "FENCELINE_CC": str(self.tools / "fenceline-cc")},
            capture_output=True,
            text=True,
        )
        expect(done.returncode == 0, f"the build failed:\n{done.stderr}")

    def audit(self, selection: str) -> subprocess.CompletedProcess[str]:
        command = [self.tools / "fenceline-audit", f"--require={selection}", "--threads=1"]
        return subprocess.run(
            [*map(str, command), "kernel.elf"], cwd=self.folder, capture_output=True, text=True
        )

    @cached_property
    def entry_code(self) -> dict[int, Instruction]:
        """By offset in its section."""
        listing = subprocess.check_output(
            ["llvm-objdump", "-d", "--section=__fenceline_entry_text", "kernel.elf"],
            cwd=self.folder,
            text=True,
        )
        code, function, start = {}, "", 0
        for line in listing.splitlines():
            if label := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
                function = label[1]
            elif parts := re.fullmatch(r"([0-9a-f]+):([ 0-9a-f]+)\t(.*)", line):
                text = " ".join(parts[3].split())
                address = int(parts[1], 16)
                start = start or address
                offset = address - start
                code[offset] = Instruction(offset, function, text, len(parts[2].split()))
        return code
