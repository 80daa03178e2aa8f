#!/bin/bash
# Runs the GPU kernels and their self-checks under Oclgrind, which finds races, stray accesses and
# divergent barriers.
# It exits with 0 whatever it finds, so any line on standard error that is not cmocka's fails.
set -euo pipefail
cd "$(dirname "$0")/.."
export CLATTN_KERNELS=gpu
# With a new cache, each program's self-check runs, and only once.
CLATTN_CACHE_DIR=$(mktemp -d)
trap 'rm -rf "$CLATTN_CACHE_DIR"' EXIT
export CLATTN_CACHE_DIR CLATTN_TEST_CACHE=1
# The race detector frees and takes much memory for each work-group.
export GLIBC_TUNABLES=${GLIBC_TUNABLES:+$GLIBC_TUNABLES:}glibc.malloc.trim_threshold=0x40000000:glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.top_pad=0x4000000

simulate() { # local bytes, work-items, command
    local log status=0
    log=$(oclgrind --data-races --max-errors 10 --local-mem-size "$1" --max-wgsize "$2" "${@:3}" 2>&1 >/dev/null) || status=1
    if grep -v '^\[  PASSED  \]' <<<"$log" | grep -m 30 . || [ $status != 0 ]; then
        echo "FAILED at $1 bytes and $2 work-items: ${*:3}"
        return 1
    fi
    echo "clean at $1 bytes and $2 work-items, after $SECONDS s: ${*:3}"
}
export -f simulate

xargs -P "$(nproc)" -L 1 bash -c 'simulate "$@"' - <<END
32768 256 build/tests/test_sweep tile_mma_emulated simulator
32768 256 build/tests/test_sweep tile_gpu simulator
16384 32 build/tests/test_sweep tile_gpu simulator
32768 256 build/tests/test_sweep row_gpu simulator
16384 32 build/tests/test_sweep row_gpu simulator
16384 32 build/tests/test_sweep row_plain simulator
32768 256 build/tests/test_product f16_mma_emulated simulator
32768 256 build/tests/test_product int8_mma_emulated simulator
32768 256 build/tests/test_product f32_gpu simulator
16384 32 build/tests/test_product f32_gpu simulator
32768 256 build/tests/test_product f16_gpu simulator
16384 32 build/tests/test_product f16_gpu simulator
32768 256 build/tests/test_product int8_gpu_emulated simulator
16384 32 build/tests/test_product int8_gpu_emulated simulator
32768 256 build/tests/test_speech tests/models a_few_frames*
16384 32 build/tests/test_speech tests/models a_few_frames*
END

planted=$(CLATTN_CACHE_DIR='' CLATTN_TEST_SKIPS_CHECKS=1 simulate 32768 256 build/tests/test_selection missing-barrier || true)
grep -q 'data race' <<<"$planted" || { echo "FAILED: a missing barrier went unnoticed" && exit 1; }
echo "a planted missing barrier is reported"
