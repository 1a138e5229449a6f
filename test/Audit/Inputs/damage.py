"""Gives the audit bad files and bad options. Each must give status 2 and one line."""

import random
import subprocess
import sys
from pathlib import Path

audit, program = sys.argv[1:]
GOOD = Path(program).read_bytes()


def run(*arguments: str) -> tuple[int, list[str]]:
    result = subprocess.run([audit, *arguments], capture_output=True, text=True, timeout=60)
    return result.returncode, result.stderr.splitlines()


def refuses(message: str, *arguments: str) -> None:
    status, lines = run(*arguments)
    assert status == 2 and len(lines) == 1 and message in lines[0], (arguments, status, lines)


def saved(contents: bytes) -> str:
    Path("damaged").write_bytes(contents)
    return "damaged"


refuses("no file to audit")
refuses("unknown option --frob", "--frob", program)
refuses("did you mean 'slh'", "--require=shl", program)
refuses("needs a value", "--require=", program)
refuses("no mitigation", "--require=,", program)
refuses("takes one of text, json, sarif", "--format=xml", program)
refuses("No such file", "missing")
refuses("not a regular file", "/dev/zero")
refuses("is empty", saved(b""))
refuses("is empty", saved(b"!<arch>\n"))
refuses("not an ELF file", saved(b"#!/bin/sh\n"))
refuses("bitcode", saved(b"BC\xc0\xde" + bytes(60)))
refuses("x86-64", saved(GOOD[:18] + b"\xb7\0" + GOOD[20:]))
refuses("no section headers", saved(GOOD[:40] + bytes(8) + GOOD[48:60] + bytes(4) + GOOD[64:]))
for size in (4, 63, 64, 1000, len(GOOD) // 2, len(GOOD) - 1):
    refuses("damaged: ", saved(GOOD[:size]))
subprocess.run(["llvm-ar", "rcS", "whole.a", program], check=True)
refuses("cut short", saved(Path("whole.a").read_bytes()[:-100]))
# One bad file spoils the verdict, whatever the others give.
refuses("No such file", "--require=slh", program, "missing")

chance = random.Random(1)
for _ in range(60):
    contents = bytearray(GOOD)
    for _ in range(30):
        contents[chance.randrange(len(contents))] = chance.randrange(256)
    status, lines = run("--require=slh,seses,retpoline,call-depth", saved(bytes(contents)))
    assert (status, len(lines)) in ((1, 0), (2, 1)), (status, lines)
