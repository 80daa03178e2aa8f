#!/bin/sh
# Compares the libraries' binary interface with abi/. New functions, and new fields at the end of a
# struct, pass. With --record, it first makes today's interface the baseline.
set -eu
cd "$(dirname "$0")/.."
cmake -B build-abi -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=Debug -DCLATTN_PROGRAM=OFF \
    -DCLATTN_TESTS=OFF -DCMAKE_C_FLAGS="-ffile-prefix-map=$PWD/=" >/dev/null
cmake --build build-abi --parallel "$(nproc)" >/dev/null
for library in libclattn libclattn_speech; do
    abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-show-locs \
        --no-corpus-path --no-comp-dir-path --no-elf-needed --no-architecture --type-id-style hash \
        --suppressions abi/private.ignore build-abi/$library.so >build-abi/$library.xml
    [ "${1:-}" != --record ] || cp build-abi/$library.xml abi
    abidiff --no-added-syms --suppressions abi/growth.ignore abi/$library.xml build-abi/$library.xml
done
echo "the binary interface is compatible with its baseline"
