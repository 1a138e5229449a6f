"""Harden random inputs. A seed fixes the input, the compiler's flags and the selection.

  programs   csmith's programs: audit each, and compare its answer with the plain build's
  modules    llvm-stress's modules: run LLVM's machine verifier, and audit each

A seed holds for one version of csmith and of LLVM. It draws from:

  selection  one to four of SLH, SESES, a thunk and call depth, each at any level, with some finer
             options
  programs   -O0 to -O3, -Os, -Oz; PIE, PIC, -fno-plt, fixed addresses; x86-64, x86-64-v3; LTO,
             ThinLTO; no inlining; frame pointers, -g, no red zone
  modules    -O0 to -O3; PIC or not; x86-64, AVX2, AVX-512, Zen 5, APX; frame pointers

A program is compared with plain clang at -O0, and is only audited if that takes over a second. If
the two differ and plain clang agrees with us under the same flags, the fault is LLVM's, and is
counted apart. Reduce a failing seed's files, and add them to test/Random/reduced.test.

Example: test/Random/run-campaign programs --seeds 0-99
Exits 0 if all is well, 1 on a failure, and 2 if it could not check.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from . import modules, programs
from .trial import Outcome, SetUpError, Trial

_CAMPAIGNS = {
    "programs": (programs.try_seed, programs.TOOLS, range(2300)),
    "modules": (modules.try_seed, modules.TOOLS, range(5400)),
}
_MOST_SEEDS = 1_000_000


def _seeds(text: str) -> range:
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not 0 < len(seeds) <= _MOST_SEEDS:
        raise argparse.ArgumentTypeError(f"use N or FIRST-LAST, for 1 to {_MOST_SEEDS} seeds")
    return seeds


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("campaign", choices=_CAMPAIGNS)
    parser.add_argument("--seeds", type=_seeds, metavar="FIRST-LAST", help="default: all")
    parser.add_argument(
        "--build-dir",
        type=Path,
        default=Path(__file__).resolve().parents[3] / "build",
        metavar="DIR",
        help="where Fenceline was built (default: build)",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="where a failing seed's files and log go (default: failures, in the build folder)",
    )
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("-j", "--jobs", type=int, default=cores, metavar="N")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def _try(options: argparse.Namespace, try_seed: Callable[[Trial], Outcome], seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(seed, Path(folder), options.build_dir.resolve())
        outcome = try_seed(trial)
        if outcome.is_failure:
            kept = (options.keep or options.build_dir / "failures") / f"{options.campaign}-{seed}"
            shutil.copytree(folder, kept, dirs_exist_ok=True)
            (kept / "log").write_text("".join(trial.log))
            print(f"seed {seed} {outcome.value}: see {kept / 'log'}", flush=True)
    return outcome


def _run(options: argparse.Namespace) -> Counter[Outcome]:
    try_seed, tools, all_seeds = _CAMPAIGNS[options.campaign]
    for tool in tools:
        if shutil.which(tool) is None:
            raise SetUpError(f"{tool} is not on PATH; run utils/install-packages --tests")
    for file in ("bin/fenceline-cc", "bin/fenceline-audit"):
        if not (options.build_dir / file).is_file():
            raise SetUpError(f"{options.build_dir} has no {file}; build it, or pass --build-dir")

    seeds = options.seeds or all_seeds
    totals: Counter[Outcome] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for outcome in pool.map(partial(_try, options, try_seed), seeds):
                totals[outcome] += 1
                if totals.total() % 100 == 0:
                    print(f"{totals.total()} of {len(seeds)}", file=sys.stderr, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    return totals


def main() -> int:
    options = _parse()
    llvm = subprocess.check_output(
        Path(__file__).resolve().parents[3] / "utils/llvm-bin", text=True
    ).strip()
    os.environ["PATH"] = llvm + os.pathsep + os.environ["PATH"]
    try:
        totals = _run(options)
    except (SetUpError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    for outcome in filter(totals.get, Outcome):
        print(f"{totals[outcome]} of {totals.total()} {options.campaign} {outcome.value}")
    if any(outcome.is_failure for outcome in totals):
        return 1
    return 0 if totals[Outcome.PASSED] else 2
