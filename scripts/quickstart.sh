#!/bin/sh
# Installs, builds, downloads wav2vec2 (380 MB) and transcribes the file named here, or a sample.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
sample=/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav
model=$root/models/wav2vec2-base-960h

"$root/scripts/build.sh" ca-certificates curl pocketsphinx-testdata >&2
"$root/scripts/get_model.sh" facebook/wav2vec2-base-960h "$model" vocab.json tokenizer_config.json
"$root/build/clattn" transcribe --model "$model" -- "${1:-$sample}"
