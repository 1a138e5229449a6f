"""Decides which configurations run together, in which rounds and in what order."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .configurations import PLAIN, Configuration
from .stats import FEWEST_SAMPLES


@dataclass(frozen=True)
class Group:
    """Configurations that take turns on the core: plain, and a peer with all of its rivals."""

    round: int
    names: tuple[str, ...]


def stride(slowdown: float, rounds: int) -> int:
    """Say once in how many rounds to run something that takes `slowdown` times plain's time."""
    result = 1
    while slowdown >= 3 * result and len(range(0, rounds, 2 * result)) >= FEWEST_SAMPLES:
        result *= 2
    return result


def plan(
    configurations: Iterable[Configuration],
    slowdowns: Mapping[str, float],
    rounds: int,
    rng: random.Random,
) -> Iterator[Group]:
    by_peer: dict[str, list[str]] = {}
    for each in configurations:
        if each != PLAIN:
            by_peer.setdefault(each.peer or each.name, []).append(each.name)
    families = list(by_peer.values())
    for number in range(rounds):
        for family in rng.sample(families, len(families)):
            if number % stride(max(slowdowns[name] for name in family), rounds) == 0:
                names = [PLAIN.name, *family]
                yield Group(number, tuple(rng.sample(names, len(names))))
