#!/bin/bash
# Audits SQLite, Lua and BoringSSL, each as an executable and as a shared
# library. Exits 1 if any has a finding. A selection takes about ten CPU minutes.
#
# For comparison, the plain builds by clang 22.1.8 have this many findings:
#
#                   slh    seses  randpoline  call-depth
#   Lua          21,380   24,512         255       2,837
#   SQLite      105,479  125,232       2,299      10,917
#   BoringSSL    37,719   55,638         488       4,575
#
# usage: test/Audit/programs.sh [SELECTION]...
# BUILD names Fenceline's build folder, CACHE the benchmarks' cache, JOBS the
# number of compilers, and KEEP a folder in which to leave the libraries.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath "${BUILD:-$root/build}")
jobs=${JOBS:-$(nproc)}
if [ $# -eq 0 ]; then
  set -- slh slh=strong slh=lfence seses seses=minimal seses=lvi randpoline retpoline call-depth
fi
if [ -n "${KEEP:-}" ]; then
  scratch=$KEEP
else
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
fi

executable() {
  "$root/benchmarks/programs" build --build-dir "$build" -j "$jobs" \
    --cache-dir "${CACHE:-$root/third_party}" --program "$1" --selection "$2"
}

# Builds $out/lib$1.so from the sources beside the executable $2.
library() {
  local from sources=()
  from=$(dirname "$2")
  case $1 in
  sqlite) sources=("$from/sqlite3.c") ;;
  lua) sources=(-DLUA_USE_LINUX "$from"/l[!u]*.c "$from"/lundump.c "$from"/lutf8lib.c) ;;
  boringssl)
    CC=$build/bin/fenceline-cc ASM=$build/bin/fenceline-cc CXX=$build/bin/fenceline-c++ \
      cmake -S "$from/source/src" -B "$out/cmake" -G Ninja -DBUILD_SHARED_LIBS=1 \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON \
      -DCMAKE_C_FLAGS_RELEASE="-O3 -DNDEBUG -g0 -w" \
      -DGO_EXECUTABLE:FILEPATH="$root/benchmarks/shims/pregenerated-go" >/dev/null
    cmake --build "$out/cmake" --target crypto -j "$jobs" >/dev/null
    cp "$out/cmake/crypto/libcrypto.so" "$out/lib$1.so"
    return
    ;;
  esac
  "$build/bin/fenceline-cc" -O2 -w -fPIC -shared "${sources[@]}" -lm -o "$out/lib$1.so"
}

status=0
for selection in "$@"; do
  out=$scratch/${selection//[=,]/-}
  mkdir -p "$out"
  for program in lua sqlite boringssl; do
    binary=$(executable "$program" "$selection")
    FENCELINE=$selection library "$program" "$binary"
    for file in "$binary" "$out/lib$program.so"; do
      "$build/bin/fenceline-audit" --require="$selection" "$file" >"$out/report" || status=1
      echo "$selection $(basename "$file"): $(tail -n 1 "$out/report")"
      sed -n '/^Open$/,/^$/p' "$out/report"
    done
  done
done
exit $status
