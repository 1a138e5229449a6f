"""Time examples/vault's server beside its plain and slh=strong builds, and then an empty gate.

Each request makes a handshake and runs the script. The servers take turns on one core, and the
figure is a server's CPU time.
"""

import os
import random
import socket
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import cli
from .stats import estimate
from .system import BENCHMARKS, ROOT, usable_cores
from .toolchain import CLANG
from fenceline_sysroot.tools import Failure, capture

# The build of the example, and whether it is denied a protection key.
_SERVERS = {
    "plain": ("plain", False),
    "plain, again": ("plain", False),
    "vault": ("vault", False),
    "vault, page protection": ("vault", True),
    "slh=strong": ("strong", False),
}
_REQUESTS_IN_TURN = 10
_HEAP_SIZES = (1792 << 10, 64 << 20)


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e9

    def ask(self, client: ssl.SSLContext) -> bytes:
        with socket.create_connection(("127.0.0.1", self.port)) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with client.wrap_socket(plain, server_hostname="127.0.0.1") as secure:
                secure.sendall(b"GET / HTTP/1.0\r\n\r\n")
                return secure.makefile("rb").read()


def _environment(without_keys: bool) -> dict[str, str]:
    return {"NO_KEYS": "1", "LD_PRELOAD": "./no_keys.so"} if without_keys else {}


@contextmanager
def _running(folder: Path, build: str, without_keys: bool) -> Iterator[Server]:
    command = [f"{build}/server", "0", "example/answer.lua"]
    with subprocess.Popen(
        command, cwd=folder, env=_environment(without_keys), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout
            if not (url := process.stdout.readline()):
                raise Failure(f"{build}/server did not start")
            yield Server(process.pid, int(url.rpartition(":")[2].rstrip("/\n")))
        finally:
            process.kill()


def _time_servers(folder: Path, rounds: int) -> dict[str, list[float]]:
    """Return each server's seconds for a request, by round. This client prefers P-256."""
    client = ssl.create_default_context(cafile=folder / "p256.crt")
    times: dict[str, list[float]] = {name: [] for name in _SERVERS}
    order = random.Random(0)
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(_running(folder, *how)) for name, how in _SERVERS.items()
        }
        expected, *_ = [server.ask(client) for server in servers.values()]
        for _ in range(rounds):
            for name, server in order.sample(list(servers.items()), len(servers)):
                start = server.cpu_seconds()
                if any(server.ask(client) != expected for _ in range(_REQUESTS_IN_TURN)):
                    raise Failure(f"{name} gave another answer than plain")
                times[name].append((server.cpu_seconds() - start) / _REQUESTS_IN_TURN)
    return times


def _print_servers(times: dict[str, list[float]]) -> None:
    print("| Server | CPU for a request | Over plain |\n|---|---:|---|")
    for name, own in times.items():
        ratio = estimate([mine / plain for mine, plain in zip(own, times["plain"], strict=True)])
        spread = " ({:.3f}–{:.3f})".format(*ratio.interval) if ratio.interval else ""
        print(f"| {name} | {median(own) * 1e3:.3f} ms | {ratio.value:.3f}{spread} |")


def _print_gates(folder: Path) -> None:
    print("\n| Mechanism | Heap in use | Empty gate | Over two `mprotect`s | Instructions |")
    print("|---|---:|---:|---:|---:|", flush=True)
    for without_keys in (False, True):
        for size in (0, *_HEAP_SIZES):
            command = ["./empty-gate", str(size)]
            if subprocess.call(command, cwd=folder, env=_environment(without_keys)):
                raise Failure("empty-gate failed")


def main() -> int:
    parser = cli.Parser(__doc__)
    parser.add_argument("--rounds", type=cli.positive, default=200, help="default: %(default)s")
    cli.add_build_dir_option(parser)
    options = parser.parse_args()
    build, folder = options.build_dir.resolve(), ROOT / "third_party/vault"

    os.environ["FENCELINE_BUILD"] = str(build)
    capture([str(ROOT / "examples/vault/build"), str(folder), "vault", "plain", "strong"])
    no_keys, gate = ROOT / "test/Vault/Inputs/no_keys.c", BENCHMARKS / "workloads/empty_gate.c"
    capture([CLANG, "-shared", "-fPIC", str(no_keys), "-o", "no_keys.so"], folder)
    compiler = str(build / "bin/fenceline-cc")
    capture([compiler, "--fenceline=vault", "-O2", str(gate), "-o", "empty-gate"], folder)

    os.sched_setaffinity(0, usable_cores()[-1:])
    _print_servers(_time_servers(folder, options.rounds))
    _print_gates(folder)
    return 0
