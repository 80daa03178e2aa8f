#!/bin/sh
# Each folder of src includes only itself and those before it here.
set -eu
cd "$(dirname "$0")/../src"
allowed='clattn|common'
for layer in base runtime attention layer speech trial cli; do
    allowed="$allowed|$layer"
    if grep -rn '#include "' $layer | grep -vE "#include \"($allowed)/"; then
        echo "FAILED: those includes reach above src/$layer" && exit 1
    fi
done
