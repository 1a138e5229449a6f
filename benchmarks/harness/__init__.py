"""Fetches, builds, checks and times real programs under each mitigation.

Only `run_command` and `chart` may import anything outside the standard library, so that
`benchmarks/programs` works on a machine without the virtual environment.
"""

import sys
from pathlib import Path

# For the code that downloads pinned sources.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tools/fenceline-sysroot"))
