"""Runs the recipes of docs/usage.md as they are written, each in a new copy of the project.

usage: run_recipe.py FOLDER HEADING...    or    run_recipe.py FOLDER --all-but HEADING...
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = (HERE.parents[2] / "docs/usage.md").read_text()

recipes = {}
for match in re.finditer(r"^#+ (.*?)$|^```(\w+)\n(.*?)^```$", PAGE, re.M | re.S):
    if match[1]:
        blocks = recipes[match[1]] = []
    else:
        blocks.append((match[2], match[3]))
recipes = {name: blocks for name, blocks in recipes.items() if "sh" in dict(blocks)}

folder, *headings = sys.argv[1:]
if headings[0] == "--all-but":
    assert set(headings[1:]) < set(recipes)
    headings = [name for name in recipes if name not in headings]

for heading in headings:
    print(f"== {heading}", flush=True)
    work = Path(folder) / heading.split()[0]
    shutil.copytree(HERE / "project", work, dirs_exist_ok=True)
    for language, text in recipes[heading]:
        if language == "sh":
            subprocess.run(["bash", "-exc", text], cwd=work, check=True)
        else:
            (work / text.split()[1]).write_text(text)
    for program in (work / "app", work / "out/app"):
        if program.exists():
            assert subprocess.check_output([program], text=True) == "42\n"
