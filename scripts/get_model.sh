#!/bin/sh
# Downloads a model from huggingface.co into a folder: get_model.sh OWNER/NAME FOLDER [MORE FILES]
set -eu
name=$1 folder=$2
shift 2
mkdir -p "$folder"
for file in config.json preprocessor_config.json model.safetensors "$@"; do
    [ -e "$folder/$file" ] && continue
    echo "Downloading $file of $name" >&2
    curl --fail --location --retry 3 --progress-bar -o "$folder/$file.part" \
        "https://huggingface.co/$name/resolve/main/$file"
    mv "$folder/$file.part" "$folder/$file"
done
