"""Compiles litmus sources and links them, with plain support code, into one program."""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from .errors import OracleError
from .image import Image
from .litmus import INPUTS, Source

ROOT = INPUTS.parents[2]
LLVM = Path(subprocess.check_output(ROOT / "utils/llvm-bin", text=True).strip())
_SUPPORT = INPUTS / "support"
_COMMON_FLAGS = ["-gdwarf-5", "-g1", "-fno-math-errno", f"-I{_SUPPORT}", f"-I{ROOT / 'include'}"]


@dataclass(frozen=True)
class Configuration:
    compiler: tuple[str, ...]  # The command and its flags.
    level: str  # As in `-O<level>`.

    def command(self) -> list[str]:
        return [*self.compiler, f"-O{self.level}", *_COMMON_FLAGS]


def _run(command: Sequence[str | Path], folder: Path) -> None:
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    except OSError as error:
        raise OracleError(f"cannot run {words[0]}: {error.strerror}") from error
    if result.returncode:
        raise OracleError(f"{shlex.join(words)} failed:\n{result.stderr}")


class Builder:
    """Owns a scratch folder. `clang` builds the support code and assembles."""

    def __init__(self, clang: str) -> None:
        self._clang = clang
        self._scratch = tempfile.TemporaryDirectory(prefix="oracle-")
        self.folder = Path(self._scratch.name)
        self._support = self.assemble(_SUPPORT / "plain.s")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _type: object, _error: BaseException | None, _traceback: TracebackType | None
    ) -> None:
        self._scratch.cleanup()

    def build(self, sources: Sequence[Source], configuration: Configuration) -> Image:
        objects = []
        for number, source in enumerate(sources):
            objects.append(self.folder / f"{number}.o")
            self._compile(source, configuration, "-c", objects[-1])
        return self.link(objects, configuration)

    def compile_to_assembly(self, source: Source, configuration: Configuration) -> str:
        output = self.folder / "compiled.s"
        self._compile(source, configuration, "-S", output)
        text = output.read_text()
        # LLVM puts code with no source line in file 1, even where it names only file 0.
        if "\t.file\t1 " not in text:
            text = text.replace("\t.loc\t1 0 ", "\t.loc\t0 0 ")
        return text

    def assemble(self, path: Path) -> Path:
        output = self.folder / f"{path.name}.o"
        _run([self._clang, "-gdwarf-5", "-c", path, "-o", output], self.folder)
        return output

    def link(self, objects: Sequence[Path], configuration: Configuration) -> Image:
        absolute = {"-fno-pic", "-fno-pie"} & {flag.lower() for flag in configuration.compiler}
        flags = ["-nostdlib", "-static" if absolute else "-static-pie", "-Wl,-e,plain_gadget"]
        # The same driver links, since with LTO that is where the hardening happens.
        _run([*configuration.command(), *flags, *objects, self._support, "-o", "a"], self.folder)
        return Image(self.folder / "a")

    def _compile(self, source: Source, configuration: Configuration, stage: str, to: Path) -> None:
        command = [*configuration.command(), *source.flags, stage]
        _run([*command, source.path.resolve(), "-o", to], self.folder)
