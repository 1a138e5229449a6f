"""Gets pinned tarballs: from a folder, the machine's Debian mirror or cargo, or their makers."""

import os
import shutil
import tempfile
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path

from .debian import download_from_pool
from .tools import Failure, capture, file_digest, locked

_SILENCE_SECONDS = 60


@dataclass(frozen=True)
class Upstream:
    """Where a project publishes a release."""

    address: str
    # Only if Debian has packed the same code anew.
    sha256: str | None = None


@dataclass(frozen=True)
class Copy:
    """One file that holds a source."""

    name: str
    sha256: str
    download: Callable[[Path], None]


@dataclass(frozen=True)
class Source:
    """The upstream tarball of a Debian source package: Debian's own revisions never change it."""

    package: str
    version: str
    compression: str
    sha256: str
    # The folders to unpack, if not all.
    parts: tuple[str, ...] = ()
    upstream: Upstream | None = None
    # Where Debian's tarball only wraps the one that holds the tree.
    inner_tarball: str | None = None

    @property
    def tarball(self) -> str:
        return f"{self.package}_{self.version}.orig.tar.{self.compression}"

    def download(self, file: Path) -> None:
        download_from_pool(self.package, file)

    def copies(self) -> list[Copy]:
        """The machine's own mirror comes first: it is near, and may be all that is in reach."""
        copies = [Copy(self.tarball, self.sha256, self.download)]
        if self.upstream:
            address = self.upstream.address
            sha256 = self.upstream.sha256 or self.sha256
            copies.append(Copy(address.rpartition("/")[2], sha256, partial(_download, address)))
        return copies


class Crate(Source):
    """A Rust package that carries another project's tree. A published one never changes."""

    @property
    def tarball(self) -> str:
        return f"{self.package}-{self.version}.crate"

    def download(self, file: Path) -> None:
        if shutil.which("cargo") is None:
            raise Failure("cargo is not on PATH; install 1.82 or later (cargo-web in Debian 12)")
        # This downloads the one crate into cargo's cache, and runs none of it.
        capture(["cargo", "info", f"{self.package}@{self.version}"])
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        cached = next(home.glob(f"registry/cache/*/{self.tarball}"), None)
        if cached is None:
            raise Failure(f"cargo left no {self.tarball} in {home}")
        shutil.copyfile(cached, file)


def _download(address: str, file: Path) -> None:
    try:
        with (
            urllib.request.urlopen(address, timeout=_SILENCE_SECONDS) as response,
            file.open("wb") as output,
        ):
            shutil.copyfileobj(response, output)
    except (OSError, HTTPException) as error:
        raise Failure(f"{address}: {error}") from None


def _obtain(source: Source, folder: Path) -> Path:
    """Return a tarball in `folder` that has its pinned digest."""
    copies = source.copies()
    for copy in copies:
        tarball = folder / copy.name
        if tarball.exists():
            if file_digest(tarball) != copy.sha256:
                raise Failure(
                    f"{tarball} does not have the pinned SHA-256; delete it and try again"
                )
            return tarball
    folder.mkdir(parents=True, exist_ok=True)
    reasons = []
    for copy in copies:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            file = Path(scratch, copy.name)
            try:
                copy.download(file)
            except Failure as failure:
                reasons.append(str(failure))
                continue
            if file_digest(file) == copy.sha256:
                # apt makes only a link to a mirror that is a folder.
                whole = shutil.copyfile(file, file.with_name("whole"))
                return whole.rename(folder / copy.name)
            reasons.append(f"the {copy.name} that came does not have the pinned SHA-256")
    names = " or ".join(copy.name for copy in copies)
    raise Failure(
        f"cannot download {source.package} {source.version} ({'; '.join(reasons)}); "
        f"put {names} in {folder}"
    )


def _unpack(tarball: Path, parts: Sequence[str], folder: Path) -> None:
    unpack = ["tar", "-xf", str(tarball), "--strip-components=1", "--no-same-owner"]
    patterns = ["--wildcards", "--no-wildcards-match-slash"]
    capture([*unpack, *patterns, *(f"*/{part}" for part in parts)], folder)


def fetch(source: Source, cache: Path, downloads: Path | None = None) -> Path:
    """Return the unpacked tree of `source`, downloading it first if needed."""
    tree = cache / "sources" / f"{source.package}-{source.version}"
    with locked(tree):
        if tree.is_dir():
            return tree
        tarball = _obtain(source, downloads or cache / "downloads")
        # Renamed last, so that an interrupted run leaves no half tree behind.
        unfinished = tree.with_name(f"{tree.name}.partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        if source.inner_tarball and tarball.name == source.tarball:
            _unpack(tarball, [source.inner_tarball], unfinished)
            tarball = unfinished / source.inner_tarball
        _unpack(tarball, source.parts, unfinished)
        unfinished.rename(tree)
    return tree
