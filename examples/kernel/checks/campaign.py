"""Which builds get which checks."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from . import Failure, expect
from .images import NO_SWITCH, Image
from .machine import QEMU
from .running import cost, storm, tour
from .secrecy import probe

Check = Callable[[Image], str]
BOOTS, CALLS, FEWER_CALLS = 20, 100_000, 10_000

# Each is added to kernel-entry.
COMBINATIONS = [
    ("slh,randpoline,call-depth",),
    ("slh=strong,seses,randpoline,randpoline-levels=2,call-depth", "-mcmodel=kernel"),
]
FURTHER_COMBINATIONS = [
    ("slh",),
    ("slh", "-O0"),
    ("slh=strong",),
    ("slh=lfence,retpoline",),
    ("seses",),
    ("seses=minimal",),
    ("randpoline",),
    ("call-depth",),
    ("call-depth=confuse",),
    ("slh,randpoline,call-depth", "-flto"),
    ("slh,randpoline,call-depth", "-flto=thin", "-Wl,--gc-sections"),
]


def audit(image: Image) -> str:
    done = image.audit(image.selection if image.switches else "kernel-entry")
    expect(done.returncode == (0 if image.switches else 1), done.stdout + done.stderr)
    expect(image.switches or "kernel-exit" in done.stdout, done.stdout)
    return "the audit passes it" if image.switches else "the audit reports its exits"


def plan(is_full: bool) -> list[tuple[tuple[str, ...], list[Check]]]:
    probes = partial(probe, boots=BOOTS)
    in_parallel = partial(storm, calls=CALLS if is_full else FEWER_CALLS, in_parallel=True)
    rows: list[tuple[tuple[str, ...], list[Check]]] = [
        (("",), [audit, tour, cost, probes, partial(storm, calls=CALLS), in_parallel]),
        ((NO_SWITCH,), [audit, tour, cost, probes]),
    ]
    calls = CALLS if is_full else FEWER_CALLS
    for build in COMBINATIONS + FURTHER_COMBINATIONS * is_full:
        rows.append((build, [audit, tour, partial(probe, boots=2), partial(storm, calls=calls)]))
    return rows


def attempt(image: Image, check: Check) -> tuple[bool, str]:
    try:
        return True, check(image)
    except Failure as failure:
        return False, str(failure)


def main() -> int:
    parser = argparse.ArgumentParser(description="Boots and checks the example kernel.")
    parser.add_argument("build", type=Path, help="Fenceline's build folder")
    parser.add_argument("--full", action="store_true", help="more selections, and longer storms")
    arguments = parser.parse_args()
    if not shutil.which(QEMU):
        parser.error(f"{QEMU} is missing; install Debian's qemu-system-x86")

    llvm = subprocess.check_output(
        Path(__file__).resolve().parents[3] / "utils/llvm-bin", text=True
    ).strip()
    os.environ["PATH"] = llvm + os.pathsep + os.environ["PATH"]
    root = arguments.build.resolve()
    jobs: list[tuple[Image, Check]] = []
    for number, ((extra, *flags), checks) in enumerate(plan(arguments.full)):
        selection = ",".join(filter(None, ["kernel-entry", extra]))
        image = Image(selection, root / "kernel" / str(number), root / "bin", tuple(flags))
        try:
            image.build()
        except Failure as failure:
            sys.exit(f"{image.name}: {failure}")
        jobs += [(image, check) for check in checks]

    failures, heading = 0, ""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(lambda job: attempt(*job), jobs)
        for (image, _), (held, text) in zip(jobs, results, strict=True):
            if image.name != heading:
                print(heading := image.name)
            print("  ok  " if held else "  FAIL", text, flush=True)
            failures += not held
    return 1 if failures else 0
