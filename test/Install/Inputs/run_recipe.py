"""Runs the manual's recipes as they are written, each in a new copy of the project.

usage: run_recipe.py FOLDER HEADING...              from docs/usage.md
       run_recipe.py FOLDER --all-but HEADING...
       run_recipe.py FOLDER --configure HEADING...      only each block's first command
       run_recipe.py FOLDER --page NAME [HEADING]...    in order, in one copy

A `text` block shows lines that the commands before it print. "..." stands for any text.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def read_recipes(page):
    recipes = {}
    text = (HERE.parents[2] / "docs" / page).read_text()
    for match in re.finditer(r"^#+ (.*?)$|^```(\w+)\n(.*?)^```$", text, re.M | re.S):
        if match[1]:
            blocks = recipes[match[1]] = []
        else:
            blocks.append((match[2], match[3]))
    return {name: blocks for name, blocks in recipes.items() if blocks}


def check_shown(shown, printed):
    rest = " ".join(printed.split())
    for line in shown.splitlines():
        pattern = ".*?".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        found = re.search(pattern, rest)
        assert found, f"not printed: {line}"
        rest = rest[found.end() :]


def run(blocks, work):
    shutil.copytree(HERE / "project", work, dirs_exist_ok=True)
    printed = ""
    for language, text in blocks:
        if language == "sh":
            # PATH has the LLVM under test, which may not be the one that the manual names.
            text = re.sub(r"\b(clang|clang\+\+|llc)-\d+", r"\1", text)
            if "llc " in text and b"version 21." in subprocess.check_output(["llc", "--version"]):
                text = text.replace("-load-pass-plugin ", "-load ")
            result = subprocess.run(
                ["bash", "-exc", text], cwd=work, stdout=subprocess.PIPE, text=True
            )
            printed = result.stdout
            print(printed, end="", flush=True)
            result.check_returncode()
        elif language == "text":
            check_shown(text, printed)
        else:
            file = work / text.split()[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
    for program in (work / "app", work / "out/app"):
        if program.is_file():
            assert subprocess.check_output([program], text=True) == "42\n"


folder, *headings = sys.argv[1:]
if headings[0] == "--page":
    recipes = read_recipes(headings[1])
    run([block for name in headings[2:] or recipes for block in recipes[name]], Path(folder))
    sys.exit()

recipes = {name: each for name, each in read_recipes("usage.md").items() if "sh" in dict(each)}
if headings[0] == "--all-but":
    assert set(headings[1:]) < set(recipes)
    headings = [name for name in recipes if name not in headings]
elif headings[0] == "--configure":
    headings = headings[1:]
    for name in headings:
        recipes[name] = [
            (kind, text.splitlines()[0] if kind == "sh" else text) for kind, text in recipes[name]
        ]
for heading in headings:
    print(f"== {heading}", flush=True)
    run(recipes[heading], Path(folder) / heading.split()[0])
