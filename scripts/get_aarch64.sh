#!/bin/bash
# Unpacks Debian 12's arm64 libraries and PoCL into build/aarch64-root. It needs mmdebstrap.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/build/aarch64-root
[ ! -d "$root" ] || exit 0
packages=(libc6-dev libstdc++6 ocl-icd-opencl-dev pocl-opencl-icd opencl-clhpp-headers libclblast-dev
    libjansson-dev libutf8proc-dev libavformat-dev libavcodec-dev libswresample-dev libavutil-dev
    libpng-dev libcsv-dev libcurl4-openssl-dev zlib1g-dev libcmocka-dev)
mkdir -p build
rm -rf --one-file-system "$root.part"
mmdebstrap --quiet --variant=extract --arch=arm64 --skip=check/qemu --include="${packages[*]}" bookworm "$root.part"
# An absolute link would lead out of the root.
find "$root.part" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$root.part$(readlink "$link")" "$link"
done
mv "$root.part" "$root"
