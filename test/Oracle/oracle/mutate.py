"""Tests the oracle itself: hardened assembly must leak once a protection is taken out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .build import Builder, Configuration
from .check import Options, judge
from .errors import OracleError
from .litmus import Litmus, Source


@dataclass(frozen=True)
class Mutant:
    litmus: Litmus
    removed: str
    leaks: bool


def _body(lines: list[str], function: str) -> range:
    start = next(n for n, line in enumerate(lines) if line.startswith(f"{function}:"))
    end = next(n for n in range(start, len(lines)) if lines[n].lstrip().startswith(".size"))
    return range(start, end)


def mutants(
    builder: Builder, source: Source, configuration: Configuration, options: Options, pattern: str
) -> Iterator[Mutant]:
    """Removes, one at a time, each instruction of a litmus function that matches `pattern`."""

    def leaks(lines: list[str], litmus: Litmus) -> bool:
        path = builder.folder / "mutant.s"
        path.write_text("\n".join(lines) + "\n")
        (result,) = judge(builder.link([builder.assemble(path)], configuration), [litmus], options)
        if isinstance(result.outcome, OracleError):
            raise result.outcome
        return result.leaks

    lines = builder.compile_to_assembly(source, configuration).splitlines()
    for litmus in source.litmus:
        if not options.selects(litmus, configuration.level):
            continue
        if leaks(lines, litmus):
            raise OracleError(f"{litmus.name} leaks before any mutation")
        for n in _body(lines, litmus.name):
            instruction = " ".join(lines[n].partition("#")[0].split())
            if re.match(pattern, instruction):
                yield Mutant(litmus, instruction, leaks(lines[:n] + lines[n + 1 :], litmus))
