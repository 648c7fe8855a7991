#!/usr/bin/env bash
# VNN-COMP calls this for each instance. The category is not used: milpc has no settings for one.
set -euo pipefail
[[ $# == 6 && $1 == v1 ]] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULT SECONDS" >&2; exit 2; }
milpc=${MILPC:-$(dirname "$0")/../build/milpc}

# This stands if the run is killed, or runs out of time while it reads its files.
echo timeout >"$5"
# milpc removes an earlier result at once, so it writes under another name. Proofs over the reals
# are what the competition compares.
if ! "$milpc" verify --real --result "$5.new" --timeout "$6" -- "$3" "$4" >/dev/null; then
    rm -f -- "$5.new"
    echo error >"$5"
elif [[ -e $5.new ]]; then
    mv -- "$5.new" "$5"
fi
