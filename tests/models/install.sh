#!/usr/bin/env bash
# Puts llama.cpp, Ollama and two small models in target/models.
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p target/models
cd target/models

# Each has a folder of its own, since Ollama crashes if it finds llama.cpp's libraries.
for program in llama.cpp ollama; do
  [ ! -d "$program/bin" ] || continue
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing. It installs $program from conda-forge." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$PWD/$program" --channel conda-forge "$program=*=cpu*"
done

[ -x python/bin/hf ] || { python3 -m venv python && python/bin/pip install --quiet huggingface_hub; }
for model in HuggingFaceTB/SmolLM2-135M-Instruct sentence-transformers/all-MiniLM-L6-v2; do
  [ -f "${model#*/}/model.safetensors" ] || python/bin/hf download --quiet "$model" --local-dir "${model#*/}" \
    --include model.safetensors --include config.json --include 'tokenizer*.json' --include special_tokens_map.json \
    --include modules.json --include 1_Pooling/config.json
done
