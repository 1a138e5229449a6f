"""Holds the output of list-opcodes to the reference. Prints each unsafe classification."""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from reference import FLAGS, GENERAL, Facts, from_iced, from_listing

Claim = dict[str, Any]
Rule = Callable[[str, Claim, Facts], bool]

VECTORS = [f"zmm{n}" for n in range(32)]
OTHERS = ["x87", *(f"k{n}" for n in range(8))]
# What each bit of a set of registers stands for.
PLUGIN_BITS = [
    *([name] for name in GENERAL),
    *[[]] * 16,
    *([name] for name in VECTORS[:16]),
    list(FLAGS),
    VECTORS[16:] + OTHERS + [f"tmm{n}" for n in range(8)],
]
AUDIT_BITS = [[name] for name in GENERAL + VECTORS + list(FLAGS) + OTHERS]

UNBOUNDED = 0xFFFF
DIVIDES = re.compile(r"(v|f|fi|i)?(div|sqrt)(r?p?|[ps][sdh]|bf16)")
FIXED_TIME_WORDS = re.sub("#.*", "", Path(__file__).with_name("fixed-time.txt").read_text())
FIXED_TIME = re.compile(f"v?({'|'.join(FIXED_TIME_WORDS.split())})")


def registers(who: str, claim: Claim, *keys: str) -> set[str]:
    table = AUDIT_BITS if who == "audit" else PLUGIN_BITS
    bits = 0
    for key in keys:
        bits |= claim.get(key, 0)
    return {name for n in range(bits.bit_length()) if bits >> n & 1 for name in table[n]}


def is_followed(claim: Claim) -> bool:
    """Whether values are followed through it. If not, it counts as the worst case."""
    return bool(claim["memory"] != "unknown" and claim["control"] == "none")


def control(who: str, claim: Claim, facts: Facts) -> bool:
    if claim["control"] in (facts.control, "unknown"):
        return True
    # Nothing runs on from a trap. The audit checks what follows hlt as an entry.
    if facts.mnemonic in ("ud2", "int3", "hlt"):
        return claim["control"] in ("none", "stop")
    if facts.control == "system":
        return claim["memory"] == "unknown" or claim["control"] in ("stop", "return")
    return who == "passes" and claim["memory"] == "unknown" and claim["control"] == "none"


def access(who: str, claim: Claim, facts: Facts) -> bool:
    return not is_followed(claim) or not (
        facts.strays
        or (facts.touches and claim["memory"] == "none")
        or (facts.loads and not claim["loads"])
        or (facts.stores and not claim["stores"])
    )


def address(who: str, claim: Claim, facts: Facts) -> bool:
    # The audit's checks know the stack's registers from the operation.
    implied = {"rsp", "rbp"} if who == "audit" and claim["memory"] == "stack" else set()
    return not is_followed(claim) or facts.address <= registers(who, claim, "address") | implied


def access_size(who: str, claim: Claim, facts: Facts) -> bool:
    if who != "audit" or claim["memory"] == "unknown" or claim["control"] == "stop":
        return True
    needed = UNBOUNDED if facts.access_size is None else facts.access_size
    # A store of eight bytes counts as rewriting all of a return address.
    if facts.stores and claim["access_size"] == 8:
        return needed in (0, 8)
    return bool(claim["access_size"] >= needed)


def float_pushes(who: str, claim: Claim, facts: Facts) -> bool:
    return bool(claim.get("float_pushes", facts.float_pushes) == facts.float_pushes)


def inputs(who: str, claim: Claim, facts: Facts) -> bool:
    if claim["memory"] == "unknown" or claim["control"] not in ("none", "branch", "indirect"):
        return True
    kept = registers(who, claim, "writes") - registers(who, claim, "replaces")
    known = registers(who, claim, "reads", "address") | kept
    return facts.reads - facts.address <= known


def results(who: str, claim: Claim, facts: Facts) -> bool:
    # It only zeroes the tiles, and the audit follows no instruction that reads one.
    if who == "audit" and facts.mnemonic == "tilerelease":
        return True
    return not is_followed(claim) or facts.writes - {"rsp"} <= registers(who, claim, "writes")


