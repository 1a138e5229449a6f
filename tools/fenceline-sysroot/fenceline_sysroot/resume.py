"""Runs the steps that a sysroot still lacks, if it is made from the same things as before."""

import sys
import time
from collections.abc import Sequence

from .libc import Libc
from .site import Site
from .steps import Step, all_steps
from .tools import Failure, require_tool

# Call depth counts in thread-local storage, which the C library has to set up first.
_UNFIT_ITEMS = ("call-depth", "vault", "kernel", "linux", "none")
_TOOLS = {"make": "make", "cmake": "cmake", "ninja": "ninja-build", "xz": "xz-utils"}


def _describe_inputs(libc: Libc, site: Site) -> str:
    """A text that changes with clang, the plugin, the selection or the sources."""
    for item in site.selection.split(","):
        if item.strip().startswith(_UNFIT_ITEMS):
            raise Failure(f"a C library cannot be built with '{item.strip()}'; leave it out here")
    return site.ask_compiler("--version") + "".join(f"{each.tarball}\n" for each in libc.sources)


def start_or_resume(libc: Libc, site: Site) -> None:
    libc.check_site(site)
    inputs = _describe_inputs(libc, site)
    record = site.root / "built-by"
    if record.exists():
        if record.read_text() != inputs:
            raise Failure(
                f"{site.root} was made with another selection, compiler or C library; delete it, "
                "or choose another folder"
            )
    elif site.root.exists() and any(site.root.iterdir()):
        raise Failure(f"{site.root} is not empty; choose a new folder")
    else:
        site.root.mkdir(parents=True, exist_ok=True)
        record.write_text(inputs)


def run_steps(libc: Libc, site: Site, steps: Sequence[Step]) -> None:
    for tool, package in {**_TOOLS, **libc.tools}.items():
        require_tool(tool, package)
    site.work.mkdir(parents=True, exist_ok=True)
    for number, (name, step) in enumerate(steps, 1):
        done = site.work / f"step-{number}.done"
        print(f"[{number}/{len(steps)}] {name}", file=sys.stderr, flush=True)
        if done.exists():
            print("      done earlier", file=sys.stderr)
            continue
        start = time.monotonic()
        step(site)
        done.touch()
        print(f"      done in {time.monotonic() - start:.0f} s", file=sys.stderr)


def finish(libc: Libc, site: Site) -> None:
    if (site.root / "selection").exists():
        return
    run_steps(libc, site, all_steps(libc))
    # By this file, fenceline-cc knows that the sysroot is whole.
    (site.work / "selection").write_text(f"{site.selection}\n")
    (site.work / "selection").rename(site.root / "selection")
