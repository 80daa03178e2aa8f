#!/bin/bash
# Plants one bug at a time in a copy of the committed tree. The tests must fail for each.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone -q "$(dirname "$0")/.." "$work"
cd "$work"
cmake --preset release >/dev/null

passes() {
    cmake --build --preset release --target test_attention test_sweep >/dev/null || exit 2
    ctest --preset release -R '^(attention|sweep_tile_cpu_.)$' --stop-on-failure >log 2>&1
}

plant() { # bug, file, right text, wrong text
    local source
    source=$(<"$2")
    [[ $source == *"$3"* ]] || { echo "FAILED: $2 no longer has '$3'" && exit 1; }
    echo "${source/"$3"/"$4"}" >"$2"
    if passes; then echo "FAILED: $1 went unnoticed" && exit 1; fi
    echo "$1 is caught by $(awk '/\(Failed\)/ { print $3 }' log)"
    git checkout -q "$2"
}

passes || { cat log && exit 1; }
plant "a window off by one" cl/attention/mask.h 'position - m.left,' 'position - m.left + 1,'
plant "a missing rescale" cl/attention/softmax.h 'softmax->sum *= factor;' ''
plant "a wrong stride" cl/common/portable.h 'batch * view.batch' 'batch * view.head'
plant "a dropped edge" src/attention/graph.c 'span(e, lesser(' 'span(e + 1, lesser('
plant "a wrong gradient sign" cl/attention/pair.h '(products.product - summary.product)' '(summary.product - products.product)'
