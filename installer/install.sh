#!/usr/bin/env bash
# Builds tabwire from this checkout, installs it, and registers it with your browsers.
set -euo pipefail

usage="Usage: installer/install.sh [--demo] [--headless] [--yes]
  --demo      run the demo afterwards
  --headless  show no window if the demo has to launch a browser
  --yes       install Chromium without asking if there is no browser
The command goes into TABWIRE_BIN_DIR, by default ~/.local/bin."

demo=false
yes=false
demo_command=(demo)
for argument in "$@"; do
  case "$argument" in
    --demo) demo=true ;;
    --headless) demo_command+=(--headless) ;;
    --yes) yes=true ;;
    -h | --help) echo "$usage" && exit 0 ;;
    *) printf 'Unknown option %s\n%s\n' "$argument" "$usage" >&2 && exit 1 ;;
  esac
done

fail() {
  echo "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

build() {
  PATH="$PATH:$HOME/.cargo/bin"
  has cargo || fail "Rust is missing. Install it from https://rustup.rs, then run this again."
  has cc || fail "A C linker is missing. Install build-essential, gcc or Xcode's command-line tools."
  if [ ! -d "$(rustc --print sysroot)/lib/rustlib/wasm32-unknown-unknown" ]; then
    has rustup || fail "Rust's wasm32-unknown-unknown target is missing. Install it the way you installed Rust."
    rustup target add wasm32-unknown-unknown
  fi
  cargo build --release --locked
}

install_chromium() {
  local command sudo="sudo " answer
  [ "$(id -u)" != 0 ] || sudo=""
  if has apt-get; then
    command="${sudo}apt-get update && ${sudo}apt-get install -y chromium"
  elif has dnf; then
    command="${sudo}dnf install -y chromium"
  elif has pacman; then
    command="${sudo}pacman -S --noconfirm chromium"
  elif has brew; then
    command="brew install --cask google-chrome"
  else
    fail "No browser was found. Install Chrome from https://www.google.com/chrome, then run this again."
  fi
  if ! $yes && [ -t 0 ]; then
    read -r -p "No browser was found. Run \"$command\" now? [y/N] " answer
    case "$answer" in [yY]*) yes=true ;; esac
  fi
  $yes || fail "No browser was found. Run \"$command\" and then this again, or add --yes."
  sh -c "$command"
}

users_path="$PATH"
cd "$(dirname "$0")/.."
build
built="${CARGO_TARGET_DIR:-target}/release/tabwire"

if ! report=$("$built" setup 2>&1); then
  case "$report" in
    "found no Chrome"*) install_chromium ;;
    *) fail "$report" ;;
  esac
  report=$("$built" setup)
fi

# A link to the stable copy: it follows upgrades, and is no second binary to go stale.
host=$("$built" manifest | sed -n 's/^  "path": "\(.*\)",$/\1/p')
bin_dir="${TABWIRE_BIN_DIR:-$HOME/.local/bin}"
if [ -e "$bin_dir/tabwire" ] && [ ! -L "$bin_dir/tabwire" ]; then
  echo "Left the existing $bin_dir/tabwire as it is. The new one is $host"
else
  mkdir -p "$bin_dir"
  ln -sfn "$host" "$bin_dir/tabwire"
  echo "Linked the command as $bin_dir/tabwire"
fi
case ":$users_path:" in
  *":$bin_dir:"*) ;;
  *) echo "Add $bin_dir to your PATH to run it by name." ;;
esac

if $demo; then
  echo
  "$host" "${demo_command[@]}"
fi
printf '\n%s\n' "$report"
