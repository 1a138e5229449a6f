# RUN: %python %s
"""The vault's benchmark, on made-up servers."""

import random
import ssl
import sys
import unittest
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import Mock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))

from harness.control import Rounds
from harness.handshakes import PROVIDER, Worker, time_round, time_servers, to_row


class MadeUpServer:
    def __init__(self, cost: float) -> None:
        self.cost, self.used = cost, 0.0

    def cpu_seconds(self) -> float:
        return self.used

    def ask(self, _: ssl.SSLContext) -> None:
        self.used += self.cost


def report(luck: Callable[[], float], rounds: Rounds) -> str:
    """Each process keeps its `luck` for life."""

    def start(name: str) -> AbstractContextManager[Worker]:
        return nullcontext(MadeUpServer(luck() * (1.5 if name == PROVIDER else 1)))

    return to_row("key", time_servers(partial(time_round, start, Mock(), random.Random(1)), rounds))


class VaultTest(unittest.TestCase):
    def test_the_luck_of_a_process_averages_out(self) -> None:
        markdown = report(partial(random.Random(1).uniform, 0.97, 1.03), Rounds(6, 300))
        self.assertRegex(markdown, r"\| \d{2,} \|$")
        self.assertRegex(markdown, r"\| key \| .* µs \| 1\.(49|50)\d \(")

    def test_no_figure_is_given_at_the_cap(self) -> None:
        markdown = report(partial(random.Random(1).uniform, 0.5, 1.5), Rounds(6, 20))
        self.assertRegex(markdown, r"^\| key \| no figure \| no figure \| .* \| 20 \|$")


if __name__ == "__main__":
    unittest.main()
