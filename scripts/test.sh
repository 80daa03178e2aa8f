#!/bin/sh
# Installs, builds and runs the tests. Arguments go to ctest.
set -eu
cd "$(dirname "$0")/.."
scripts/build.sh
ctest --preset release --parallel "$(nproc)" "$@"
