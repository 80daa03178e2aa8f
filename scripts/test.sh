#!/bin/sh
# Installs, builds and runs the tests, but for those labelled thorough. Arguments go to ctest.
set -eu
cd "$(dirname "$0")/.."
scripts/build.sh
ctest --preset release --parallel "$(nproc)" -LE thorough "$@"
