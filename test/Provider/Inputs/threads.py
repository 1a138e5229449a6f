"""Servers with 64 threads. It needs protection keys, so guest.py runs it in QEMU.

usage: python3 -m Inputs.threads FOLDER, where FOLDER has the keys of fixture.py.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.tls import Identity, with_provider

from . import hosts, scan

THREADS = 64


def main() -> None:
    provider = with_provider(Path(os.environ["FENCELINE_BUILD"]))
    for start, kind in ((hosts.haproxy, "P-256"), (hosts.python, "RSA-2048")):
        own = Identity.named(Path(sys.argv[1]), kind)
        clients = [hosts.client_of(own.certificate, version) for version in hosts.VERSIONS]
        with (
            start(own.certificate, own.reference, provider, THREADS) as server,
            ThreadPoolExecutor(THREADS) as pool,
        ):
            answers = list(pool.map(server.ask, clients * (THREADS // 2)))
            (worker,) = server.workers()
            print(
                f"{start.__name__}: {len(os.listdir(f'/proc/{worker}/task'))} threads,",
                f"{sum(b' 200 ' in answer for answer in answers)} answers,",
                f"key in {sorted(scan.find(worker, scan.secrets_of(own.key)))} memory",
                flush=True,
            )


main()
