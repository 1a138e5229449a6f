"""Builds Debian's source packages with Fenceline, runs their tests, and audits what they link.

A package passes if Fenceline refuses no command that clang takes, each test that fails also
fails in a plain build, and the audit passes each file both unstripped and stripped. The plain
build is made only if a test fails.

It needs Debian, and installs the build dependencies or prints the command. The builds run without
root, and in a network namespace if the machine allows one. A refusal counts even in a probe of
configure's. Four packages go through dpkg-buildpackage. All take about 45 minutes of CPU time.

Run it again to resume. A step is repeated if Fenceline, clang or the recipe has changed.
Logs are kept in CACHE/packages/NAME. The exit status is 0 only if every package passes.
"""

import argparse
import os
import shutil
import signal
import tempfile
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from difflib import get_close_matches
from pathlib import Path

from harness.cli import Parser, add_build_options

from . import debian, report, toolchain
from .recipes import Recipe, read_recipes
from .records import Build, Records, Result
from .shell import Shell
from .trial import Trial
from fenceline_sysroot.tools import Failure, locked, telling_line


def _parse() -> tuple[argparse.Namespace, list[Recipe]]:
    parser = Parser(__doc__)
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="default: all")
    add_build_options(parser, jobs="packages at a time")
    parser.add_argument(
        "--selection", default="slh,randpoline", metavar="LIST", help="default: %(default)s"
    )
    parser.add_argument(
        "--recipes",
        type=Path,
        default=Path(__file__).parents[1] / "packages.toml",
        metavar="FILE",
        help="the packages, and how to build and test each (default: packages.toml)",
    )
    parser.add_argument(
        "--always-plain",
        action="store_true",
        help="make every plain build, which also shows tests that only the hardened one skips",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--again", action="store_true", help="repeat the packages that did not pass")
    mode.add_argument("--table", action="store_true", help="only show the latest results")
    options = parser.parse_args()

    recipes = read_recipes(options.recipes)
    for name in options.packages:
        if name not in recipes:
            near = get_close_matches(name, recipes, 1)
            hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(recipes)}"
            parser.error(f"no package is called {name}; {hint}")
    return options, [recipes[name] for name in dict.fromkeys(options.packages or recipes)]


class Campaign:
    def __init__(self, options: argparse.Namespace, recipes: list[Recipe], scratch: Path) -> None:
        self._options = options
        self._recipes = recipes
        self._scratch = scratch
        self._cache: Path = options.cache_dir.resolve()
        self._toolchain = toolchain.install(
            options.build_dir.resolve(), scratch / "fenceline", options.selection
        )
        self._shell = Shell()
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._done = 0
        # The folders of the builds that did not pass, by package.
        self.kept: dict[str, Path] = {}

    def _records(self, recipe: Recipe) -> Records:
        return Records(self._cache / "packages", recipe, self._toolchain)

    def _say(self, name: str, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        with self._lock:
            count = f"{self._done}/{len(self._recipes)}"
            print(f"[{minutes}:{seconds:02}, {count} done] {name}: {text}", flush=True)

    def show(self) -> bool:
        records = {recipe.name: self._records(recipe) for recipe in self._recipes}
        latest = {name: record.latest() for name, record in records.items()}
        stale = [name for name, record in records.items() if record.current() != latest[name]]
        print(report.table(latest, dict.fromkeys(stale, "out of date")))
        return not stale and not any(result.problems for result in latest.values())

    def _try_compiler(self) -> None:
        """Spare the user the same failure from each package."""
        log = self._scratch / "compiler.log"
        environment = self._toolchain.hardened_environment(self._scratch)
        script = f"{self._toolchain.prefix}/bin/fenceline-cc --version"
        if self._shell.run(script, Path("/"), environment, log).status:
            raise Failure(
                f"the builds cannot run the compiler: {telling_line(log.read_text())}; TMPDIR must "
                "have no space in it, and root's builds run as nobody, who must reach it and LLVM"
            )

    def run(self) -> bool:
        self._try_compiler()
        if not self._shell.has_own_network:
            print("note: this machine allows no network namespace; the tests share its loopback")
        pool = ThreadPoolExecutor(self._options.jobs)
        try:
            trials = {recipe.name: pool.submit(self._try, recipe) for recipe in self._recipes}
            # A signal that reaches another thread does not wake this one, which has to handle it.
            while (state := wait(trials.values(), 0.2, FIRST_EXCEPTION)).not_done:
                for trial in state.done:
                    trial.result()
            results = {name: trial.result() for name, trial in trials.items()}
        finally:
            self._shell.stop()
            pool.shutdown(cancel_futures=True)
        print(f"\n{report.table(results, {})}")
        failing = [name for name, result in results.items() if result.problems]
        for name in failing:
            build = f", and its build in {self.kept[name]}" if name in self.kept else ""
            print(f"{name}'s logs are in {self._cache / 'packages' / name}{build}")
        return not failing

    def _try(self, recipe: Recipe) -> Result:
        records = self._records(recipe)
        scratch = self._scratch / "builds" / recipe.name

        def say(text: str) -> None:
            self._say(recipe.name, text)

        trial = Trial(recipe, records, self._toolchain, self._shell, self._cache, scratch, say)
        with locked(records.folder):
            if self._options.again and records.current().problems:
                records.forget("hardened", "plain", "audit")
            try:
                trial.run(self._options.always_plain)
                result = records.current()
            except Failure as failure:
                # Not recorded, since a download may well work the next time.
                result = Result(Build(str(failure)))
        if result.problems and scratch.exists():
            self.kept[recipe.name] = scratch
        else:
            shutil.rmtree(scratch, ignore_errors=True)
        with self._lock:
            self._done += 1
        say(report.verdict(result))
        return result


def main() -> int:
    options, recipes = _parse()
    if not options.table and (missing := debian.missing_packages(recipes)):
        debian.install(missing)
    # The builds have sessions of their own, so they end only if we end them.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)

    scratch = Path(tempfile.mkdtemp(prefix="fenceline-packages-"))
    keep = False
    try:
        # Root's builds run as another user.
        os.umask(0o022)
        scratch.chmod(0o755)
        campaign = Campaign(options, recipes, scratch)
        passed = campaign.show() if options.table else campaign.run()
        keep = bool(campaign.kept)
    finally:
        if not keep:
            shutil.rmtree(scratch, ignore_errors=True)
    return 0 if passed else 1
