# RUN: %python %s
"""The ways to a pinned source. One server on the loopback plays the mirror and the makers."""

import hashlib
import io
import os
import platform
import sys
import tarfile
import tempfile
import threading
import unittest
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/fenceline-sysroot"))

from fenceline_sysroot.sources import Source, Upstream, fetch
from fenceline_sysroot.tools import Failure


def tarball(data: bytes, name: str = "origin") -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo(f"toy/{name}")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


DEBIANS, MAKERS = tarball(b"debian"), tarball(b"makers")
IN_POOL, AT_MAKERS = "/debian/pool/main/libt/libtoy/libtoy_1.orig.tar.gz", "/toy-1.tar.gz"
needs_debian = unittest.skipUnless(platform.freedesktop_os_release()["ID"] == "debian", "no apt")


class SourcesTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" x")))
        self.served: dict[str, bytes] = {}
        self.asked: list[str] = []
        served, asked = self.served, self.asked

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                asked.append(self.path)
                body = served.get(self.path, b"")
                self.send_response_only(HTTPStatus.OK if body else HTTPStatus.NOT_FOUND)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        host = f"http://127.0.0.1:{server.server_port}"
        self.use_mirror(f"{host}/debian")
        debians, makers = (hashlib.sha256(data).hexdigest() for data in (DEBIANS, MAKERS))
        self.source = Source("libtoy", "1", "gz", debians, (), Upstream(host + AT_MAKERS, makers))

    def use_mirror(self, address: str) -> None:
        (self.folder / "sources.list").write_text(f"deb {address} stable main\n")
        (self.folder / "apt.conf").write_text(
            f'Dir::Etc::SourceList "{self.folder}/sources.list";\nDir::Etc::SourceParts "-";\n'
            'Acquire::http::Proxy::127.0.0.1 "DIRECT";\n'
        )
        settings = {"APT_CONFIG": str(self.folder / "apt.conf"), "no_proxy": "127.0.0.1"}
        self.enterContext(patch.dict(os.environ, settings))

    def origin(self) -> str:
        return (fetch(self.source, self.folder) / "origin").read_text()

    @needs_debian
    def test_the_mirror_comes_first(self) -> None:
        self.served |= {IN_POOL: DEBIANS, AT_MAKERS: MAKERS}
        self.assertEqual((self.origin(), self.asked), ("debian", [IN_POOL]))

    @needs_debian
    def test_a_mirror_may_be_a_folder(self) -> None:
        mirror = Path(self.enterContext(tempfile.TemporaryDirectory()))
        file = mirror / IN_POOL[1:]
        file.parent.mkdir(parents=True)
        file.write_bytes(DEBIANS)
        self.use_mirror(f"file:{mirror}/debian")
        self.assertEqual((self.origin(), self.asked), ("debian", []))
        self.assertFalse((self.folder / "downloads" / file.name).is_symlink())

    def test_the_makers_serve_once_debian_has_moved_on(self) -> None:
        self.served[AT_MAKERS] = MAKERS
        self.assertEqual(self.origin(), "makers")

    def test_another_system_asks_only_the_makers(self) -> None:
        self.served |= {IN_POOL: DEBIANS, AT_MAKERS: MAKERS}
        with patch("platform.freedesktop_os_release", lambda: {"ID": "fedora"}):
            self.assertEqual((self.origin(), self.asked), ("makers", [AT_MAKERS]))

    def test_the_makers_file_in_the_folder_needs_no_download(self) -> None:
        (self.folder / "downloads").mkdir()
        (self.folder / "downloads" / AT_MAKERS[1:]).write_bytes(MAKERS)
        self.assertEqual((self.origin(), self.asked), ("makers", []))

    def test_debians_tarball_may_wrap_another(self) -> None:
        wrapped = tarball(DEBIANS, "inner.tar.gz")
        digest = hashlib.sha256(wrapped).hexdigest()
        self.source = replace(self.source, sha256=digest, inner_tarball="inner.tar.gz")
        (self.folder / "downloads").mkdir()
        (self.folder / "downloads" / self.source.tarball).write_bytes(wrapped)
        self.assertEqual(self.origin(), "debian")

    def test_the_makers_tarball_never_does(self) -> None:
        self.source = replace(self.source, inner_tarball="inner.tar.gz")
        self.served[AT_MAKERS] = MAKERS
        self.assertEqual(self.origin(), "makers")

    def test_altered_downloads_are_not_kept(self) -> None:
        self.served |= {IN_POOL: MAKERS, AT_MAKERS: DEBIANS}
        with self.assertRaisesRegex(Failure, "SHA-256.*put libtoy_1.orig.tar.gz or toy-1.tar.gz"):
            self.origin()
        self.assertEqual(list((self.folder / "downloads").iterdir()), [])

    def test_a_failure_names_the_address(self) -> None:
        with self.assertRaisesRegex(Failure, f"{AT_MAKERS}: HTTP Error 404"):
            self.origin()


if __name__ == "__main__":
    unittest.main()
