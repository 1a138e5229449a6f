#!/bin/bash
# Fuzzes the audit under ASan and UBSan, starting from our own test files.
#
# usage: test/Audit/fuzz.sh [SECONDS [LIBFUZZER_OPTION]...]
# BUILD names Fenceline's build folder. The corpus and any crash go to its
# subfolder fuzz.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$("$root/utils/llvm-bin"):$PATH
build=$(realpath "${BUILD:-$root/build}")
out=$build/fuzz
cmake -S "$root" -B "$out" -G Ninja -DFENCELINE_FUZZ=ON \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS_RELEASE="-O1 -g1 -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all \
    -fsanitize=fuzzer-no-link,address,undefined" >/dev/null
cmake --build "$out" --target fenceline-audit-fuzzer -j "${JOBS:-$(nproc)}"

mkdir -p "$out/corpus"
cd "$out/corpus"
for name in dense_switch_jump_table.c computed_goto_interpreter.c exceptions_indirect_deep.cpp; do
  for selection in slh,call-depth seses,retpoline; do
    compile=("$build/bin/fenceline-c++" "--fenceline=$selection" -O2 -w -fPIC)
    [[ $name = *.c ]] && compile+=(-x c)
    "${compile[@]}" -c "$root/test/Cases/Inputs/$name" -o "$name-$selection.o"
  done
done
clang -O1 -g -c "$root/test/Audit/Inputs/program.c" -o debug.o
clang -O1 -s -fuse-ld=lld debug.o -o stripped
clang -O1 -no-pie -fuse-ld=lld debug.o -o fixed
llvm-ar rc archive.a debug.o

seconds=${1:-600}
"$out/bin/fenceline-audit-fuzzer" . -artifact_prefix="$out/" -max_total_time="$seconds" \
  -timeout=20 -rss_limit_mb=2048 -max_len=32768 -print_final_stats=1 "${@:2}"
