#!/usr/bin/env bash
# Makes a release archive for this system, which installs without Rust, and prints its path.
set -euo pipefail

usage="Usage: installer/package.sh [--binary FILE] [--output DIR]
  --binary FILE  pack this binary, and build none
  --output DIR   where the archive goes, by default target/dist"

fail() {
  echo "$*" >&2
  exit 1
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

root=$(cd "$(dirname "$0")/.." && pwd)
binary=""
output=$root/target/dist
while [ $# -gt 0 ]; do
  case "$1" in
    --binary) binary=${2:?$usage} ;;
    --output) output=${2:?$usage} ;;
    -h | --help) echo "$usage" && exit 0 ;;
    *) fail "Unknown option $1"$'\n'"$usage" ;;
  esac
  shift 2
done
command -v zip >/dev/null || fail "zip is missing. Install it, then run this again."
[ -n "$binary" ] || binary=$("$root/installer/build.sh")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
files=$work/files
mkdir -p "$files" "$output"
output=$(cd "$output" && pwd)
install -m 755 "$binary" "$files/tabwire"
install -m 755 "$root/installer/install.sh" "$files"
install -m 644 "$root"/LICENSE-* "$files"

cd "$work"
# The extension comes out of the binary, so the two cannot differ.
TABWIRE_HOME=$work/home files/tabwire setup --user-data-dir profile >/dev/null
(cd home/extension && zip -qrX "$files/extension.zip" .)
(cd files && sha256 -- * >../SHA256SUMS && mv ../SHA256SUMS .)

name=tabwire-$(files/tabwire --version)-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
mv files "$name"
tar --numeric-owner -czf "$output/$name.tar.gz" "$name"
cd "$output"
sha256 "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$output/$name.tar.gz"
