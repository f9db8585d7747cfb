#!/usr/bin/env bash
# Runs the Windows build under Wine, behind the real extension in Linux Chromium. See docs/windows.md.
# TABWIRE_WINDOWS_BINARY names a tabwire.exe to test in place of a debug build.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/target/windows
mkdir -p "$tools"

if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-gcc >/dev/null; then
  sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    wine wine64 gcc-mingw-w64-x86-64 >/dev/null
fi

PATH=$PATH:$tools/powershell/bin
if ! command -v pwsh >/dev/null && command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$tools/powershell" --channel conda-forge powershell
fi

if [ -z "${TABWIRE_WINDOWS_BINARY:-}" ]; then
  cargo build --locked --package tabwire --no-default-features --target x86_64-pc-windows-gnu
  TABWIRE_WINDOWS_BINARY=target/x86_64-pc-windows-gnu/debug/tabwire.exe
fi
x86_64-w64-mingw32-gcc -shared -o "$tools/bcryptprimitives.dll" tests/windows/random.c -ladvapi32
x86_64-w64-mingw32-gcc -o "$tools/browser.exe" tests/windows/browser.c -lws2_32
(cd tests/windows/go && GOOS=windows GOARCH=amd64 go build -buildvcs=false -o "$tools/clients.exe")

PYTHONPATH=tests/apps exec python3 -B tests/windows/main.py "$TABWIRE_WINDOWS_BINARY" "$tools"
