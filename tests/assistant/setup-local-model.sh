#!/bin/sh
# Installs llama.cpp and SmolLM2 for local-model.test.ts. Needs micromamba, Python 3 and about 2 GB.
# Usage: setup-local-model.sh [FOLDER]
set -eu

tests=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-$tests/.local-model}
mkdir -p "$folder"
cd "$folder"

[ -x llama/bin/llama-server ] || micromamba create -y -q -p "$PWD/llama" -c conda-forge llama.cpp=9222

if [ ! -f smollm2.gguf ]; then
  python3 -m venv venv
  venv/bin/pip install -q huggingface_hub gguf numpy
  venv/bin/hf download HuggingFaceTB/SmolLM2-360M-Instruct --local-dir model \
    config.json model.safetensors tokenizer.json tokenizer_config.json
  venv/bin/python "$tests/fixtures/local-model/to_gguf.py" model partial.gguf
  mv partial.gguf smollm2.gguf
  rm -r model venv
fi

echo "Ready. Run: YFORK_LOCAL_MODEL=$PWD npx vitest run local-model"
