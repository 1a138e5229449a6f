"""Keys, and Debian's nginx on the loopback address. The provider's tests use these too."""

import os
import re
import signal
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .system import ROOT
from fenceline_sysroot.tools import Failure, capture

SERVERS = ROOT / "third_party/servers"
HOST = "127.0.0.1"
_ALGORITHMS = {
    "P-256": ("ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
    "P-384": ("ec", "-pkeyopt", "ec_paramgen_curve:P-384"),
    "Ed25519": ("ed25519",),
    **{f"RSA-{bits}": (f"rsa:{bits}",) for bits in (2048, 3072, 4096)},
}
# An emulated machine is slow.
_PATIENCE = 120


@dataclass(frozen=True)
class Identity:
    key: Path
    certificate: Path
    reference: Path

    @classmethod
    def named(cls, folder: Path, kind: str) -> "Identity":
        return cls(*(folder / f"{kind}.{suffix}" for suffix in ("pem", "crt", "ref")))


def make_identity(build: Path, folder: Path, kind: str) -> Identity:
    made = Identity.named(folder, kind)
    request = ["openssl", "req", "-x509", "-newkey", *_ALGORITHMS[kind], "-noenc"]
    request += ["-subj", f"/CN={kind}", "-addext", f"subjectAltName=IP:{HOST}"]
    capture([*request, "-keyout", str(made.key), "-out", str(made.certificate)])
    made.reference.write_text(capture([str(build / "bin/fenceline-key"), "refer", str(made.key)]))
    return made


def with_provider(build: Path) -> dict[str, str]:
    return {"OPENSSL_CONF": str(build / "share/fenceline/openssl.cnf")}


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.005)


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    log: Path

    def workers(self) -> list[int]:
        found = []
        for status in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if int(status.read_text().rpartition(")")[2].split()[1]) == self.pid:
                    found.append(int(status.parent.name))
        return found

    def ask(self, client: ssl.SSLContext) -> bytes:
        """Make a full handshake and a request, and return the status line."""
        with socket.create_connection((HOST, self.port), _PATIENCE) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with client.wrap_socket(plain, server_hostname=HOST) as secure:
                secure.sendall(b"GET / HTTP/1.0\r\n\r\n")
                return secure.makefile("rb").read().partition(b"\r\n")[0]


@contextmanager
def serve(
    command: Sequence[str | Path], folder: Path, port: int, environment: Mapping[str, str]
) -> Iterator[Server]:
    """Run `command` in `folder`, from when it listens on `port` to the end of the block."""
    log = folder / f"{port}.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):

        def is_listening() -> bool:
            if process.poll() is not None:
                raise Failure(f"{command[0]} ended: {log.read_text()}")
            with socket.socket() as probe:
                return probe.connect_ex((HOST, port)) == 0

        try:
            wait_for(is_listening, f"{command[0]} to listen")
            yield Server(process.pid, port, log)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def nginx(
    certificate: Path, key: Path, environment: Mapping[str, str], settings: str = ""
) -> Iterator[Server]:
    """Run the example's configuration. As root, its worker drops its privileges."""
    port, folder = free_port(), certificate.parent
    text = (ROOT / "examples/vault/nginx.conf").read_text()
    for name, value in (
        ("listen", f"{HOST}:{port} ssl"),
        ("pid", f"{port}.pid"),
        ("ssl_certificate", f'"{certificate}"'),
        ("ssl_certificate_key", f'"{key}"'),
        *re.findall(r"(\w+) (.*?);", settings),
    ):
        text = re.sub(rf"(?m)^( *{name}) .*;$", rf"\1 {value};", text)
    (folder / f"{port}.conf").write_text(text)
    command = (SERVERS / "nginx", "-p", folder, "-c", f"{port}.conf", "-e", "stderr")
    with serve(command, folder, port, environment) as server:
        wait_for(server.workers, "nginx's worker")
        yield server
