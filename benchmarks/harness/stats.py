"""Robust statistics of paired ratios."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

CONFIDENCE = 0.95
# With fewer samples, even their whole range holds the median with less than that confidence.
FEWEST_SAMPLES = 6


@dataclass(frozen=True)
class Estimate:
    value: float
    # The confidence interval, or None when there were too few samples for one.
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        return format(self)

    def __format__(self, form: str) -> str:
        form = form or (".3f" if self.value < 2 else ".2f")
        text = f"{self.value:{form}}"
        if self.interval:
            low, high = self.interval
            text += f" ({low:{form}}{' to ' if low < 0 else '–'}{high:{form}})"
        return text


def estimate(samples: Sequence[float]) -> Estimate:
    """Return the median, with the sign test's interval, which assumes no distribution."""
    ordered = sorted(samples)
    count = len(ordered)
    rank = tail = 0
    while (tail := tail + math.comb(count, rank)) / 2**count <= (1 - CONFIDENCE) / 2:
        rank += 1
    return Estimate(median(ordered), (ordered[rank - 1], ordered[-rank]) if rank else None)


def ratio(times: Mapping[str, float], baseline: Mapping[str, float]) -> float:
    """Compare two runs, giving each part of the workload the same weight."""
    return geometric_mean(times[part] / baseline[part] for part in times)


def combine(estimates: Sequence[Estimate]) -> Estimate:
    """Return the geometric mean. The errors are independent, so they add in quadrature."""
    value = geometric_mean(each.value for each in estimates)
    below, above = [], []
    for each in estimates:
        if each.interval is None:
            return Estimate(value)
        below.append(math.log(each.value / each.interval[0]))
        above.append(math.log(each.interval[1] / each.value))
    low, high = (math.exp(math.hypot(*errors) / len(estimates)) for errors in (below, above))
    return Estimate(value, (value / low, value * high))
