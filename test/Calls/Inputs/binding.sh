#!/bin/bash
# Links the same files in many ways, and prints what each program calls.
#
# usage: binding.sh FOLDER COMPILER [FLAG]...
set -euo pipefail
inputs=$(cd "$(dirname "$0")" && pwd)
rm -rf "$1"
mkdir -p "$1"
cd "$1"
shift
cc=("$@" -O2)

object() { "${cc[@]}" -c "$inputs/$2.c" -o "$1.o" "${@:3}"; }
# The wrapper has no say in these links.
try() {
  clang "${@:2}" -o program
  echo "$1: $(./program)"
}

object caller caller
object callee callee
object weak callee -DLINKAGE='__attribute__((weak))'
object other callee -DONLY_ANSWER -DRESULT=2
clang -O2 -c "$inputs/callee.c" -o plain.o
clang -O2 -c "$inputs/caller.c" -o plain-caller.o
clang -O2 -c "$inputs/callee.c" -DONLY_ANSWER -DRESULT=3 -fPIC -o plain-other.o
ar rcs other.a other.o
ar rcs callee.a callee.o
objcopy --weaken-symbol=answer callee.o weakened.o
objcopy --redefine-sym answer=renamed other.o renamed.o
objcopy --localize-hidden caller.o hidden-caller.o
objcopy --localize-hidden callee.o hidden-callee.o

for linker in bfd gold lld; do
  ld=-fuse-ld=$linker
  try "$linker direct" $ld caller.o callee.o
  try "$linker callee first" $ld callee.o caller.o -Wl,--gc-sections
  try "$linker plain callee" $ld caller.o plain.o
  try "$linker plain caller" $ld plain-caller.o callee.o
  try "$linker wrap" $ld caller.o callee.o -Wl,--wrap=answer
  try "$linker weak" $ld caller.o weak.o other.o
  try "$linker archive" $ld caller.o weak.o other.a
  try "$linker from archive" $ld caller.o callee.a other.a
  try "$linker twice" $ld caller.o plain-other.o callee.o -Wl,-z,muldefs
  try "$linker twice hardened" $ld caller.o other.o callee.o -Wl,-z,muldefs
  try "$linker weakened" $ld caller.o weakened.o other.o
  try "$linker renamed" $ld caller.o renamed.o callee.o
  try "$linker hidden caller" $ld hidden-caller.o callee.o
  try "$linker hidden callee" $ld caller.o hidden-callee.o
done
try static -static caller.o callee.o

object shared callee -fPIC
clang -shared shared.o -o libcallee.so
clang -shared plain-other.o -o libother.so
try library caller.o ./libcallee.so
echo "preload: $(LD_PRELOAD=./libother.so ./program)"
