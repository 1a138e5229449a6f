"""Judges every litmus of a build."""

import fnmatch
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .build import Builder, Configuration
from .errors import OracleError
from .explore import Model
from .image import Image
from .litmus import Kind, Litmus, Source
from .machine import Machine
from .report import describe_leak
from .verdict import Leak, find_leak


@dataclass(frozen=True)
class Options:
    kinds: frozenset[Kind] = frozenset(Kind)
    only: tuple[str, ...] = ("*",)  # Patterns of names.
    skip: tuple[str, ...] = ()
    model: Model = Model()
    inject_everywhere: bool = False
    run_constructors: bool = True

    def selects(self, litmus: Litmus, level: str) -> bool:
        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatch.fnmatchcase(litmus.name, pattern) for pattern in patterns)

        wanted = litmus.kind in self.kinds and litmus.counts_at(level)
        return wanted and matches(self.only) and not matches(self.skip)


@dataclass(frozen=True)
class Result:
    litmus: Litmus
    # An error says that there is no verdict.
    outcome: Leak | OracleError | None
    machine: Machine

    @property
    def holds(self) -> bool:
        return self.outcome is None

    @property
    def leaks(self) -> bool:
        return isinstance(self.outcome, Leak)

    def describe(self, with_path: bool) -> str:
        if isinstance(self.outcome, OracleError):
            return f"ERROR {self.outcome}"
        title = f"{self.litmus.name} ({self.litmus.kind.value})"
        if self.outcome is None:
            return f"HOLDS {title}"
        path = "\n" + describe_leak(self.machine, self.outcome) if with_path else ""
        return f"LEAK {title}{path}"


def judge(image: Image, suite: Sequence[Litmus], options: Options) -> Iterator[Result]:
    machine = Machine(image, options.run_constructors)
    for litmus in suite:
        inject = options.inject_everywhere or litmus.kind is Kind.INJECTED
        try:
            yield Result(litmus, find_leak(machine, litmus, options.model, inject), machine)
        except OracleError as error:
            yield Result(litmus, error, machine)


def check(
    builder: Builder, sources: Sequence[Source], configuration: Configuration, options: Options
) -> list[Result]:
    def selected(source: Source) -> list[Litmus]:
        return [each for each in source.litmus if options.selects(each, configuration.level)]

    needed = [source for source in sources if selected(source)]
    if not needed:
        raise OracleError("no litmus function is selected")
    suite = [litmus for source in needed for litmus in selected(source)]
    return list(judge(builder.build(needed, configuration), suite, options))
