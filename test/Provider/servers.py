# RUN: %clang -shared -fPIC %S/../Vault/Inputs/no_keys.c -o %t.so
# RUN: env NO_KEYS_LIBRARY=%t.so %python %s
"""Stock servers use a reference, and hold no private number where they can read it.

They serve across fork and a drop of privileges, and HAProxy also in a chroot. The scan looks for
the text of the key's file too. 100 reloads must not grow the memory.
"""

import os
import signal
import ssl
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from harness.system import ROOT
from harness.tls import HOST, Server, free_port, nginx, serve, wait_for
from Inputs import hosts, scan
from Inputs.fixture import BUILD, FOLDER, KINDS, PROVIDER, Case, host, identity, run

from fenceline_sysroot.tools import Failure

Start = Callable[[Path, Path, hosts.Environment], hosts.Running]
HOSTS: tuple[Start, ...] = (nginx, hosts.haproxy, hosts.s_server, hosts.python)
RELOADS = 100
# malloc takes memory in steps of about half of this. api.test counts its blocks.
HEAP_SLACK_KIB = 280


def places_of(key: Path, server: Server) -> set[str]:
    secrets = scan.secrets_of(key)
    return {place for pid in (server.pid, *server.workers()) for place in scan.find(pid, secrets)}


def reload(server: Server, by: signal.Signals) -> None:
    """HAProxy's master ignores the signal while it restarts itself, so it may be sent again."""
    before, due = set(server.workers()), 0.0

    def has_new_worker() -> bool:
        nonlocal due
        now = set(server.workers())
        if now <= before and time.monotonic() > due:
            os.kill(server.pid, by)
            due = time.monotonic() + 2
        return bool(now) and not now & before

    wait_for(has_new_worker, "a new worker")


