#!/bin/sh
# Compiles the libraries' sources for Windows. Nothing is linked or run.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r /usr/include/CL /usr/include/clblast_c.h /usr/include/jansson*.h /usr/include/utf8proc.h "$work"
for source in $(find src/base src/runtime src/ops src/attention src/layer src/net src/models src/decode src/align src/speech -name '*.c'); do
    x86_64-w64-mingw32-gcc -c "$source" -o "$work/object" -std=c11 -Wall -Wextra -Werror -Iinclude -Isrc -I. \
        -isystem "$work" -DCL_TARGET_OPENCL_VERSION=120 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE \
        -DCLATTN_BUILD_SHARED -DCLATTN_VERSION='"0"'
done
echo "the libraries compile for Windows"
