# RUN: %python %s
"""The statistics, and the schedule that makes their samples pairs."""

import math
import os
import random
import sys
import tempfile
import unittest
from functools import partial
from itertools import permutations
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))

from harness.configurations import expand
from harness.schedule import plan, stride
from harness.stats import FEWEST_SAMPLES, Estimate, combine, estimate, ratio
from harness.system import start
from harness.turns import Player, take_turns


class StatisticsTest(unittest.TestCase):
    def test_interval_has_the_ranks_of_the_sign_test(self) -> None:
        self.assertEqual(estimate(range(1, 21)), Estimate(10.5, (6, 15)))
        self.assertEqual(estimate(range(1, 101)), Estimate(50.5, (40, 61)))

    def test_too_few_samples_give_no_interval(self) -> None:
        self.assertIsNone(estimate(range(FEWEST_SAMPLES - 1)).interval)
        self.assertEqual(estimate(range(FEWEST_SAMPLES)).interval, (0, FEWEST_SAMPLES - 1))

    def test_outliers_move_nothing(self) -> None:
        self.assertEqual(estimate([1.02] * 17 + [0.1, 9, 30]), Estimate(1.02, (1.02, 1.02)))

    def test_long_and_short_parts_weigh_the_same(self) -> None:
        self.assertAlmostEqual(ratio({"long": 100, "short": 4}, {"long": 100, "short": 1}), 2)

    def test_independent_errors_shrink_in_a_mean(self) -> None:
        mean = combine([Estimate(2, (1, 4)), Estimate(8, (4, 16))])
        assert mean.interval is not None
        self.assertAlmostEqual(mean.value, 4)
        self.assertAlmostEqual(mean.interval[1], 4 * 2 ** math.sqrt(0.5))
        self.assertIsNone(combine([Estimate(2, (1, 4)), Estimate(8)]).interval)


class ScheduleTest(unittest.TestCase):
    def setUp(self) -> None:
        slowdowns = {"stock-slh": 2, "slh": 1.5, "stock-lvi": 5, "stock-seses": 25, "seses": 2}
        self.groups = list(plan(expand(["plain", *slowdowns]), slowdowns, 24, random.Random(1)))

    def test_rivals_run_with_their_peer_and_plain_in_any_order(self) -> None:
        orders = {group.names for group in self.groups if "slh" in group.names}
        self.assertEqual(orders, set(permutations(["plain", "stock-slh", "slh"])))

    def test_slow_groups_run_in_fewer_rounds(self) -> None:
        for name, step in (("slh", 1), ("stock-lvi", 2), ("seses", 4)):
            rounds = [group.round for group in self.groups if name in group.names]
            self.assertEqual(rounds, list(range(0, 24, step)))

    def test_slow_groups_keep_enough_samples_for_an_interval(self) -> None:
        for rounds in range(FEWEST_SAMPLES, 100):
            self.assertGreaterEqual(len(range(0, rounds, stride(1000, rounds))), FEWEST_SAMPLES)


class TurnsTest(unittest.TestCase):
    def test_a_long_run_lets_a_short_one_finish_first(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Run one after the other, the first would give up waiting and exit with 1.
        waits = "for i in $(seq 500); do [ -e flag ] && exit 7; sleep 0.01; done; exit 1"
        output = self.enterContext(tempfile.TemporaryFile())
        players = [
            Player(partial(start, ["sh", "-c", script], folder, output, os.environ), 0.005)
            for script in (waits, "sleep 0.05; touch flag")
        ]
        self.assertEqual([usage.status for usage in take_turns(players)], [7, 0])


if __name__ == "__main__":
    unittest.main()
