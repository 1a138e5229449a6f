"""The rule for publishing a time: in the same rounds, plain against plain was within 1%."""

from collections.abc import Sequence
from dataclasses import dataclass

from .stats import CONFIDENCE, Estimate, estimate

TOLERANCE = 0.01
WITHHELD = "no figure"
RULE = (
    "The control is plain against plain, in the same rounds. A time is given only if the control "
    f"and its whole {CONFIDENCE:.0%} interval are within {TOLERANCE:.0%} of 1."
)


def is_steady(control: Estimate, tolerance: float = TOLERANCE) -> bool:
    return control.interval is not None and all(
        1 - tolerance <= end <= 1 + tolerance for end in control.interval
    )


def describe_miss(what: str, control: Estimate, rounds: int) -> str:
    return (
        f"**No usable time for {what}**: after {rounds} rounds, plain against plain is {control}, "
        f"which is not shown to be within {TOLERANCE:.0%} of 1. Use an idle machine, or raise "
        "`--max-rounds`."
    )


@dataclass(frozen=True)
class Rounds:
    least: int
    most: int

    def wants_more(self, controls: Sequence[float]) -> bool:
        """`controls` has the control's time over plain in each round so far."""
        if len(controls) < self.least:
            return True
        return len(controls) < self.most and not is_steady(estimate(controls))
