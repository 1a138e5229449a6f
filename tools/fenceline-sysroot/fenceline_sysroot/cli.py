"""The command line of fenceline-sysroot, and the resuming of a build."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from .advisories import describe_holes
from .glibc import GLIBC
from .musl import MUSL
from .resume import finish, start_or_resume
from .site import Site
from .tools import Failure, capture, locked

_LIBCS = {"musl": MUSL, "glibc": GLIBC}
_TARBALLS = "\n".join(
    " " * 20 + " or ".join(copy.name for copy in source.copies())
    for source in dict.fromkeys((*GLIBC.sources, *MUSL.sources))
)
_HELP = f"""\
usage: fenceline-sysroot [--fenceline=LIST] [OPTION]... DIR

Builds hardened C and C++ libraries, so that every instruction of a program is
covered. They are libc with its loader and start-up files, the compiler's
helpers and libc++. After an interruption, run the same command again.

  fenceline-sysroot --fenceline=slh,randpoline hardened
  fenceline-c++ --fenceline-sysroot=hardened a.cpp -o a

  --fenceline=LIST  the mitigations; the default is $FENCELINE, then
                    slh,randpoline
  --libc=NAME       musl, which is the default, or glibc
  --sources=DIR     where to find these, or to keep them once downloaded:
{_TARBALLS}
  --jobs=N          default: one for each core
  --help, --version
"""


class _Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        return _HELP

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}; see --help\n")


def _parse() -> argparse.Namespace:
    parser = _Parser("fenceline-sysroot", allow_abbrev=False)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--fenceline", action="append")
    parser.add_argument("--libc", choices=_LIBCS, default="musl")
    parser.add_argument("--sources", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--version", action="store_true")
    options = parser.parse_args()
    if not options.folder and not options.version:
        parser.error("name the folder to build in")
    if options.jobs < 1:
        parser.error("--jobs takes a positive number")
    for folder in filter(None, (options.folder, options.sources)):
        nearest = next(filter(Path.exists, (folder, *folder.absolute().parents)))
        if not nearest.is_dir():
            parser.error(f"{nearest} is not a folder")
    return options


def main(prefix: Path) -> int:
    options = _parse()
    if options.version:
        version = capture([str(prefix / "bin/fenceline-audit"), "--version"]).split()[-1]
        print("fenceline-sysroot", version)
        return 0
    lists = options.fenceline or [os.environ.get("FENCELINE", "").strip() or "slh,randpoline"]
    downloads = options.sources and options.sources.resolve()
    libc = _LIBCS[options.libc]
    root = options.folder.resolve()
    site = Site(root, ",".join(lists), libc.target, prefix / "bin", downloads, options.jobs)
    try:
        start_or_resume(libc, site)
        with locked(site.work):
            finish(libc, site)
            shutil.rmtree(site.work, ignore_errors=True)
    except (Failure, OSError) as error:
        print(f"fenceline-sysroot: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    print(f"Ready: compile and link with --fenceline-sysroot={site.root}")
    print(*describe_holes(*libc.sources), sep="\n")
    return 0
