#!/bin/bash
# Style and static checks. It needs the build, and the Python tools of tests/requirements.txt.
set -euo pipefail
cd "$(dirname "$0")/.."
git ls-files '*.c' '*.h' '*.cl' '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror
tidy() {
    xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p build "$@" 2> >(grep -v 'warnings\? generated' >&2)
}
git ls-files '*.c' | tidy
# At its default depth, the analyser spends minutes in the standard library.
git ls-files '*.cpp' | tidy --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=20000}
ruff check
ruff format --check
mypy
doxygen

# Each folder of src includes only itself and those before it.
allowed='clattn|common'
for layer in base runtime attention layer speech trial cli; do
    allowed="$allowed|$layer"
    if grep -rn '#include "' src/$layer | grep -vE "#include \"($allowed)/"; then
        echo "FAILED: those includes reach above src/$layer" && exit 1
    fi
done