class Servers(Case):
    def assert_serves(self, server: Server, certificate: Path) -> None:
        for version in hosts.VERSIONS:
            self.assertIn(b" 200 ", server.ask(hosts.client_of(certificate, version)))

    def test_each_serves_each_key_and_cannot_read_it(self) -> None:
        for start in HOSTS:
            for kind in KINDS:
                own = identity(kind)
                with self.subTest(start=start.__name__, kind=kind):
                    with start(own.certificate, own.reference, PROVIDER) as server:
                        self.assert_serves(server, own.certificate)
                        self.assertEqual(places_of(own.key, server), {"closed"})
                    # The control, which also shows that ordinary keys work beside the provider.
                    with start(own.certificate, own.key, PROVIDER) as server:
                        self.assert_serves(server, own.certificate)
                        self.assertEqual(places_of(own.key, server), {"readable"})

    @unittest.skipIf(os.geteuid(), "only root can drop its privileges")
    def test_workers_cannot_read_the_file(self) -> None:
        own = identity("P-256")
        self.assertEqual(own.key.stat().st_mode & 0o077, 0)
        for start in (nginx, hosts.haproxy, hosts.python):
            with start(own.certificate, own.reference, PROVIDER) as server:
                self.assert_serves(server, own.certificate)
                (worker,) = server.workers()
                self.assertIn("Uid:\t65534", Path(f"/proc/{worker}/status").read_text())

    def test_reloads_take_no_memory(self) -> None:
        own = identity("RSA-2048")
        client = hosts.client_of(own.certificate)
        for start, by in ((nginx, signal.SIGHUP), (hosts.haproxy, signal.SIGUSR2)):
            with self.subTest(by=by), start(own.certificate, own.reference, PROVIDER) as server:
                sizes = []
                for _ in range(RELOADS):
                    self.assertIn(b" 200 ", server.ask(client))
                    sizes.append(scan.size_in_kib(server.pid))
                    reload(server, by)
                self.assert_serves(server, own.certificate)
                self.assertLess(sizes[-1], sizes[1] + HEAP_SLACK_KIB, sizes)
                self.assertEqual(places_of(own.key, server), {"closed"})

    def test_handshakes_take_no_memory(self) -> None:
        for kind in ("P-256", "RSA-2048"):
            own = identity(kind)
            client = hosts.client_of(own.certificate)
            with nginx(own.certificate, own.reference, PROVIDER) as server:
                sizes = []
                for _ in range(4):
                    for _ in range(150):
                        server.ask(client)
                    sizes.append(scan.size_in_kib(*server.workers()))
                self.assertEqual(sizes[-1], sizes[0])

    def test_a_reload_takes_a_new_key_and_survives_a_bad_one(self) -> None:
        first, second = identity("P-256"), identity("Ed25519")
        key, certificate, reference = (FOLDER / f"live.{end}" for end in ("pem", "crt", "ref"))

        def point_to(target: Path, link: Path) -> None:
            link.unlink(missing_ok=True)
            link.symlink_to(target)

        point_to(first.key, key)
        point_to(first.certificate, certificate)
        reference.write_bytes(run(BUILD / "bin/fenceline-key", "refer", key.name).stdout)
        with nginx(certificate, reference, PROVIDER) as server:
            key.unlink()
            os.kill(server.pid, signal.SIGHUP)
            wait_for(lambda: "live.pem: No such file" in server.log.read_text(), "the error")
            self.assert_serves(server, first.certificate)
            point_to(second.key, key)
            point_to(second.certificate, certificate)
            reload(server, signal.SIGHUP)
            self.assert_serves(server, second.certificate)
            self.assertEqual(places_of(first.key, server), set())

    def test_a_key_must_match_its_certificate(self) -> None:
        other = FOLDER / "other.crt"
        request = ("req", "-x509", "-subj", "/CN=other", "-noenc", "-keyout", "other.pem")
        for kind, algorithm in (("RSA-2048", "rsa:2048"), ("Ed25519", "ed25519")):
            run("openssl", *request, "-newkey", algorithm, "-out", other)
            with (
                self.assertRaisesRegex(Failure, "key values mismatch"),
                nginx(other, identity(kind).reference, PROVIDER),
            ):
                pass

    def test_rsa_key_exchange_is_refused_by_name(self) -> None:
        own = identity("RSA-2048")
        client = hosts.client_of(own.certificate, ssl.TLSVersion.TLSv1_2)
        client.set_ciphers("kRSA")
        with nginx(own.certificate, own.reference, PROVIDER, "ssl_ciphers HIGH;") as server:
            self.assertRaises(ssl.SSLError, server.ask, client)
            wait_for(lambda: "add !kRSA" in server.log.read_text(), "the error")
            self.assert_serves(server, own.certificate)

    def test_a_client_proves_its_key(self) -> None:
        theirs = identity("P-256")
        for kind in KINDS:
            own = identity(kind)
            demand = ("-Verify", "1", "-verify_return_error", "-CAfile", own.certificate)
            with hosts.s_server(theirs.certificate, theirs.key, {}, *demand) as server:
                for version in ("-tls1_2", "-tls1_3"):
                    connect = ("s_client", "-quiet", "-connect", f"{HOST}:{server.port}", version)
                    keys = ("-cert", own.certificate, "-key", own.reference)
                    page = host(*connect, *keys, given=b"GET / HTTP/1.0\r\n\r\n").stdout
                    self.assertRegex(page.decode(), f"Subject: CN ?= ?{kind}")

    def test_threads_without_protection_keys_are_an_error(self) -> None:
        own = identity("P-256")
        environment = {**PROVIDER, "NO_KEYS": "1", "LD_PRELOAD": os.environ["NO_KEYS_LIBRARY"]}
        for start in (hosts.haproxy, hosts.python):
            with start(own.certificate, own.reference, environment, 2) as server:
                wait_for(lambda: sum(map(count_threads, server.workers())) == 2, "two threads")
                workers = server.workers()
                self.assertRaises(OSError, server.ask, hosts.client_of(own.certificate))
                self.assertEqual(server.workers(), workers)

    def test_the_example(self) -> None:
        port = free_port()
        command = (ROOT / "examples/vault/serve", "example", str(port))
        with serve(command, FOLDER, port, os.environ) as server:
            self.assert_serves(server, FOLDER / "example/certificate.pem")
            self.assertEqual(places_of(FOLDER / "example/key.pem", server), {"closed"})


def count_threads(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/task"))


if __name__ == "__main__":
    unittest.main()
