"""Looks for a key's private numbers in a server that a test has started."""

import re
from pathlib import Path

from harness.signing_keys import private_numbers

_PIECE = 16
_MOST_OF_A_CURVE = 3


def secrets_of(key: Path) -> list[bytes]:
    """Return pieces of each private number in both byte orders, and of the file's base64."""
    numbers = private_numbers(key)
    lines = key.read_bytes().splitlines()[1:-1]
    ends = [end for number in numbers for end in (number[1 : 1 + _PIECE], number[-_PIECE:])]
    # RSA's file ends with a private number. In the others, it comes before any public one.
    armoured = lines[-2] if len(numbers) > _MOST_OF_A_CURVE else lines[0][-_PIECE:]
    return [*ends, *(end[::-1] for end in ends), armoured]


def find(pid: int, secrets: list[bytes]) -> set[str]:
    """Return where any of them is: in "readable" memory, in "closed" memory, or both.

    The kernel reads past a page's rights and its protection key, and the process cannot.
    """
    found = set()
    mappings = re.split(r"(?m)^(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text())[1:]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for mapping in mappings:
            extent, rights = mapping.split()[:2]
            # What the process has not written to is a file's, or zero.
            is_written = re.search(r"(?m)^(Anonymous|Swap): +[1-9]", mapping) or rights[3] == "s"
            if not is_written:
                continue
            start, end = (int(address, 16) for address in extent.split("-"))
            memory.seek(start)
            contents = memory.read(end - start)
            if any(secret in contents for secret in secrets):
                is_closed = rights[0] != "r" or re.search(r"ProtectionKey: +[1-9]", mapping)
                found.add("closed" if is_closed else "readable")
    return found


def size_in_kib(pid: int) -> int:
    """Return the private memory that the process has mapped, the vault included."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(size) for size in re.findall(r"(?m)^Vm(?:Data|Lck):\s+(\d+)", status))
