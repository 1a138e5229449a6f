"""Reduces samples to the figures that the table, the JSON and the chart all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from .binary import CodeFigures
from .configurations import PLAIN, Configuration
from .stats import Estimate, combine, estimate, ratio
from .system import Usage
from .timing import Sample


@dataclass(frozen=True)
class Measurement:
    configuration: Configuration
    samples: Sequence[Sample]
    code: CodeFigures
    compile: Usage


@dataclass(frozen=True)
class Row:
    """One configuration of one program. Each figure is a ratio to plain, unless it names a peer."""

    configuration: str
    peer: str | None
    time: Estimate
    time_over_peer: Estimate | None
    overhead_over_peer: float | None
    text: float
    compile_time: float
    compile_memory: float
    # Separately timed parts of the workload, if it has several.
    parts: Mapping[str, Estimate]
    # None in a mean of programs.
    measurement: Measurement | None


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]


def summarise(title: str, measurements: Sequence[Measurement]) -> Table:
    by_name = {each.configuration.name: each for each in measurements}
    plain = by_name[PLAIN.name]
    rows = []
    for each in measurements:
        peer = by_name[each.configuration.peer] if each.configuration.peer else None
        time = _time(each)
        parts = each.samples[0].times
        rows.append(
            Row(
                configuration=each.configuration.name,
                peer=each.configuration.peer,
                time=time,
                time_over_peer=_time_over(each, peer) if peer else None,
                overhead_over_peer=_overhead_ratio(time, _time(peer)) if peer else None,
                text=each.code.text_bytes / plain.code.text_bytes,
                compile_time=each.compile.cpu_seconds / plain.compile.cpu_seconds,
                compile_memory=each.compile.peak_kib / plain.compile.peak_kib,
                parts={part: _part_time(each, part) for part in parts if len(parts) > 1},
                measurement=each,
            )
        )
    return Table(title, rows)


def mean_of(tables: Sequence[Table]) -> Table:
    """Take geometric means over programs that were measured in the same configurations."""
    groups = list(zip(*(table.rows for table in tables), strict=True))
    times = {group[0].configuration: combine([row.time for row in group]) for group in groups}
    rows = []
    for group in groups:
        name, peer = group[0].configuration, group[0].peer
        over_peer = [row.time_over_peer for row in group if row.time_over_peer]
        rows.append(
            Row(
                configuration=name,
                peer=peer,
                time=times[name],
                time_over_peer=combine(over_peer) if peer else None,
                overhead_over_peer=_overhead_ratio(times[name], times[peer]) if peer else None,
                text=geometric_mean(row.text for row in group),
                compile_time=geometric_mean(row.compile_time for row in group),
                compile_memory=geometric_mean(row.compile_memory for row in group),
                parts={},
                measurement=None,
            )
        )
    return Table("Geometric mean", rows)


def median_seconds(measurement: Measurement) -> float:
    return median(sum(sample.times.values()) for sample in measurement.samples)


def _time(measurement: Measurement) -> Estimate:
    if measurement.configuration == PLAIN:
        return Estimate(1.0)
    return estimate([ratio(sample.times, sample.plain) for sample in measurement.samples])


def _part_time(measurement: Measurement, part: str) -> Estimate:
    if measurement.configuration == PLAIN:
        return Estimate(1.0)
    return estimate([sample.times[part] / sample.plain[part] for sample in measurement.samples])


def _time_over(measurement: Measurement, peer: Measurement) -> Estimate:
    # Rivals always run in their peer's group.
    pairs = zip(measurement.samples, peer.samples, strict=True)
    return estimate([ratio(ours.times, theirs.times) for ours, theirs in pairs])


def _overhead_ratio(ours: Estimate, peer: Estimate) -> float | None:
    # Dividing by an overhead that may be zero would only magnify noise.
    least = peer.interval[0] if peer.interval else peer.value
    return (ours.value - 1) / (peer.value - 1) if least > 1 else None
