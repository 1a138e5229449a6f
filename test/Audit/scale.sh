#!/bin/bash
# Times the audit on hardened SQLite, and on a library with ten copies of it,
# with one thread and with all. The first run compiles SQLite, for a minute.
#
# usage: test/Audit/scale.sh [SELECTION]
# BUILD names Fenceline's build folder. The libraries stay in its subfolder
# scale; delete that after a change to the plugin.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$("$root/utils/llvm-bin"):$PATH
build=$(realpath "${BUILD:-$root/build}")
selection=${1:-slh}
cc=("$build/bin/fenceline-cc" "--fenceline=$selection")
mkdir -p "$build/scale/$selection"
cd "$build/scale/$selection"

if [ ! -e 10.so ]; then
  plain=$("$root/benchmarks/programs" build --program sqlite --selection plain)
  "${cc[@]}" -O2 -w -fPIC -c "$(dirname "$plain")/sqlite3.c" -o sqlite3.o
  llvm-objcopy --wildcard --localize-symbol='sqlite3*' sqlite3.o
  copies=(sqlite3.o{,,,,,,,,,})
  "${cc[@]}" -shared sqlite3.o -lm -o 1.so
  "${cc[@]}" -shared "${copies[@]}" -lm -o 10.so
fi

for file in 1.so 10.so; do
  text=$(llvm-size -A "$file" | awk '$1 == ".text" { print $2 }')
  for threads in 1 "$(nproc)"; do
    command time -f "$file, $text bytes of code, $threads threads: %e s wall, %U s user, %S s system, %M KB" \
      "$build/bin/fenceline-audit" --require="$selection" --threads="$threads" "$file" | tail -n 1
  done
done
