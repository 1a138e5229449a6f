"""Prints the selection of each function in the IR on standard input, and what it calls."""

import re
import sys

text = sys.stdin.read()
groups = dict(re.findall(r"^attributes (#\d+) = (.*)", text, re.M))
for name, group, body in re.findall(r"^define [^@]*@(\S+?)\(.* (#\d+).*\n([^}]*)", text, re.M):
    selection = re.search(r'"fenceline"="([^"]+)"', groups[group])
    stock = " and LLVM's SLH" if "speculative_load_hardening" in groups[group] else ""
    print(f"{name}: {selection[1] if selection else 'plain'}{stock}")
    for callee in re.findall(r"call [^@\n]*@(?!llvm\.)(\S+?)\(", body):
        print(f"  calls {callee}")
