"""The table of how many litmus functions each mitigation holds."""

from collections.abc import Iterator, Sequence

from .build import Builder, Configuration
from .check import Options, check
from .errors import OracleError
from .litmus import Kind, Source

_STOCK_SLH = "-mllvm -x86-speculative-load-hardening"
_PEERS = [
    _STOCK_SLH,
    "-mspeculative-load-hardening",
    f"{_STOCK_SLH} -mllvm -x86-slh-lfence",
    "-mretpoline",
    "-mlvi-hardening",
    "-mseses",
]
_SELECTIONS = [
    "slh",
    "slh=strong",
    "slh=lfence",
    "seses=control-flow",
    "seses=lvi",
    "seses=minimal",
    "seses",
]


def contenders(clang: str, fenceline_cc: str | None) -> dict[str, tuple[str, ...]]:
    """Compiler commands by row title."""
    rows: dict[str, tuple[str, ...]] = {"plain": (clang,)}
    rows |= {f"clang `{flags}`": (clang, *flags.split()) for flags in _PEERS}
    if fenceline_cc:
        rows |= {f"Fenceline `{s}`": (fenceline_cc, f"--fenceline={s}") for s in _SELECTIONS}
    return rows


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _cells(builder: Builder, sources: Sequence[Source], configuration: Configuration) -> list[str]:
    litmus = [each for source in sources for each in source.litmus]
    counted = [each for each in litmus if each.counts_at(configuration.level)]
    held, leaked = [], []
    # Stock compilers refuse some files, which must not cost them the others.
    for source in sources:
        try:
            results = check(builder, [source], configuration, Options())
        except OracleError:
            continue
        held += [result.litmus for result in results if result.holds]
        leaked += [result.litmus for result in results if result.leaks]
    scores = [
        f"{sum(each.kind is kind for each in held)}/{sum(each.kind is kind for each in counted)}"
        for kind in Kind
    ]
    return [*scores, str(len(counted) - len(held) - len(leaked))]


def score_table(
    builder: Builder,
    sources: Sequence[Source],
    rows: dict[str, tuple[str, ...]],
    levels: Sequence[str],
) -> Iterator[str]:
    """Yields the lines of a Markdown table as they become known."""
    yield _row("Build", "Level", *(kind.value for kind in Kind), "no verdict")
    yield _row("---", "---", *["---:"] * (len(Kind) + 1))
    for title, compiler in rows.items():
        for level in levels:
            cells = _cells(builder, sources, Configuration(compiler, level))
            yield _row(title, f"`-O{level}`", *cells)
