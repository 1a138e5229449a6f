"""Checks that a call's source is spread as BITS of entropy predict: spread.py BITS COMMAND...

Each bound fails by chance less than once in a million times.
"""

import math
import subprocess
import sys
from collections import Counter

RUNS = 200
SLOTS_PER_LINE = 8


def slot_number(address):
    return address // 64 * SLOTS_PER_LINE + address % 32 // 4


def main():
    bits, command = int(sys.argv[1]), sys.argv[2:]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(RUNS)]
    targets = {target for target, _ in runs}
    slots = [slot_number(int(source, 16)) for _, source in runs]

    size = 2**bits
    pairs = sum(math.comb(count, 2) for count in Counter(slots).values())
    expected_pairs = math.comb(RUNS, 2) / size
    span = max(slots) - min(slots)
    ones = [sum(slot >> bit & 1 for slot in slots) for bit in range(bits)]
    print(f"{len(set(slots))} slots in {RUNS} runs, over a span of {span} of {size}")
    print(f"{pairs} pairs of runs share a slot; {expected_pairs:.1f} expected")

    checks = {
        "ASLR is off": len(targets) == 1,
        "slots repeat no more than by chance": pairs < expected_pairs + 8 * expected_pairs**0.5,
        "slots cover the pad": 0.9 * size < span < size,
        "each bit is unbiased": all(abs(n - RUNS / 2) < 3 * RUNS**0.5 for n in ones),
    }
    failed = [claim for claim, holds in checks.items() if not holds]
    for claim in failed:
        print("not true:", claim)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
