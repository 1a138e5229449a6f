"""Checks SARIF logs against the schema, and for all that GitHub's code scanning requires."""

import json
import sys
from pathlib import Path

from jsonschema import Draft4Validator  # type: ignore[import-untyped]

schema, *logs = (json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:])
validator = Draft4Validator(schema)
for log in logs:
    validator.validate(log)
    (run,) = log["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[name]["text"] for name in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        assert result["partialFingerprints"]["primaryLocationLineHash"]
        assert "suppressions" not in result
        region = result["locations"][0]["physicalLocation"]["region"]
        assert set(region) == {"startLine", "startColumn", "endLine", "endColumn"}
    log["runs"][0]["results"].append({"message": {"text": "x"}, "level": "severe"})
    assert not validator.is_valid(log)
