"""Holds the audit of gates to what their mutants do. Exits 1 if one leaks and passes.

Each mutant runs a probe under page protection, and with protection keys in a Linux guest. Those
that have lost a fence or are in a gate's wrapper are also followed down wrong paths by the oracle.

A mutant has one instruction removed or spoilt. The probe looks for the key in memory, in registers
and in signal frames. Of 1,231 mutants, 86 leak under page protection and 57 with keys. The audit
flags all of those, and 665 and 694 others. In the oracle none of 237 leaks, since fences and system
calls stand in for each other; 51 are flagged.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "Oracle"))

from breakages import Mutant, mutants_of
from oracle.build import LLVM, ROOT, Builder, Configuration
from oracle.check import Options, judge
from oracle.image import Image
from oracle.litmus import INPUTS, read_source

HERE = Path(__file__).resolve().parent
_LEAKS = 42
_BOOT = "qemu-system-x86_64 -accel tcg -cpu max -m 256 -nic none -no-reboot -display none"
_BOOT += " -serial stdio -monitor none -initrd guest.cpio"


@dataclass(frozen=True)
class Campaign:
    bin: Path
    clang: str
    builder: Builder
    every: int

    def run(self, *command: str | Path, text: str = "", **environment: str) -> str:
        return subprocess.run(
            command,
            input=text,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            cwd=self.builder.folder,
            env=os.environ | environment,
        ).stdout

    def mutants(self, program: Path, wrapper: str) -> list[Mutant]:
        """The first changes nothing."""
        mutants = mutants_of(LLVM, program, wrapper)
        first = mutants[0]
        control = Mutant(first.original, "itself", first.offset, first.original.code)
        return [control, *mutants[:: self.every]]

    def flagged(self, program: Path, mutants: Sequence[Mutant]) -> list[bool]:
        paths = [program.with_name(f"{program.name}.{n}") for n in range(len(mutants))]
        for path, mutant in zip(paths, mutants, strict=True):
            path.write_bytes(mutant.applied_to(program.read_bytes()))
        options = ["--require=vault", "--format=json", f"--ignore-list={HERE / 'helpers.txt'}"]
        command: list[str | Path] = [self.bin / "fenceline-audit", *options, *paths]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
        assert not report["errors"] and len(report["files"]) == len(mutants), report["errors"]
        return [bool(file["findings"]) for file in report["files"]]

    def build_probe(self) -> Path:
        plain = [self.clang, "-std=gnu23", "-O1"]
        cc = [str(self.bin / "fenceline-cc"), "--fenceline=vault"]
        self.run(*cc, "-std=gnu23", "-O2", "-c", HERE / "probe.c")
        self.run(*plain, "probe.o", HERE / "registers.s", HERE.parent / "no_keys.c", "-o", "probe")
        self.run(*plain, HERE / "run.c", "-o", "run")
        self.run(*plain, HERE.parent / "init.c", "-o", "init")
        return self.builder.folder / "probe"

    def run_in_guest(self) -> str:
        libraries = re.findall(r"/\S+", self.run("ldd", "probe"))
        self.run("cp", "--parents", *libraries, ".")
        folders = sorted({name.split("/")[1] for name in libraries})
        files = self.run("find", "init", "run", "probe", "patches", *folders)
        self.run("cpio", "--quiet", "-o", "-H", "newc", "-O", "guest.cpio", text=files)
        kernel = ["-kernel", str(ROOT / "third_party/guest-kernel")]
        quiet = "console=ttyS0 loglevel=0 panic=-1 -- run"
        return self.run(*_BOOT.split(), *kernel, "-append", quiet)


def _tally(
    title: str, mutants: Sequence[Mutant], flagged: Sequence[bool], leaks: Sequence[bool]
) -> bool:
    assert not flagged[0] and not leaks[0], f"{title}: the unchanged program fails"
    counts: Counter[tuple[bool, bool]] = Counter()
    for mutant, is_flagged, does_leak in list(zip(mutants, flagged, leaks, strict=True))[1:]:
        counts[does_leak, is_flagged] += 1
        if does_leak and not is_flagged:
            print(f"  LEAKS BUT PASSES: {mutant}")
    print(
        f"{title}: {counts.total()} mutants; {counts[True, True]} leak and are flagged, "
        f"{counts[True, False]} leak and pass, {counts[False, True]} others are flagged",
        flush=True,
    )
    return not counts[True, False]


def _probe(campaign: Campaign, places: Sequence[str]) -> bool:
    program = campaign.build_probe()
    mutants = campaign.mutants(program, "useLocal")
    flagged = campaign.flagged(program, mutants)
    patches = "".join(f"{mutant.offset} {mutant.code.hex()}\n" for mutant in mutants)
    program.with_name("patches").write_text(patches)
    holds = True
    for place in places:
        output = campaign.run("./run", NO_KEYS="1") if place == "pages" else campaign.run_in_guest()
        statuses = [int(status) for status in re.findall(r"mutant: (-?\d+)", output)]
        assert statuses[:1] == [0], f"{place}: the unchanged program ends with {statuses[:1]}"
        holds &= _tally(place, mutants, flagged, [status == _LEAKS for status in statuses])
    return holds


def _oracle(campaign: Campaign) -> bool:
    source = read_source(INPUTS / "vault.c")
    compiler = (str(campaign.bin / "fenceline-cc"), "--fenceline=vault")
    campaign.builder.build([source], Configuration(compiler, "2"))
    program = campaign.builder.folder / "a"
    mutants = [
        mutant
        for mutant in campaign.mutants(program, "revealKey")
        if mutant.change == "itself"
        or mutant.original.place.startswith("revealKey")
        # The oracle's programs never take the way out.
        or (mutant.original.text == "lfence" and "_run" in mutant.original.place)
    ]
    flagged = campaign.flagged(program, mutants)
    suite = [each for each in source.litmus if each.name in ("vault_heap", "vault_wrong_entry")]
    assert suite and all(result.holds for result in judge(Image(program), suite, Options()))
    leaks = [
        any(result.leaks for result in judge(Image(Path(f"{program}.{n}")), suite, Options()))
        for n in range(len(mutants))
    ]
    return _tally("wrong paths", mutants, flagged, leaks)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--clang", default=str(LLVM / "clang"))
    parser.add_argument("--every", type=int, default=1, help="take only each Nth mutant")
    parser.add_argument("--only", choices=["pages", "keys", "oracle"], action="append")
    args = parser.parse_args()
    wanted = args.only or ["pages", "keys", "oracle"]
    with Builder(args.clang) as builder:
        campaign = Campaign(args.bin.resolve(), args.clang, builder, args.every)
        places = [place for place in wanted if place != "oracle"]
        holds = not places or _probe(campaign, places)
        holds &= "oracle" not in wanted or _oracle(campaign)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
