"""Prints a leak as the path that leads to it."""

import itertools
import linecache

from .decode import Block, disassemble
from .image import Image
from .layout import ENTRY_STACK
from .machine import Machine
from .trace import Event, Fork, Timing
from .verdict import Leak

# Instructions of the right path to show before the first misprediction.
_CONTEXT = 4


def describe_leak(machine: Machine, leak: Leak) -> str:
    image = machine.image
    path = [event for event in leak.path if isinstance(event, Block | Fork)]
    # A `rep` instruction appears once for each round.
    path = [event for event, _ in itertools.groupby(path)]
    first_fork = next(n for n, event in enumerate(path) if isinstance(event, Fork))
    lines = []
    shown = None
    for event in path[max(first_fork - _CONTEXT, 0) :]:
        if isinstance(event, Fork):
            lines.append(f"  >> {event.cause.value}")
            continue
        source = image.source_line(event.start)
        if source and source != shown:
            file, number = shown = source
            lines.append(f"  {file.name}:{number}: {linecache.getline(str(file), number).strip()}")
        instruction = disassemble(machine.memory, event.start)
        lines.append(f"      {image.describe(event.start):<36} {instruction}")

    one, other = (_describe_observation(image, event) for event in leak.observations)
    lines.append(f"  observed: {one} with one secret, {other} with the other")
    setting = f"  faulting loads: {leak.attack.faulting_loads.value}"
    if leak.attack.slot != ENTRY_STACK:
        setting += f"; SLOT = STACK - {ENTRY_STACK - leak.attack.slot}"
    return "\n".join([*lines, setting])


def _describe_observation(image: Image, event: Event) -> str:
    match event:
        case int():
            return f"data address {image.describe(event)}"
        case Block():
            return f"instruction address {image.describe(event.start)}"
        case Timing():
            return f"operands ({', '.join(map(hex, event.operands))})"
        case Fork():
            return "a misprediction"
    return "the end of the path"
