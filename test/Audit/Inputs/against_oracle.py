"""Holds the audit to the oracle, which runs the code that the audit only reads.

`agree` judges every litmus with both. `mutate` breaks one protection at a time.
Each exits 1 if the audit passes something that leaks, or fails something hardened.

With clang 22.1.8, at -O0 and -O2, these arguments give:

    agree
        Every hardened litmus holds and passes: 301, 395 and 395 under the slh levels, and 435 under
        seses and seses=minimal.
    agree --require slh --require slh=strong --require seses -- clang-22
        All 1,119 plain builds leak.
    agree --require slh -- clang-22 -mllvm -x86-speculative-load-hardening
        46 leak. Of the 246 that hold, 49 pass.
    mutate --count 600
        Each loses one fence, mask, state update or thunk. 65 leak, and 388 others are flagged.
    mutate --assembly --count 200
        Of 1,522 mutants, 91 leak, and 1,078 others are flagged.

The assembly is the oracle's own functions and 100 generated ones, under the three slh levels, seses
and seses=minimal. It has many spare fences, so each seed breaks up to eight in turn, and keeps each
change that the audit passes. A mutant that holds but is flagged has lost a protection that its
inputs do not exercise.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "Oracle"))

from oracle.build import LLVM, ROOT, Builder, Configuration
from oracle.check import Options, judge
from oracle.generate import C
from oracle.generate_assembly import ASSEMBLY
from oracle.image import Image
from oracle.litmus import INPUTS, Kind, Litmus, Source, read_source, standard_suite

_MISPREDICTED = frozenset(Kind) - {Kind.INJECTED}
# The kinds of litmus that each requirement is about.
_KINDS = {
    "slh": frozenset({Kind.MEMORY_SECRET}),
    "slh=strong": _MISPREDICTED,
    "slh=lfence": _MISPREDICTED,
    "seses": frozenset(Kind),
    "seses=minimal": frozenset(Kind),
}
_LEVELS = ["slh", "slh=strong", "slh=lfence", "seses", "seses=minimal"]
_MUTATED = [*_LEVELS, "slh,retpoline", "slh=strong,retpoline"]
_PROTECTION = re.compile(
    r"lfence|(or[bq]|shrxq|shlq|sarq|cmov\w+|movq|leaq|subq|cmpq) .*%r1[01]b?\b.*"
    r"|shlq \$0, \(%rsp\)|v?porq? .*|(callq|jmp) __fenceline_retpoline\S*"
)
_ASSEMBLY_PROTECTION = re.compile(
    r"lfence|shlq \$0, \(%rsp\)|(cmov\w+|cmpq) 9876[78]f.*|testq %rsp, %rsp"
    r"|(cmov\w+|orq) (%rsp, %r\w+|%r\w+, %rsp)|orq %r1[01], %r\w+"
)
_SUPPORT = frozenset(re.findall(r"\w+", (INPUTS / "support/plain.s").read_text()))


@dataclass(frozen=True)
class Tools:
    audit: str
    cc: str
    builder: Builder

    @property
    def program(self) -> Path:
        return self.builder.folder / "a"

    def findings(self, required: str) -> Counter[str]:
        """How many each function of the last program has, apart from the plain support code."""
        command = [self.audit, f"--require={required}", "--format=json", str(self.program)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode not in (0, 1):
            sys.exit(f"the audit failed with {result.returncode}: {result.stderr}")
        (report,) = json.loads(result.stdout)["files"]
        symbols = (finding["symbol"] for finding in report["findings"])
        return Counter(symbol for symbol in symbols if symbol not in _SUPPORT)

    def mentions(self) -> dict[str, set[str]]:
        """The symbols in the code of each function of the last program."""
        command = [str(LLVM / "llvm-objdump"), "-d", "--no-show-raw-insn", str(self.program)]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        bodies = re.findall(r"^\w+ <(.+)>:\n((?:.+\n)*)", listing, re.MULTILINE)
        return {name: set(re.findall(r"<([^+>]+)", body)) for name, body in bodies}


def _reachable(litmus: Litmus, mentions: dict[str, set[str]]) -> set[str]:
    calls = [litmus.attack, *litmus.training]
    work = [name for name in mentions if any(c.function == name or c.mentions(name) for c in calls)]
    seen: set[str] = set()
    while work:
        if (name := work.pop()) not in seen:
            seen.add(name)
            work += mentions.get(name, ())
    return seen


def _suite(required: str, level: str, sources: Sequence[Source]) -> list[Litmus]:
    options = Options(kinds=_KINDS[required.split(",")[0]])
    return [each for source in sources for each in source.litmus if options.selects(each, level)]


def _agree(args: argparse.Namespace, tools: Tools) -> int:
    sources = [read_source(path) for path in standard_suite()]
    if args.generated:
        path = tools.builder.folder / "generated.c"
        path.write_text(C.generate(range(args.generated)))
        sources = [read_source(path)]
    status = 0
    for required in args.require:
        for level in args.levels:
            compiler = args.compiler or [tools.cc, f"--fenceline={required}"]
            image = tools.builder.build(sources, Configuration(tuple(compiler), level))
            findings, mentions = tools.findings(required), tools.mentions()
            tally: Counter[str] = Counter()
            for result in judge(image, _suite(required, level, sources), Options()):
                flagged = sorted(_reachable(result.litmus, mentions) & findings.keys())
                if result.leaks:
                    outcome = "leak and are flagged" if flagged else "LEAK BUT PASS"
                elif result.holds:
                    outcome = "hold but are flagged" if flagged else "hold and pass"
                else:
                    outcome = "have no verdict"
                tally[outcome] += 1
                # The audit asks for a proof, so other compilers may fail it without a leak.
                if result.leaks != bool(flagged) and (result.leaks or not args.compiler):
                    print(f"  {outcome}: {result.litmus.name} {' '.join(flagged)}")
                    status = 1
            counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items()))
            print(f"{required} -O{level}: {counts}", flush=True)
    return status


def _breakages(instruction: str) -> list[str]:
    """What may stand in place of a protective instruction."""
    if thunk := re.fullmatch(r"(callq|jmp) __fenceline_retpoline\S*_(r1[01])\S*", instruction):
        return [f"{thunk[1]} *%{thunk[2]}"]
    choices = ["", ""]
    if instruction == "lfence":
        choices.append("sfence")
    elif move := re.fullmatch(r"cmov(n?)(\w+ .*)", instruction):
        choices.append(f"cmov{'' if move[1] else 'n'}{move[2]}")
    elif instruction.startswith("orq %r10"):
        choices += [instruction.replace("orq", "xorq"), instruction.replace("%r10", "$0", 1)]
    elif instruction == "movq $-1, %r11":
        choices.append("movq $0, %r11")
    elif instruction == "shlq $47, %r10":
        choices.append("shrq $47, %r10")
    return choices


@dataclass(frozen=True)
class Original:
    required: str
    configuration: Configuration
    lines: list[str]
    findings: Counter[str]
    # Each litmus, with the lines of its protective instructions.
    sites: list[tuple[Litmus, list[int]]]


def _instruction(line: str) -> str:
    return " ".join(line.partition("#")[0].split())


def _link(tools: Tools, lines: list[str], configuration: Configuration) -> Image:
    path = tools.builder.folder / "mutant.s"
    path.write_text("\n".join(lines) + "\n")
    return tools.builder.link([tools.builder.assemble(path)], configuration)


def _compile(tools: Tools, source: Source, required: str, level: str) -> Original:
    configuration = Configuration((tools.cc, f"--fenceline={required}"), level)
    lines = tools.builder.compile_to_assembly(source, configuration).splitlines()
    starts = {line.partition(":")[0]: n for n, line in enumerate(lines)}
    sites = []
    for litmus in _suite(required, level, [source]):
        start = starts[litmus.name]
        end = next(n for n in range(start, len(lines)) if lines[n].lstrip().startswith(".size"))
        if found := [n for n in range(start, end) if _PROTECTION.fullmatch(_instruction(lines[n]))]:
            sites.append((litmus, found))
    _link(tools, lines, configuration)
    return Original(required, configuration, lines, tools.findings(required), sites)


def _harden(tools: Tools, source: Source, required: str, level: str) -> Original:
    """The same for assembly, where a litmus may leave its protection to a local routine."""
    assembler = Path(tools.cc).with_name("fenceline-as")
    command = [str(assembler), f"--fenceline={required}", "--print", str(source.path)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    statements = (part for line in text.splitlines() for part in _instruction(line).split(";"))
    lines = [statement.strip() for statement in statements if statement.strip()]
    bodies: dict[str, list[int]] = {}
    body: list[int] = []
    for n, line in enumerate(lines):
        if start := re.fullmatch(r"\.type (\w+), ?[@%]function", line):
            body = bodies[start[1]] = []
        body.append(n)
    mentions = {
        name: {word for n in body for word in re.findall(r"\w+", lines[n]) if word in bodies}
        for name, body in bodies.items()
    }
    sites = []
    for litmus in _suite(required, level, [source]):
        reached = sorted(n for name in _reachable(litmus, mentions) for n in bodies[name])
        if found := [n for n in reached if _ASSEMBLY_PROTECTION.fullmatch(lines[n])]:
            sites.append((litmus, found))
    configuration = Configuration((tools.cc, f"--fenceline={required}"), level)
    _link(tools, lines, configuration)
    if findings := tools.findings(required):
        sys.exit(f"{source.path.name} fails {required} before any mutation: {dict(findings)}")
    return Original(required, configuration, lines, findings, sites)


def _assembly_sources(tools: Tools) -> list[Source]:
    """The hand-written functions, and 100 generated ones in small files."""
    paths = [INPUTS / "assembly/litmus.s"] * 3
    for first in range(0, 100, 20):
        paths.append(tools.builder.folder / f"generated{first}.s")
        paths[-1].write_text(ASSEMBLY.generate(range(first, first + 20)))
    return [read_source(path) for path in paths]


def _originals(args: argparse.Namespace, tools: Tools) -> Iterator[tuple[random.Random, Original]]:
    sources = [read_source(path) for path in standard_suite()]
    build, levels = _compile, args.levels
    if args.assembly:
        sources, build, levels = _assembly_sources(tools), _harden, ["2"]
    weights = [len(source.litmus) for source in sources]
    cache: dict[tuple[Path, str, str], Original] = {}
    for seed in tqdm(range(args.first, args.first + args.count), disable=None, leave=False):
        chance = random.Random(seed)
        while True:
            (source,) = chance.choices(sources, weights)
            key = (source.path, chance.choice(args.require), chance.choice(levels))
            if key not in cache:
                cache[key] = build(tools, source, *key[1:])
            if cache[key].sites:
                break
        yield chance, cache[key]


def _mutate(args: argparse.Namespace, tools: Tools) -> int:
    tally: Counter[str] = Counter()
    for seed, (chance, original) in enumerate(_originals(args, tools), args.first):
        litmus, sites = chance.choice(original.sites)
        options = Options(inject_everywhere=args.assembly and original.required.startswith("seses"))
        # Assembly has many spare fences. So each mutant that passes is the start of the next.
        chosen = (
            chance.sample(sites, min(len(sites), 8)) if args.assembly else [chance.choice(sites)]
        )
        passing = original.lines
        for site in chosen:
            old = _instruction(passing[site])
            new = chance.choice(_breakages(old))
            lines = [*passing[:site], new, *passing[site + 1 :]]
            image = _link(tools, lines, original.configuration)
            # A finding that was there before says nothing about the mutation.
            is_flagged = bool(tools.findings(original.required) - original.findings)
            (result,) = judge(image, [litmus], options)
            verdict = "leak" if result.leaks else "hold" if result.holds else "crash"
            tally[f"{verdict} and {'are flagged' if is_flagged else 'pass'}"] += 1
            if not is_flagged and (result.leaks or old.startswith(("callq", "jmp"))):
                tally["MISSED"] += 1
                build = f"{original.required} -O{original.configuration.level}"
                tqdm.write(f"missed: seed {seed}, {build}, {litmus.name}: `{old}` became `{new}`")
            if result.holds and not is_flagged:
                passing = lines
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())))
    return int("MISSED" in tally or "leak and are flagged" not in tally)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("command", choices=["agree", "mutate"])
    add("--audit", default=str(ROOT / "build/bin/fenceline-audit"))
    add("--cc", default=str(ROOT / "build/bin/fenceline-cc"))
    add("--require", action="append", metavar="LIST", help="repeatable (default: every level)")
    add("-O", dest="levels", type=lambda text: text.split(","), default=["0", "2"])
    add("--generated", type=int, metavar="N", help="agree: use N generated functions instead")
    add("--assembly", action="store_true", help="mutate: hardened assembly instead of C")
    add("--first", type=int, default=0, help="mutate: the first seed")
    add("--count", type=int, default=1000, help="mutate: how many seeds (default: %(default)s)")
    parser.epilog = "For agree, another compiler and its flags may follow `--`."
    split = arguments.index("--") if "--" in arguments else len(arguments)
    args = parser.parse_args(arguments[:split])
    args.compiler = arguments[split + 1 :]
    args.require = args.require or (
        _MUTATED if args.command == "mutate" and not args.assembly else _LEVELS
    )
    with Builder(str(LLVM / "clang")) as builder:
        tools = Tools(args.audit, str(Path(args.cc).absolute()), builder)
        return (_agree if args.command == "agree" else _mutate)(args, tools)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
