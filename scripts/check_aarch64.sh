#!/bin/bash
# Builds for aarch64, and runs tests under QEMU with Debian's arm64 PoCL: the sweeps of the CPU
# kernels, the tiny models, and a sentence through Granite at 8 bits. Then it checks the inner loops.
# Usage: check_aarch64.sh [short]. `short` runs one product and one family of attention.
# It needs g++-aarch64-linux-gnu, qemu-user, mmdebstrap, llvm-15, pocketsphinx-testdata, and unless it
# is short, Granite in models/granite.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/get_aarch64.sh
root=$PWD/build/aarch64-root build=$PWD/build/aarch64
targets=(clattn_program test_product test_sweep)
[ "${1:-}" = short ] || targets+=(test_extremes test_executor test_speech test_parakeet test_whisper)
cmake -S . -B "$build" --toolchain "$PWD/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$root" -DCLATTN_WERROR=ON >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target "${targets[@]}" >/dev/null

export QEMU_CPU=neoverse-n1 QEMU_LD_PREFIX=$root OCL_ICD_VENDORS=$root/etc/OpenCL/vendors
# PoCL finds its files from its library's path, which must be a real one.
export QEMU_SET_ENV=LD_LIBRARY_PATH=$root/usr/lib/aarch64-linux-gnu:$root/lib/aarch64-linux-gnu
export POCL_CACHE_DIR=$build/pocl CLATTN_CACHE_DIR=$build/tests/cache CLATTN_TEST_CACHE=1
# PoCL links each kernel with this machine's cross linker.
export COMPILER_PATH=/usr/aarch64-linux-gnu/bin
LIBRARY_PATH=$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)"):/usr/aarch64-linux-gnu/lib
export LIBRARY_PATH
rm -rf "$POCL_CACHE_DIR" "$CLATTN_CACHE_DIR" # The loops of an earlier build must not be checked.

# A test that skips itself fails here.
run_lines() {
    xargs -P "$(nproc)" -L 1 bash -c 'log=$(qemu-aarch64 "$@" 2>&1) && echo "passed in $SECONDS s: ${*##*/}" ||
        { printf "%s\nFAILED: %s\n" "$log" "$*" && exit 1; }' -
}

if [ "${1:-}" = short ]; then
    run_lines <<END
$build/tests/test_sweep tile_cpu quick 3
$build/tests/test_product int8_arm
END
else
    run_lines <<END
$build/tests/test_sweep tile_cpu
$build/tests/test_sweep row_cpu
$build/tests/test_speech tests/models
$build/tests/test_parakeet
$build/tests/test_whisper
$build/tests/test_executor
$build/tests/test_extremes tile_cpu
$build/tests/test_product int8_arm
$build/tests/test_product f32_cpu
END
    sentence=/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0880.wav
    CLATTN_PRODUCT=int8_arm qemu-aarch64 "$build/clattn" transcribe $sentence --model models/granite --precision 8 |
        grep -Fx 'He was not an ill disposed young man.'
fi
python3 scripts/arm_loops.py "$POCL_CACHE_DIR" | sort -u
