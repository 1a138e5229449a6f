"""The CPU time of nginx's worker for a full handshake, with a key's file and with the provider.

The servers take turns on one core. Rounds go on until a second plain server, the control, is
within 1% of the first; otherwise there is no figure.
"""

import random
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .control import WITHHELD, Rounds, is_steady
from .stats import Estimate, estimate
from .tls import Identity, Server, nginx
from fenceline_sysroot.tools import Failure

PLAIN, CONTROL, PROVIDER = "key file", "key file, again", "provider"
_NAMES = (PLAIN, CONTROL, PROVIDER)
_TURNS_IN_ROUND = 10
_REQUESTS_IN_TURN = 5

HEADING = (
    "| Key | nginx with a key file | With the provider, over that | Control | Rounds |\n"
    "|---|---:|---|---|---:|"
)

# Each server's CPU seconds for a request, by round.
Times = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Worker:
    server: Server
    pid: int

    def cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e9

    def ask(self, client: ssl.SSLContext) -> None:
        if b" 200 " not in (status := self.server.ask(client)):
            raise Failure(f"nginx answered {status!r}")


@contextmanager
def start_nginx(identity: Identity, environment: Mapping[str, str], name: str) -> Iterator[Worker]:
    key, variables = (identity.reference, environment) if name == PROVIDER else (identity.key, {})
    with nginx(identity.certificate, key, variables) as server:
        yield Worker(server, server.workers()[0])


def time_round(
    start: Callable[[str], AbstractContextManager[Worker]],
    client: ssl.SSLContext,
    rng: random.Random,
) -> dict[str, float]:
    """Start each server anew, and return its seconds for a request.

    A process keeps its addresses and its pages for life, and they make it a little faster or
    slower than its twin. More rounds of the same processes would only measure that luck more
    exactly.
    """
    with ExitStack() as stack:
        workers = {name: stack.enter_context(start(name)) for name in rng.sample(_NAMES, 3)}
        # A server's first answers cost page faults, and are not timed.
        for worker in [*workers.values()] * _REQUESTS_IN_TURN:
            worker.ask(client)
        before = {name: worker.cpu_seconds() for name, worker in workers.items()}
        for _ in range(_TURNS_IN_ROUND):
            for name in rng.sample(_NAMES, 3):
                for _ in range(_REQUESTS_IN_TURN):
                    workers[name].ask(client)
        count = _TURNS_IN_ROUND * _REQUESTS_IN_TURN
        return {name: (workers[name].cpu_seconds() - before[name]) / count for name in _NAMES}


def _over_plain(times: Times, name: str) -> list[float]:
    return [own / plain for own, plain in zip(times[name], times[PLAIN], strict=True)]


def time_servers(one_round: Callable[[], Mapping[str, float]], rounds: Rounds) -> Times:
    times: dict[str, list[float]] = {name: [] for name in _NAMES}
    while rounds.wants_more(_over_plain(times, CONTROL)):
        for name, seconds in one_round().items():
            times[name].append(seconds)
    return times


def control(times: Times) -> Estimate:
    return estimate(_over_plain(times, CONTROL))


def to_row(kind: str, times: Times) -> str:
    figures = f"{median(times[PLAIN]) * 1e6:.0f} µs | {estimate(_over_plain(times, PROVIDER))}"
    if not is_steady(control(times)):
        figures = f"{WITHHELD} | {WITHHELD}"
    return f"| {kind} | {figures} | {control(times)} | {len(times[PLAIN])} |"
