"""Checks that -g leaves the machine code of the awkward programs as it is."""

import itertools
import subprocess
import sys
from pathlib import Path

SETTINGS = [
    ["-O2", "--fenceline=slh,randpoline,call-depth"],
    ["-O2", "--fenceline=slh=strong,retpoline"],
    ["-O2", "--fenceline=seses,call-depth=confuse"],
    ["-O0", "--fenceline=slh,randpoline,call-depth"],
    ["-O1", "--fenceline=slh=lfence,seses=control-flow"],
]

compiler, output, folder = sys.argv[1:]


def code(source, flags):
    command = [compiler, "-w", "-march=x86-64-v3", *flags, "-c", source, "-o", output]
    subprocess.run(command, check=True)
    return subprocess.check_output(["llvm-objdump", "-d", output])


sources = sorted(Path(folder).glob("*.c"))
assert sources
changed = [
    (source.name, flags)
    for source, flags in zip(sources, itertools.cycle(SETTINGS))
    if code(source, flags) != code(source, [*flags, "-g"])
]
assert not changed, changed
