"""Time the OpenSSL provider, and an empty gate. It needs `ninja provider`, and under 5 minutes.

1. The CPU time of nginx's worker for a full TLS 1.3 handshake, with X25519, and one small request.
2. What a signature takes beyond OpenSSL's own: in the provider, in SoftHSM, and in another process.
   SoftHSM is called directly through PKCS #11. The other process gets the bare message over a Unix
   socket, and signs with OpenSSL.
3. An empty gate.

Where the machine has protection keys, each is timed with them and with page protection.
"""

import os
import random
import ssl
import subprocess
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import median

from . import cli, handshakes
from .control import RULE, Rounds, is_steady
from .stats import estimate
from .system import BENCHMARKS, ROOT, usable_cores
from .tls import Identity, make_identity, with_provider
from .toolchain import CLANG
from fenceline_sysroot.tools import Failure, capture

_KINDS = ("P-256", "Ed25519", "RSA-2048")
_HEAP_SIZES = (0, 1792 << 10, 64 << 20)
_SOFTHSM = "/usr/lib/softhsm/libsofthsm2.so"

Environment = Mapping[str, str]


def _compile(build: Path, folder: Path) -> None:
    workloads, no_keys = BENCHMARKS / "workloads", ROOT / "test/Vault/Inputs/no_keys.c"
    capture([CLANG, "-shared", "-fPIC", str(no_keys), "-o", "no_keys.so"], folder)
    signers = [str(workloads / "signers.c"), "-I/usr/include/p11-kit-1", "-lcrypto", _SOFTHSM]
    capture([CLANG, "-O2", *signers, f"-Wl,-rpath,{Path(_SOFTHSM).parent}", "-osigners"], folder)
    compiler = [str(build / "bin/fenceline-cc"), "--fenceline=vault", "-O2"]
    capture([*compiler, str(workloads / "empty_gate.c"), "-o", "empty-gate"], folder)


def _run(command: list[str], folder: Path, environment: Environment) -> str:
    return capture(["env", *(f"{k}={v}" for k, v in environment.items()), *command], folder)


def _find_mechanisms(folder: Path) -> dict[str, Environment]:
    """Return the environment for each, by the name that the vault itself gives it."""
    without_keys = {"NO_KEYS": "1", "LD_PRELOAD": str(folder / "no_keys.so")}
    found: dict[str, Environment] = {}
    for environment in ({}, without_keys):
        if row := _run(["./empty-gate", str(_HEAP_SIZES[1])], folder, environment):
            found.setdefault(row.split("|")[1].strip(), environment)
    return found


def _print_handshakes(keys: Mapping[str, Identity], variables: Environment, rounds: Rounds) -> bool:
    print(handshakes.HEADING, flush=True)
    are_steady = True
    for kind, identity in keys.items():
        client = ssl.create_default_context(cafile=identity.certificate)
        # The usual and cheapest exchange. A dearer one would hide the provider's cost.
        client.set_ecdh_curve("X25519")
        start = partial(handshakes.start_nginx, identity, variables)
        one_round = partial(handshakes.time_round, start, client, random.Random())
        times = handshakes.time_servers(one_round, rounds)
        print(handshakes.to_row(kind, times), flush=True)
        are_steady &= is_steady(handshakes.control(times))
    return are_steady


def _print_signatures(
    keys: Mapping[str, Identity], folder: Path, variables: Environment, other_core: int
) -> None:
    for kind, identity in keys.items():
        with tempfile.TemporaryDirectory(dir=folder) as tokens:
            settings = folder / "softhsm2.conf"
            settings.write_text(f"directories.tokendir = {tokens}\n")
            command = ["./signers", str(identity.key), str(identity.reference), str(other_core)]
            output = _run(command, folder, {**variables, "SOFTHSM2_CONF": str(settings)})
        names, *lines = (line.split(";")[:-1] for line in output.splitlines())
        rounds = [[float(cell) for cell in line] for line in lines]
        if kind == _KINDS[0]:
            print(
                f"\n| Key | {names[0]}, µs | " + " | ".join(f"{n} adds" for n in names[1:]) + " |"
            )
            print("|---" * (len(names) + 1) + "|")
        added = (estimate([row[n] - row[0] for row in rounds]) for n in range(1, len(names)))
        cells = (f"{median(row[0] for row in rounds):.1f}", *(f"{each:.1f}" for each in added))
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


def _print_gates(folder: Path, variables: Environment) -> None:
    print("\n| Mechanism | Heap in use | Empty gate | Over two `mprotect`s | Instructions |")
    print("|---|---:|---:|---:|---:|", flush=True)
    for size in _HEAP_SIZES:
        if subprocess.call(["./empty-gate", str(size)], cwd=folder, env=variables):
            raise Failure("empty-gate failed")


def main() -> int:
    parser = cli.Parser(__doc__)
    cli.add_rounds_options(parser, least=40, most=100)
    cli.add_build_dir_option(parser)
    options = parser.parse_args()
    build, cores = options.build_dir.resolve(), usable_cores()
    if not (build / "bin/fenceline-key").exists():
        raise Failure(f"{build} has no provider; run `ninja provider` there")

    are_steady = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _compile(build, folder)
        keys = {kind: make_identity(build, folder, kind) for kind in _KINDS}
        os.sched_setaffinity(0, cores[-1:])
        print(RULE)
        for mechanism, variables in _find_mechanisms(folder).items():
            print(f"\n## With {mechanism}\n")
            both = {**variables, **with_provider(build)}
            are_steady &= _print_handshakes(keys, both, cli.read_rounds(options))
            _print_signatures(keys, folder, both, cores[0])
            _print_gates(folder, variables)
    return 0 if are_steady else 1
