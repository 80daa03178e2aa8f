#!/bin/bash
# In a container with the archive of gpu_pack.sh, GCC, CMake and perhaps PyTorch: finds the
# vendor's OpenCL driver, builds, tests, times, and writes one report. Every step has a time limit.
set -u
report=$(realpath "${1:-report.txt}")
cd "$(dirname "$0")/.." || exit
prefix=$PWD/build-gpu/prefix
mkdir -p "$prefix/vendors"
for package in packages/*.deb; do dpkg -x "$package" "$prefix"; done
libraries=$(echo "$prefix"/usr/lib/*-linux-gnu)
export LD_LIBRARY_PATH=$libraries:/usr/local/nvidia/lib64:/opt/rocm/lib:${LD_LIBRARY_PATH:-}

# The loader passes over drivers that are absent. CUDA images have the driver but do not list it.
cp /etc/OpenCL/vendors/*.icd "$prefix/vendors" 2>/dev/null
grep -qs nvidia "$prefix"/vendors/* || echo libnvidia-opencl.so.1 >"$prefix/vendors/nvidia.icd"
grep -qs amdocl "$prefix"/vendors/* || echo libamdocl64.so >"$prefix/vendors/amd.icd"
export OCL_ICD_VENDORS=$prefix/vendors

status=0
step() {
    echo "== ${*:2} (at $SECONDS s)"
    timeout "$@" || { echo "== FAILED with status $?" && status=1; }
}

{
    command -v nvidia-smi >/dev/null && nvidia-smi --query-gpu=name,driver_version --format=csv
    step 20 cmake -B build-gpu --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCLATTN_PROGRAM=OFF \
        -DCMAKE_PREFIX_PATH="$prefix/usr" -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF
    step 60 cmake --build build-gpu --parallel "$(nproc)"
    step 240 ctest --test-dir build-gpu --parallel "$(nproc)" --output-on-failure -E 'emulated|gpu_shapes'
    if python3 -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
        step 120 python3 bench/peers.py gpu --rounds 3 --build build-gpu
    else
        echo "== PyTorch with a GPU is absent, so these times stand alone"
        step 120 build-gpu/clattn-bench dense window types
    fi
    echo "== status $status after $SECONDS s"
    exit $status
} 2>&1 | tee "$report"
exit "${PIPESTATUS[0]}"
