#!/bin/bash
# Runs the sweeps, the gradients and the tiny models under another OpenCL driver, with our cache on.
# Usage: check_drivers.sh intel|unlisted|pocl7|rusticl
set -euo pipefail
cd "$(dirname "$0")/.."
export CLATTN_TEST_CACHE=1 CLATTN_CACHE_DIR=$PWD/build/tests/cache
TESTS='^(sweep|product|layer|speech|encoders)|gpu_shapes'

# The loader sees this driver alone, and it must be the one that answers.
use() { # the folder of its ICD file, a part of its line in `clattn devices`
    export OCL_ICD_VENDORS=$1
    [[ $(build/clattn devices --device "none of them" 2>/dev/null || true) == *"$2"* ]] ||
        { echo "FAILED: no device of '$2' answers" && exit 1; }
}

use_conda() {
    scripts/get_driver.sh "$1"
    export LD_LIBRARY_PATH=$PWD/build/drivers/$1/lib
    use "$PWD/build/drivers/$1/etc/OpenCL/vendors" "$2"
}

run_tests() {
    ctest --preset release --parallel "$(nproc)" --no-tests=error --timeout 1500 -R "$TESTS" "$@"
}

# Each line of the input is a command. Only one that fails shows its output.
run_lines() {
    xargs -P "$(nproc)" -L 1 bash -c 'log=$(timeout 900 env "$@" 2>&1) && echo "passed in $SECONDS s: $*" ||
        { printf "%s\nFAILED: %s\n" "$log" "$*" && exit 1; }' -
}

# As in a CUDA container: a driver under NVIDIA's file name, which no ICD file names.
check_unlisted() (
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    driver=$PWD/build/drivers/intel/lib/intel-ocl-cpu
    ln -s "$driver"/* "$scratch"
    ln -s "$driver/libintelocl.so" "$scratch/libnvidia-opencl.so.1"
    mkdir "$scratch/no-vendors"
    # The system's loader, as there, and not conda-forge's.
    ln -s "$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libOpenCL.so.1" && !seen++ { print $NF }')" "$scratch"
    export LD_LIBRARY_PATH=$scratch:$LD_LIBRARY_PATH
    unset OCL_ICD_VENDORS
    devices=$(build/clattn devices --device "none of them" 2>/dev/null || true)
    [[ $devices == *"Portable Computing Language"*"Intel(R) OpenCL"* ]] ||
        { echo "FAILED: the unlisted driver is not found beside PoCL" && exit 1; }
    use "$scratch/no-vendors" "Intel(R) OpenCL"
    TESTS='^(attention|layer|speech)$' run_tests
)

case ${1:-} in
intel) # Its compiler is the fastest, so it also gets every self-check and the wide sweeps.
    use_conda intel "Intel(R) OpenCL"
    build/clattn devices --check
    run_tests -E '^sweep'
    for kernel in tile_cpu tile_int16 tile_int8 row_cpu tile_gpu row_gpu row_plain tile_mma_emulated; do
        echo "build/tests/test_sweep $kernel wide"
        [[ $kernel == tile_int* ]] || echo "build/tests/test_extremes $kernel"
        [[ $kernel =~ cpu|int ]] || continue
        echo "CLATTN_VECTOR_BITS=128 build/tests/test_sweep $kernel"
        echo "CLATTN_TEST_16_LANES=1 build/tests/test_sweep $kernel"
    done | run_lines
    run_lines <<<"build/tests/test_selection wide"
    check_unlisted
    ;;
unlisted)
    use_conda intel "Intel(R) OpenCL"
    check_unlisted
    ;;
pocl7)
    use_conda pocl7 "driver 7."
    run_tests -E 'gpu_shapes|mma|emulated|_bits|_lanes'
    ;;
rusticl) # On llvmpipe, where a kernel takes half a minute to compile. It installs the driver.
    scripts/build.sh mesa-opencl-icd >/dev/null
    mkdir -p build/drivers/rusticl
    cp /etc/OpenCL/vendors/rusticl.icd build/drivers/rusticl
    export RUSTICL_ENABLE=llvmpipe LP_CL=1
    use "$PWD/build/drivers/rusticl" rusticl
    if [[ $(build/clattn devices) == *'cuts long loops short'* ]]; then
        echo "This version of llvmpipe cuts long loops short, and is refused."
    else
        run_tests -E 'mma|gpu_shapes'
    fi
    ;;
*)
    echo "Usage: check_drivers.sh intel|unlisted|pocl7|rusticl" >&2 && exit 2
    ;;
esac