def replaced(who: str, claim: Claim, facts: Facts) -> bool:
    """What is taken for overwritten keeps nothing, or is an input too."""
    forgotten = registers(who, claim, "replaces") - registers(who, claim, "reads")
    # leave and a push of memory move a register that is their address, and so is known to be safe.
    if who == "assembler":
        forgotten -= registers(who, claim, "address")
    # The compiler reads only those flags that the last writer has set.
    if who == "passes" and facts.writes & set(FLAGS):
        forgotten -= set(FLAGS)
    return not is_followed(claim) or forgotten <= facts.replaces


def fixed_time(who: str, claim: Claim, facts: Facts) -> bool:
    if who == "audit" or claim["variable"] or claim["control"] != "none":
        return True
    return bool(FIXED_TIME.fullmatch(facts.mnemonic)) and not facts.has_masked_access


def division(who: str, claim: Claim, facts: Facts) -> bool:
    """One that loads its own operand has to be split, so the worst case is not enough."""
    if not DIVIDES.fullmatch(facts.mnemonic):
        return not claim.get("divides")
    return bool(claim["variable"] and (claim.get("divides", True) or not facts.loads))


def string_comparison(who: str, claim: Claim, facts: Facts) -> bool:
    compares = facts.mnemonic.startswith(("cmps", "scas")) and "rdi" in facts.address
    return bool(claim.get("compares_strings", compares) == compares)


RULES: list[Rule] = [
    control,
    access,
    address,
    access_size,
    float_pushes,
    inputs,
    results,
    replaced,
    fixed_time,
    division,
    string_comparison,
]


def check_description(entry: Claim, is_known: bool) -> Iterator[str]:
    """LLVM's flags, which are all that there is to go by for a pseudo-instruction."""
    llvm, claim = entry["llvm"], entry["passes"]
    if llvm["transfers"] and claim["control"] == "none":
        yield "control"
    if is_followed(claim):
        # LLVM also sets these for fences and traps, which the reference knows better.
        if not is_known and any(llvm[key] > claim[key] for key in ("loads", "stores")):
            yield "access"
        if llvm["floating"] and not claim["variable"]:
            yield "fixed_time"


def learn_facts(entries: list[Claim]) -> dict[str, Facts]:
    known = {}
    older: dict[str, Facts] = {}
    for entry in entries:
        if "bytes" in entry and (facts := from_iced(bytes.fromhex(entry["bytes"]))):
            known[entry["name"]] = facts
            if facts.mnemonic not in older:
                older[facts.mnemonic] = deepcopy(facts)
            common = older[facts.mnemonic]
            common.replaces &= facts.replaces
            common.reads &= facts.reads
            common.writes &= facts.writes
    for entry in entries:
        if "text" in entry and entry["name"] not in known:
            known[entry["name"]] = from_listing(entry["text"], older)
    return known


def find_faults(entries: list[Claim], known: dict[str, Facts]) -> Iterator[tuple[str, str, str]]:
    for entry in entries:
        name = entry["name"]
        yield from (("passes", broken, name) for broken in check_description(entry, name in known))
        for who in ("passes", "assembler", "audit"):
            # The audit refuses what it has no model of.
            if name in known and who in entry:
                for rule in RULES:
                    if not rule(who, entry[who], known[name]):
                        yield who, rule.__name__, name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path)
    arguments = parser.parse_args()
    entries = [json.loads(line) for line in arguments.listing.read_text().splitlines()]
    known = learn_facts(entries)
    sources = Counter(facts.is_from_iced for facts in known.values())
    print(
        f"{len(entries)} opcodes: {sources[True]} against iced-x86, {sources[False]} against "
        f"their listing, {len(entries) - len(known)} against LLVM's flags alone"
    )
    faults = defaultdict(list)
    for who, rule, name in find_faults(entries, known):
        faults[who, rule].append(name)
    for (who, rule), names in sorted(faults.items()):
        print(f"unsafe: {who}: {rule}:", *names)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
