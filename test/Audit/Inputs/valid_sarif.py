"""Checks SARIF logs against the schema, and that the check can fail."""

import json
import sys
from pathlib import Path

from jsonschema import Draft4Validator  # type: ignore[import-untyped]

schema, *logs = (json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:])
validator = Draft4Validator(schema)
for log in logs:
    validator.validate(log)
    log["runs"][0]["results"].append({"message": {"text": "x"}, "level": "severe"})
    assert not validator.is_valid(log)
