#!/usr/bin/env bash
# Makes a release build of this checkout, and prints the binary's path. Arguments go to Cargo.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:$HOME/.cargo/bin"

need() {
  command -v "$1" >/dev/null || { echo "$2" >&2 && exit 1; }
}

need cargo "Rust is missing. Install it from https://rustup.rs, then run this again."
need cc "A C linker is missing. Install build-essential, gcc or Xcode's command-line tools."
if [ ! -d "$(rustc --print sysroot)/lib/rustlib/wasm32-unknown-unknown" ]; then
  need rustup "Rust's wasm32-unknown-unknown target is missing. Install it the way you installed Rust."
  rustup target add wasm32-unknown-unknown >&2
fi
# Cargo's own settings may put the binary elsewhere than in target/release.
cargo build --release --locked "$@" --message-format json-render-diagnostics |
  sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
