"""The command line of fenceline-sysroot, and the resuming of a build."""

import argparse
import os
import shutil
import sys
import time
from pathlib import Path
from typing import NoReturn

from .site import Site
from .steps import LLVM, MUSL, STEPS
from .tools import Failure, capture, locked, require_tool

_HELP = f"""\
usage: fenceline-sysroot [--fenceline=LIST] [OPTION]... DIR

Builds hardened C and C++ libraries, so that every instruction of a program is
covered. They are musl, its start-up files, compiler-rt, libunwind and libc++.
After an interruption, run the same command again.

  fenceline-sysroot --fenceline=slh,randpoline hardened
  fenceline-c++ --fenceline-sysroot=hardened a.cpp -o a

  --fenceline=LIST  the mitigations; the default is $FENCELINE, then
                    slh,randpoline
  --sources=DIR     where to find these, or to keep them once downloaded:
                    {MUSL.tarball}, {LLVM.tarball}
  --jobs=N          default: one for each core
  --help, --version
"""

# Call depth counts in thread-local storage, which the C library has to set up first.
_UNFIT_ITEMS = ("call-depth", "vault", "kernel", "linux", "none")
_TOOLS = {"make": "make", "cmake": "cmake", "ninja": "ninja-build", "xz": "xz-utils"}


class _Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        return _HELP

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}; see --help\n")


def _parse() -> argparse.Namespace:
    parser = _Parser("fenceline-sysroot", allow_abbrev=False)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--fenceline", action="append")
    parser.add_argument("--sources", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--version", action="store_true")
    options = parser.parse_args()
    if not options.folder and not options.version:
        parser.error("name the folder to build in")
    if options.jobs < 1:
        parser.error("--jobs takes a positive number")
    return options


def _describe_compiler(site: Site) -> str:
    """A text that changes with clang, the plugin or the selection."""
    for item in site.selection.split(","):
        if item.strip().startswith(_UNFIT_ITEMS):
            raise Failure(f"a C library cannot be built with '{item.strip()}'; leave it out here")
    compiler = str(site.commands / "fenceline-cc")
    return capture(["env", f"FENCELINE={site.selection}", compiler, "--version"])


def _start_or_resume(site: Site) -> None:
    compiler = _describe_compiler(site)
    record = site.root / "built-by"
    if record.exists():
        if record.read_text() != compiler:
            raise Failure(
                f"{site.root} was made with another selection or compiler; delete it, or choose "
                "another folder"
            )
    elif site.root.exists() and any(site.root.iterdir()):
        raise Failure(f"{site.root} is not empty; choose a new folder")
    else:
        site.root.mkdir(parents=True, exist_ok=True)
        record.write_text(compiler)


def _build(site: Site) -> None:
    for tool, package in _TOOLS.items():
        require_tool(tool, package)
    site.work.mkdir(exist_ok=True)
    for number, (name, step) in enumerate(STEPS, 1):
        done = site.work / f"step-{number}.done"
        print(f"[{number}/{len(STEPS)}] {name}", file=sys.stderr, flush=True)
        if done.exists():
            print("      done earlier", file=sys.stderr)
            continue
        start = time.monotonic()
        step(site)
        done.touch()
        print(f"      done in {time.monotonic() - start:.0f} s", file=sys.stderr)
    # By this file, fenceline-cc knows that the sysroot is whole.
    (site.work / "selection").write_text(f"{site.selection}\n")
    (site.work / "selection").rename(site.root / "selection")


def main(prefix: Path) -> int:
    options = _parse()
    if options.version:
        version = capture([str(prefix / "bin/fenceline-audit"), "--version"]).split()[-1]
        print("fenceline-sysroot", version)
        return 0
    lists = options.fenceline or [os.environ.get("FENCELINE", "").strip() or "slh,randpoline"]
    downloads = options.sources and options.sources.resolve()
    site = Site(options.folder.resolve(), ",".join(lists), prefix / "bin", downloads, options.jobs)
    try:
        _start_or_resume(site)
        with locked(site.work):
            if not (site.root / "selection").exists():
                _build(site)
            shutil.rmtree(site.work, ignore_errors=True)
    except (Failure, OSError) as error:
        print(f"fenceline-sysroot: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    print(f"Ready: compile and link with --fenceline-sysroot={site.root}")
    return 0
