"""Builds every awkward program under one selection and checks that it exits 0."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

# LLVM's own stack probes fail its verifier, with or without the plugin.
UNVERIFIABLE = {"stack_clash_large_frames"}


def run_case(options, source, level):
    flags = re.search(r"^// FLAGS:(.*)$", source.read_text(), re.MULTILINE)
    program = options.output / f"{source.stem}{level}"
    compiler = options.cxx if source.suffix == ".cpp" else options.cc
    command = [compiler, f"--fenceline={options.selection}", level]
    command += flags.group(1).split() if flags else []
    command += [] if source.stem in UNVERIFIABLE else ["-mllvm", "-verify-machineinstrs"]
    command += options.flags.split()
    for step in ([*command, source, "-o", program], [program]):
        result = subprocess.run(step, capture_output=True, text=True, timeout=120)
        if result.returncode:
            print(f"{source.name} {level}: {step[0]} exited {result.returncode}")
            print(result.stderr.split("# End machine code")[-1][:1000])
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cc")
    parser.add_argument("cxx")
    parser.add_argument("output", type=Path)
    parser.add_argument("selection")
    parser.add_argument("--levels", default="0,2")
    parser.add_argument("--flags", default="")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    results = [
        run_case(options, source, f"-O{level}")
        for source in sorted(Path(__file__).parent.glob("*.c*"))
        for level in options.levels.split(",")
    ]
    print(f"{sum(results)} of {len(results)} programs are right")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
