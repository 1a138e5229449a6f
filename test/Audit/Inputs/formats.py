"""Checks the three formats on an object whose one function has a hostile name."""

import json
import subprocess
import sys

audit, original = sys.argv[1:]
NAME = b'a"\\{0}[x](y)\x1b[2J\n\xff\xe2\x80\xae\xc3\xa9'
SHOWN = 'a"\\{0}[x](y)\\x1b[2J\\x0a\\xff\\xe2\\x80\\xae\xe9'
subprocess.run(
    [b"llvm-objcopy", b"--redefine-sym=forgotten=" + NAME, original, "a b.o"], check=True
)


def run(form: str) -> str:
    command = [audit, "--require=slh", f"--format={form}", "a b.o"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 1, result.stderr
    return result.stdout


assert f"in {SHOWN}:" in run("text")

report = json.loads(run("json"))
assert (report["version"], report["verdict"]) == (1, "fail")
finding = report["files"][0]["findings"][0]
assert (finding["id"], finding["function"]) == ("slh-address", SHOWN)
assert finding["source"] == {"file": "plain.c", "line": 2}
assert [step["part"] for step in finding["flow"]] == ["source", "sink"]

log = json.loads(run("sarif"))
assert log["version"] == "2.1.0"
(sarif,) = log["runs"]
result = sarif["results"][0]
assert sarif["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
assert sarif["artifacts"][0]["location"]["uri"].endswith("a%20b.o")
assert result["partialFingerprints"]["fenceline/v1"] == finding["fingerprint"]
assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 2
assert "{{0}}\\[x\\](y)" in result["message"]["text"]
