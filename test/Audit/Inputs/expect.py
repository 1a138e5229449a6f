"""Audits an assembly file and compares each function's findings with its comment.

    function name  # slh: slh-edge slh-store; seses: clean

A function is only checked against the requirements that its comment names.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

_PRELUDE = """
.macro function name, binding=globl
  .\\binding \\name
  .type \\name, @function
\\name:
.endm
"""


def main(audit: str, source: str, output: str) -> int:
    text = Path(source).read_text()
    command = ["clang", "-x", "assembler", "-c", "-", "-o", output]
    subprocess.run(command, input=_PRELUDE + text, text=True, check=True)
    expected: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for name, comment in re.findall(r"^function (\w+).*?# (.*)", text, re.MULTILINE):
        for clause in comment.split(";"):
            required, _, ids = clause.strip().partition(": ")
            expected[required][name] = set(ids.split()) - {"clean"}

    failures = 0
    for required, functions in expected.items():
        command = [audit, f"--require={required}", "--format=json", output]
        (report,) = json.loads(subprocess.run(command, capture_output=True).stdout)["files"]
        for name, ids in functions.items():
            found = {each["id"] for each in report["findings"] if each["symbol"] == name}
            if found != ids:
                print(f"{name} under {required}: expected {sorted(ids)}, found {sorted(found)}")
                failures += 1
    return int(failures > 0 or not expected)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
