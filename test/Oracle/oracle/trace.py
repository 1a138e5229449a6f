"""The record of what an attacker observes during one call."""

from dataclasses import dataclass
from enum import Enum

from .decode import Block


class Cause(Enum):
    """Why a wrong path began."""

    WRONG_EDGE = "the branch goes the wrong way"
    WRONG_TARGET = "predicted to a target seen before"
    WRONG_RETURN = "predicted to another return site"
    SHADOW_RETURN = "predicted from the shadow stack"
    INJECTION = "the next load receives an injected value"
    STORE_BYPASS = "the next load bypasses an earlier store"


@dataclass(frozen=True)
class Fork:
    """A wrong path begins. It lasts until the matching `Squash`."""

    cause: Cause


@dataclass(frozen=True)
class Squash:
    pass


@dataclass(frozen=True)
class Timing:
    """The operands of a variable-time instruction."""

    operands: tuple[int, ...]


# A block stands for its instruction addresses; an integer is a data address.
Event = Block | int | Timing | Fork | Squash
Trace = list[Event]


def path_to(trace: Trace, position: int) -> Trace:
    """The events that lead to `position`, without the wrong paths squashed on the way."""
    path: Trace = []
    forks: list[int] = []
    for event in trace[:position]:
        if isinstance(event, Squash):
            del path[forks.pop() :]
            continue
        if isinstance(event, Fork):
            forks.append(len(path))
        path.append(event)
    return path
