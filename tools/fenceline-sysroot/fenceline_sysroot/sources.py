"""Downloads pinned upstream tarballs through the machine's own apt or cargo, without root."""

import os
import platform
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .tools import Failure, capture, file_digest, locked, require_tool

# The Debian release that carries the pinned versions. The machine may run a later one.
SUITE = "bookworm"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

# The machine's hooks maintain system-wide state, which a private list must not touch.
APT_CONFIGURATION = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


@dataclass(frozen=True)
class Source:
    """The upstream tarball of a Debian source package: Debian's own revisions never change it."""

    package: str
    version: str
    compression: str
    sha256: str
    # The folders to unpack, if not all.
    parts: tuple[str, ...] = ()

    @property
    def tarball(self) -> str:
        return f"{self.package}_{self.version}.orig.tar.{self.compression}"

    def download(self, tarball: Path, cache: Path) -> None:
        _download_with_apt(self, tarball, cache / "apt")


class Crate(Source):
    """A Rust package that carries another project's tree. A published one never changes."""

    @property
    def tarball(self) -> str:
        return f"{self.package}-{self.version}.crate"

    def download(self, tarball: Path, cache: Path) -> None:
        if shutil.which("cargo") is None:
            raise Failure(
                "cargo is not on PATH; install 1.82 or later (cargo-web in Debian 12), "
                f"or put {self.tarball} in {tarball.parent}"
            )
        # This downloads the one crate into cargo's cache, and runs none of it.
        capture(["cargo", "info", f"{self.package}@{self.version}"])
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        cached = next(home.glob(f"registry/cache/*/{self.tarball}"), None)
        if cached is None:
            raise Failure(f"cargo left no {self.tarball} in {home}; put it in {tarball.parent}")
        tarball.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(cached, tarball)


def fetch(source: Source, cache: Path, downloads: Path | None = None) -> Path:
    """Return the unpacked tree of `source`, downloading it first if needed."""
    tree = cache / "sources" / f"{source.package}-{source.version}"
    with locked(tree):
        if tree.is_dir():
            return tree
        tarball = (downloads or cache / "downloads") / source.tarball
        if not tarball.exists():
            source.download(tarball, cache)
        if file_digest(tarball) != source.sha256:
            raise Failure(f"{tarball} does not have the pinned SHA-256; delete it and try again")
        # Renamed last, so that an interrupted run leaves no half tree behind.
        partial = tree.with_name(f"{tree.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        unpack = ["tar", "-xf", str(tarball), "--strip-components=1", "--no-same-owner"]
        patterns = ["--wildcards", "--no-wildcards-match-slash"]
        capture([*unpack, *patterns, *(f"*/{part}" for part in source.parts)], partial)
        partial.rename(tree)
    return tree


def find_mirror(index_targets: str, codename: str) -> str | None:
    """Pick Debian's archive out of `URI RELEASE COMPONENT` lines, which list add-ons too."""
    entries = [line.split() for line in index_targets.splitlines()]
    for release in (codename, "stable", "oldstable", "testing", "unstable", "sid"):
        for entry in entries:
            if entry[1:] == [release, "main"]:
                return entry[0]
    return None


def _download_with_apt(source: Source, tarball: Path, apt_state: Path) -> None:
    way_out = f"put {source.tarball} from Debian {SUITE} in {tarball.parent}"
    system = platform.freedesktop_os_release()
    if system["ID"] != "debian":
        raise Failure(f"downloading needs Debian's apt sources; {way_out}")
    require_tool("apt-get", "apt")
    fields = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    targets = capture(["apt-get", "indextargets", "--no-release-info", "--format", fields])
    mirror = find_mirror(targets, system.get("VERSION_CODENAME", SUITE))
    if mirror is None:
        raise Failure(f"apt's sources name no Debian mirror; {way_out}")

    tarball.parent.mkdir(parents=True, exist_ok=True)
    with locked(apt_state), tempfile.TemporaryDirectory(dir=tarball.parent) as scratch:
        apt = _private_apt(apt_state, mirror)
        capture([*apt, "update", "--error-on=any"])
        capture([*apt, "source", "--download-only", "--tar-only", source.package], Path(scratch))
        downloaded = Path(scratch) / source.tarball
        if not downloaded.exists():
            raise Failure(f"the mirror no longer has {source.package} {source.version}; {way_out}")
        downloaded.rename(tarball)


def _private_apt(state: Path, mirror: str) -> list[str]:
    """Return an apt-get command that keeps its source list and indexes under `state`."""
    (state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    (state / "apt.conf").write_text(APT_CONFIGURATION)
    (state / "sources.list").write_text(f"deb-src [signed-by={KEYRING}] {mirror} {SUITE} main\n")
    return [
        "apt-get",
        f"--config-file={state / 'apt.conf'}",
        f"--option=Dir::Etc::SourceList={state / 'sources.list'}",
        "--option=Dir::Etc::SourceParts=-",
        f"--option=Dir::State::Lists={state / 'lists'}",
        f"--option=Dir::Cache={state}",
    ]
