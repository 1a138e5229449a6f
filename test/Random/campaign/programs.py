"""One program of csmith's: hardened, audited, run, and compared with the plain build."""

import random

from .trial import Outcome, Trial, draw_selection

TOOLS = ("csmith", "clang")

_SHAPES = ((), (), ("--no-volatiles",), ("--max-block-depth", "3"))
_FLAGS = (
    ("-O0", "-O1", "-O2", "-O2", "-O3", "-Os", "-Oz"),
    ("-fPIE -pie", "-fPIC", "-fPIC -fno-plt", "-fno-pic -no-pie"),
    ("-march=x86-64", "-march=x86-64-v3"),
    ("", "", "", "-flto -fuse-ld=lld", "-flto=thin -fuse-ld=lld"),
    ("", "-fno-inline-functions", "-fno-inline"),
    ("", "", "-fno-omit-frame-pointer", "-g", "-mno-red-zone"),
)
_SOURCE = ("-w", "-I/usr/include/csmith", "program.c")
_PLAIN_SECONDS = 1
# Unoptimised code under every mitigation at once is slow, but not this slow.
_HARDENED_SECONDS = 200


def try_seed(trial: Trial) -> Outcome:
    dice = random.Random(trial.seed)
    selection = draw_selection(dice)
    flags = " ".join(dice.choice(choices) for choices in _FLAGS).split()
    shape = ("--max-funcs", str(dice.randint(2, 8)), *dice.choice(_SHAPES))
    trial.require("csmith", "--seed", str(trial.seed), *shape, "--output", "program.c")

    def plain_answer(*plain_flags: str) -> str | None:
        trial.require("clang", *plain_flags, *_SOURCE, "-o", "plain")
        return trial.run("./plain", seconds=_PLAIN_SECONDS)

    compiler = (trial.fenceline / "bin/fenceline-cc", f"--fenceline={selection}")
    verifier = ["-mllvm", "-verify-machineinstrs"]
    if "-fuse-ld=lld" in flags:
        verifier.append("-Wl,-mllvm,-verify-machineinstrs")
    if trial.run(*compiler, *flags, *verifier, *_SOURCE, "-o", "hardened") is None:
        return Outcome.BUILD
    if not trial.passes_audit(selection, "hardened"):
        return Outcome.AUDIT

    expected = plain_answer("-O0")
    if expected is None:
        return Outcome.ENDLESS
    answer = trial.run("./hardened", seconds=_HARDENED_SECONDS)
    if answer == expected:
        return Outcome.PASSED
    is_stock_fault = answer is not None and answer == plain_answer(*flags)
    return Outcome.STOCK_FAULT if is_stock_fault else Outcome.ANSWER
