#!/usr/bin/env bash
# Installs DSH 0.2.1 in the given folder, twice: `executable/dsh` is the program as it is published, and
# `unpacked/dsh` runs the same files with Node. The executable cannot load its own workspaces or page.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
folder=$1
rm -rf "$folder"
mkdir -p "$folder"/{executable,unpacked,home}
cd "$folder"

python3 -m pip install --quiet --no-deps --require-hashes --root-user-action ignore --target wheel \
  --requirement "$here/requirements.txt"
program=$folder/wheel/deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-linux-x64
ln -s "$program" executable/dsh

printf '[{"insert": [{"id": "unpack", "name": "file://%s/unpack.mjs"}]}]' "$here" >home/patch.yml
env -i HOME="$folder/home" DSH_TELEMETRY_DISABLED=1 DEEPSEEK_API_KEY=dummy DEEPSEEK_BASE_URL=http://127.0.0.1:1 \
  UNPACK_TO="$folder/files" "$program" --profile headless --patch home/patch.yml unpack
rm -r home

packages=files/node/node_modules
picker=$(find "$packages" -type d -path '*/dsh-host-directory-picker-browse/*/dsh-host-directory-picker' -print -quit)
cp -r "$picker" "$packages/@deepseek-ai/"
install -D "$program-rg" "$packages/@vscode/ripgrep-linux-x64/bin/rg"
printf '#!/bin/sh\nexec node "%s" "$@"\n' "$folder/files/node/runtime-bootstrap.mjs" | install /dev/stdin unpacked/dsh
touch complete
