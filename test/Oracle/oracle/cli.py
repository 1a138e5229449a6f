"""The command line. Exits 0 if all is as expected, 1 if not, and 2 if it could not check."""

import argparse
import itertools
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm  # type: ignore[import-untyped]

from .build import LLVM, ROOT, Builder, Configuration
from .check import Options, Result, check
from .errors import OracleError
from .explore import Model
from .generate import C
from .generate_assembly import ASSEMBLY
from .litmus import Kind, Source, read_source, standard_suite
from .memory import FaultingLoads
from .mutate import mutants
from .score import contenders, score_table

# Generated functions in one program.
_BATCH = 100


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split(","))


def _kinds(text: str) -> frozenset[Kind]:
    return frozenset(map(Kind, _words(text)))


def _seeds(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def _parser() -> argparse.ArgumentParser:
    building = argparse.ArgumentParser(add_help=False)
    add = building.add_argument
    add("files", nargs="*", type=Path, help="litmus sources (default: the whole suite)")
    add("-O", dest="levels", type=_words, default=("0", "2"), help="levels (default: 0,2)")
    add("--clang", default=str(LLVM / "clang"), help="stock clang (default: %(default)s)")

    judging = argparse.ArgumentParser(add_help=False, parents=[building])
    add = judging.add_argument
    kinds = ",".join(kind.value for kind in Kind)
    add("--kinds", type=_kinds, default=frozenset(Kind), help=f"default: {kinds}")
    add("--only", type=_words, default=("*",), metavar="GLOBS", help="names to check")
    add("--skip", type=_words, default=(), metavar="GLOBS", help="names to leave out")
    add("--window", type=int, default=Model.window, help="instructions (default: %(default)s)")
    add("--nesting", type=int, default=Model.nesting, help="mispredictions (default: %(default)s)")
    add("--faulting-loads", type=FaultingLoads, metavar="forward|zero", help="default: both")
    add("--inject-everywhere", action="store_true", help="inject into every kind of litmus")
    add("--no-constructors", action="store_true", help="do not run .init_array first")

    generating = argparse.ArgumentParser(add_help=False)
    add = generating.add_argument
    add(
        "--assembly",
        dest="language",
        action="store_const",
        const=ASSEMBLY,
        default=C,
        help="generate assembly, not C",
    )

    parser = argparse.ArgumentParser(prog="run-oracle", description=__doc__)
    commands = parser.add_subparsers(required=True)
    compiler = "The compiler and its flags follow `--`. The default is stock clang."

    command = commands.add_parser(
        "check", parents=[judging, generating], help="find leaks", epilog=compiler
    )
    command.add_argument("--seeds", type=_seeds, metavar="N[-M]", help="check generated functions")
    command.add_argument("--expect", choices=["holds", "leaks"], default="holds")
    command.add_argument("--brief", action="store_true", help="name leaks without their paths")
    command.set_defaults(run=_check)

    command = commands.add_parser("score", parents=[building], help="print the score table")
    command.add_argument("--fenceline-cc", default=str(ROOT / "build/bin/fenceline-cc"))
    command.add_argument("--stock-only", action="store_true", help="leave out Fenceline's rows")
    command.set_defaults(run=_score)

    command = commands.add_parser(
        "mutate", parents=[judging], help="remove protections one by one", epilog=compiler
    )
    command.add_argument("--remove", required=True, metavar="REGEX", help="instructions to remove")
    command.set_defaults(run=_mutate)

    command = commands.add_parser(
        "generate", parents=[generating], help="print generated litmus functions"
    )
    command.add_argument("seeds", type=_seeds, metavar="N[-M]")
    command.set_defaults(run=_generate)
    return parser


def _options(args: argparse.Namespace) -> Options:
    faulting_loads = (args.faulting_loads,) if args.faulting_loads else Model.faulting_loads
    model = Model(args.window, args.nesting, faulting_loads=faulting_loads)
    constructors = not args.no_constructors
    return Options(args.kinds, args.only, args.skip, model, args.inject_everywhere, constructors)


def _command(word: str) -> str:
    """Compilers run in a scratch folder, where a relative path would not be found."""
    return str(Path(word).absolute()) if "/" in word else word


def _configurations(args: argparse.Namespace) -> list[Configuration]:
    program, *flags = args.compiler or [args.clang]
    return [Configuration((_command(program), *flags), level) for level in args.levels]


def _sources(args: argparse.Namespace) -> list[Source]:
    return [read_source(path) for path in args.files or standard_suite()]


def _programs(args: argparse.Namespace, builder: Builder) -> Iterator[list[Source]]:
    """The sources of each program to build and check."""
    if args.files or args.seeds is None:
        yield _sources(args)
    if args.seeds is not None:
        for start in tqdm(range(0, len(args.seeds), _BATCH), disable=None, leave=False):
            seeds = args.seeds[start : start + _BATCH]
            path = builder.folder / f"generated-{seeds.start}{args.language.suffix}"
            path.write_text(args.language.generate(seeds))
            yield [read_source(path)]


def _report(results: Iterable[Result], args: argparse.Namespace, level: str) -> int:
    """Prints the surprises among the results, and returns the exit status."""
    total = held = leaked = 0
    for result in results:
        total, held, leaked = total + 1, held + result.holds, leaked + result.leaks
        if not (result.holds if args.expect == "holds" else result.leaks):
            tqdm.write(f"-O{level}: {result.describe(with_path=not args.brief)}")
    undecided = total - held - leaked
    print(f"-O{level}: {held} hold, {leaked} leak, {undecided} without a verdict", flush=True)
    if undecided or not total:
        return 2
    return int((held if args.expect == "holds" else leaked) != total)


def _check(args: argparse.Namespace) -> int:
    status = 0
    with Builder(_command(args.clang)) as builder:
        for configuration in _configurations(args):
            results = (
                result
                for sources in _programs(args, builder)
                for result in check(builder, sources, configuration, _options(args))
            )
            status = max(status, _report(results, args, configuration.level))
    return status


def _score(args: argparse.Namespace) -> int:
    ours = None if args.stock_only else _command(args.fenceline_cc)
    if ours and not shutil.which(ours):
        raise OracleError(f"{ours} does not exist; build it, or pass --stock-only")
    with Builder(_command(args.clang)) as builder:
        rows = contenders(_command(args.clang), ours)
        for line in score_table(builder, _sources(args), rows, args.levels):
            print(line, flush=True)
    return 0


def _mutate(args: argparse.Namespace) -> int:
    caught = False
    with Builder(_command(args.clang)) as builder:
        for configuration, source in itertools.product(_configurations(args), _sources(args)):
            for mutant in mutants(builder, source, configuration, _options(args), args.remove):
                caught |= mutant.leaks
                verdict = "leaks" if mutant.leaks else "holds"
                name = mutant.litmus.name
                print(f"-O{configuration.level}: {name} {verdict} without `{mutant.removed}`")
    return int(not caught)


def _generate(args: argparse.Namespace) -> int:
    print(args.language.generate(args.seeds), end="")
    return 0


def main(arguments: Sequence[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    args = _parser().parse_args(arguments[:split])
    args.compiler = arguments[split + 1 :]
    try:
        return int(args.run(args))
    except (OracleError, OSError) as error:
        print(f"run-oracle: error: {error}", file=sys.stderr)
        return 2
