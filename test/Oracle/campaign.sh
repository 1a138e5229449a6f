#!/bin/sh
# The long run: each level, alone and with each other pass, at every optimisation
# level, on the whole suite and on generated functions: 2,000 each of C and of
# assembly. It takes about ten minutes on one core.
#
# usage: campaign.sh [FIRST-LAST]    seeds of the generated functions
set -u

here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
seeds=${1:-0-1999}
status=0

oracle() {
  "$root/.venv/bin/python" "$here/run-oracle" check -O0,1,2,3,s --brief "$@" || status=1
}

# The optimisation level means nothing to it.
assembly() {
  oracle -O2 "$here/Inputs/assembly/litmus.s" --assembly --seeds "$seeds" "$@"
}

level() {
  selection=$1
  shift
  for others in "" ,randpoline ,retpoline ,call-depth ,randpoline,call-depth; do
    echo "== $selection$others"
    oracle "$@" -- "$root/build/bin/fenceline-cc" "--fenceline=$selection$others"
  done
  echo "== $selection, seeds $seeds"
  oracle "$@" --seeds "$seeds" -- "$root/build/bin/fenceline-cc" "--fenceline=$selection"
  echo "== $selection, assembly"
  assembly "$@" -- "$root/build/bin/fenceline-cc" "--fenceline=$selection"
}

echo "== plain, seeds $seeds"
oracle --seeds "$seeds" --expect leaks
echo "== plain, assembly"
assembly --expect leaks
level slh --kinds memory-secret
level slh=strong --kinds memory-secret,register-secret,wrong-callee
level slh=lfence --kinds memory-secret,register-secret,wrong-callee
level seses --inject-everywhere
level seses=minimal --inject-everywhere
# It leaves wrong paths open, and the time of a division.
for others in "" ,randpoline ,retpoline ,call-depth ,randpoline,call-depth; do
  echo "== seses=lvi$others"
  oracle --kinds injected --skip '*division,*square_root,inject_folded_operand' \
    -- "$root/build/bin/fenceline-cc" "--fenceline=seses=lvi$others"
done
exit $status
