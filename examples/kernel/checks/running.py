"""Whether every way in and out works, and what it costs."""

import re
import tempfile
from collections.abc import Iterator

from . import expect
from .images import ENTRY_TEXT, Image, Instruction
from .machine import Boot, Program, started
from .secrecy import check_user_view

DOUBLE_FAULT = "panic: double fault"
RANDPOLINE_NONE, RANDPOLINE_DIRECT = 0, 3
# One instruction for each nanosecond of the guest's clock. Interrupts then arrive between any two
# instructions, and the run does not depend on the host.
COUNTED_TIME = ("-icount", "shift=0,sleep=off")
ENOUGH_TO_HIT_ALL = 100_000


def fault(vector: int, error: int = 0) -> list[int]:
    return [vector << 32 | error]


def tour(image: Image) -> str:
    with started(Boot(image.folder, Program.TOUR)) as machine:
        machine.run_until(DOUBLE_FAULT)
    expected = {
        "randpoline": [RANDPOLINE_DIRECT if "randpoline" in image.selection else RANDPOLINE_NONE],
        "syscall": [42],
        "int": [42],
        "page_fault": fault(14, 4),
        "bad_opcode": fault(6),
        "privileged": fault(13),
        "single_step": fault(1),
        "broken_frame": fault(13, 0x20),
        "exits_mapped": [0 if image.switches else 8],
        "window": [0, 1, 0],
    }
    for name, values in expected.items():
        expect(machine.said[name] == values, f"'{name}' is {machine.said[name]}, not {values}")
    return "every kind of entry and exit works"


def switching_points(image: Image) -> Iterator[int]:
    """The places just before and after each step of a switch that the storm makes."""
    for instruction in trace(image):
        is_stormed = not re.search("debug|fault|opcode", instruction.function)
        if is_stormed and re.fullmatch(r"swapgs|movq %\w+, %cr3", instruction.text):
            yield from (instruction.offset, instruction.offset + instruction.size)


def storm(image: Image, calls: int, in_parallel: bool = False) -> str:
    """`calls` is for both CPUs together. Unless they run in parallel, they take turns."""
    options = () if in_parallel else COUNTED_TIME
    boot = Boot(image.folder, Program.STORM, cpus=2, calls=calls // 2, options=options)
    with started(boot) as machine:
        machine.run_until("finished")
        registers = machine.stop_in_user_mode()
        check_user_view(machine.memory(), registers)
    said = machine.said
    expect(said["wrong"] == [0, 0], f"calls with a wrong result or register: {said['wrong']}")
    expect(said["exits_mapped"] == [0, 0], f"exits without the switch: {said['exits_mapped']}")
    expect(min(said["calls"]) >= calls // 2, f"too few calls: {said['calls']}")
    expect(min(said["ticks"] + said["nmis"]) >= calls // 20, "too few interrupts")
    counts_depth = "call-depth" in image.selection.split(",")
    expect(said["has_counted_depth"] == [counts_depth] * 2, "the depth counters are wrong")
    points = set(switching_points(image))
    hit = points & set(said["nmi_landed"])
    summary = (
        f"{sum(said['calls']):,} system calls, {sum(said['ticks']):,} ticks, "
        f"{sum(said['nmis']):,} NMIs; NMIs at {len(said['nmi_landed'])} places in the entry code, "
        f"{len(hit)} of the {len(points)} next to a switch"
    )
    if calls >= ENOUGH_TO_HIT_ALL and not in_parallel:
        expect(points and hit == points, summary)
    return summary


def trace(image: Image) -> Iterator[Instruction]:
    """The entry code that the tour runs, in order."""
    options = ("-singlestep", "-d", "exec,nochain", "-dfilter", f"{ENTRY_TEXT:#x}+0x10000")
    with tempfile.NamedTemporaryFile("r") as log:
        boot = Boot(image.folder, Program.TOUR, options=(*options, "-D", log.name))
        with started(boot) as machine:
            machine.run_until(DOUBLE_FAULT)
        lines = log.read()
    for address in re.findall(r"^Trace .*?\[\w+/(\w+)/", lines, re.MULTILINE):
        yield image.entry_code[int(address, 16) - ENTRY_TEXT]


def cost(image: Image) -> str:
    """Counts the instructions of the first round trip through each of three stubs."""
    texts = list(trace(image))
    counts = []
    for name, handler in (("syscall", "on_syscall"), ("interrupt", "on_int"), ("NMI", "on_debug")):
        first = next(n for n, i in enumerate(texts) if i.function.endswith("." + handler))
        rest = [instruction.text for instruction in texts[first:]]
        way_in = rest.index("retq") + 1
        whole = next(n for n, text in enumerate(rest) if text in ("sysretq", "iretq")) + 1
        writes = sum(text.endswith("%cr3") for text in rest[:whole])
        expect(writes == 2 * image.switches, f"{writes} writes to CR3 for one {name}")
        counts.append(f"{name} {way_in} in, {whole - way_in} out")
    return "instructions: " + "; ".join(counts)
