import os
import shlex
from pathlib import Path

import lit.formats

source = Path(config.fenceline_source)
build = Path(config.fenceline_build)

config.name = "Fenceline"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".cpp", ".ll", ".mir", ".s", ".py", ".test"]
config.excludes = ["Inputs", "oracle", "campaign", "lit.cfg.py"]
config.available_features.add(f"llvm-{config.llvm_version}")
if (Path(config.llvm_bin) / "../lib/LLVMgold.so").exists():
    config.available_features.add("gold-plugin")
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")
# utils/test-sanitized starts LLVM's tools through scripts.
config.llvm_bin = lit_config.params.get("hosts", config.llvm_bin)
if "hosts" in lit_config.params:
    config.available_features.add("sanitized")
# `ninja check-all` adds what takes too long for CI.
is_campaign = "campaign" in lit_config.params
if is_campaign:
    config.available_features.add("campaign")
# conda-forge keeps FileCheck and its kin apart.
folders = [config.llvm_bin, f"{config.llvm_bin}/../libexec/llvm", config.environment["PATH"]]
config.environment["PATH"] = os.pathsep.join(folders)
config.environment["ASAN_SYMBOLIZER_PATH"] = f"{config.llvm_bin}/llvm-symbolizer"
config.environment["LLVM_DIR"] = config.llvm_dir
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"


def quoted(path):
    return shlex.quote(str(path))


plugin = quoted(build / "lib/Fenceline.so")
llc_loads = "-load" if config.llvm_version == "21" else "-load-pass-plugin"
cases = "%python %S/Inputs/run_cases.py %fenceline-cc %fenceline-cxx %audit %t"
config.substitutions += [
    ("%cases", f"{cases} --levels={'0,2' if is_campaign else '2'}"),
    ("%sweep-levels", "0,1,2,3,s" if is_campaign else "0,2,s"),
    ("%sweep-seeds", "0-39" if is_campaign else "0-19"),
    ("%fenceline-cc", quoted(build / "bin/fenceline-cc")),
    ("%fenceline-cxx", quoted(build / "bin/fenceline-c++")),
    # The audit exits with 1 for a finding, and with 2 if it could not check.
    ("%finding", "sh -c '\"$@\"; test $? = 1' -"),
    ("%unchecked", "sh -c '\"$@\"; test $? = 2' -"),
    ("%audit", quoted(build / "bin/fenceline-audit")),
    ("%clang", quoted(Path(config.llvm_bin) / "clang")),
    ("%llvm-version", config.llvm_version),
    # The second makes the plugin's options known to clang 21.
    ("%load", f"-fpass-plugin={plugin} -fplugin={plugin}"),
    ("%plugin", plugin),
    ("%llc", f"llc {llc_loads} {plugin} -mtriple=x86_64-linux-gnu -verify-machineinstrs"),
    # Hardened assembly of a C file, checked by LLVM's machine verifier.
    ("%asm", quoted(build / "bin/fenceline-cc") + " -mllvm -verify-machineinstrs -S -o -"),
    ("%python", quoted(source / ".venv/bin/python")),
    ("%build-folder", quoted(build)),
    ("%root", quoted(source)),
]
config.recursiveExpansionLimit = 4
