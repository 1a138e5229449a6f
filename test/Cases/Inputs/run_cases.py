"""Builds every awkward program under one selection. Each must exit 0 and pass the audit."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

# LLVM's own stack probes fail its verifier, with or without the plugin.
UNVERIFIABLE = {"stack_clash_large_frames"}
# These link plain code from libgcc or the C library, so only their own object is audited.
PARTLY_PLAIN = {"avx2_gathers", "ifunc_resolver_static"}
# These do what the manual says that a gate cannot.
UNFIT_FOR_GATE = {
    "atomics_cmpxchg16b": "starts a thread",
    "threads_fork_vfork": "starts a thread",
    "tls_descriptors_gnu2": "starts a thread",
    "tls_general_dynamic": "starts a thread",
    "cfi_full_lto": "handles a signal",
    "cfi_thin_lto": "handles a signal",
    "signal_altstack_siglongjmp": "handles a signal",
    "compiler_made_constructor": "counts its own coverage",
    "deep_recursion": "needs a larger stack",
    "stack_clash_large_frames": "needs a larger stack",
}
GATE_LIST = Path(__file__).with_name("gate.ignore")


def succeeds(name, step):
    result = subprocess.run(step, capture_output=True, text=True, timeout=120)
    if result.returncode:
        print(f"{name}: {step[0]} exited {result.returncode}")
        print(result.stderr.split("# End machine code")[-1][:1000], result.stdout[-2000:])
    return result.returncode == 0


def run_case(options, source, level):
    flags = re.search(r"^// FLAGS:(.*)$", source.read_text(), re.MULTILINE)
    program = audited = options.output / f"{source.stem}{level}"
    compiler = options.cxx if source.suffix == ".cpp" else options.cc
    command = [compiler, f"--fenceline={options.selection}", level]
    command += flags.group(1).split() if flags else []
    command += [] if source.stem in UNVERIFIABLE else ["-mllvm", "-verify-machineinstrs"]
    command += options.flags.split()
    audit = [options.audit]
    if (own_list := source.with_suffix(".ignore")).exists():
        audit += [f"--ignore-list={own_list}"]
    if options.in_gate:
        command += ["-include", "fenceline/vault.h", "-Dmain=FENCELINE_VAULT main"]
        command += [f"--fenceline-ignore-list={GATE_LIST}"]
        audit += [f"--ignore-list={GATE_LIST}"]
    steps = [[*command, source, "-o", program], [program]]
    required = options.selection.split(",")
    if source.stem in PARTLY_PLAIN:
        audited = f"{program}.o"
        steps.append([*command, "-c", source, "-o", audited])
        # Only a link shows what a gate reaches, and the link has checked that.
        required = [item for item in required if item != "vault"]
    steps.append([*audit, f"--require={','.join(required)}", audited])
    return all(succeeds(f"{source.name} {level}", step) for step in steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cc")
    parser.add_argument("cxx")
    parser.add_argument("audit")
    parser.add_argument("output", type=Path)
    parser.add_argument("selection")
    parser.add_argument("--levels", required=True)
    parser.add_argument("--flags", default="")
    parser.add_argument("--in-gate", action="store_true", help="run each main() behind a gate")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    results = [
        run_case(options, source, f"-O{level}")
        for source in sorted(Path(__file__).parent.glob("*.c*"))
        if not (options.in_gate and source.stem in UNFIT_FOR_GATE)
        for level in options.levels.split(",")
    ]
    print(f"{sum(results)} of {len(results)} programs are right")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
