#!/usr/bin/env bash
# Installs tabwire and its SDKs in every way, outside the checkout, and has each do its main job.
# `tests/run.sh install` installs the tools, and then runs this.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d /tmp/tabwire-install.XXXXXX)
trap 'jobs -p | xargs -r kill 2>/dev/null; wait; rm -rf "$work"' EXIT

debug=()
export CARGO_TARGET_DIR=$work/target
while [ $# -gt 0 ]; do
  case "$1" in
    --debug) debug=(--debug) ;;
    --target-dir) CARGO_TARGET_DIR=$(realpath -m "${2:?names no folder}") && shift ;;
    *) echo "Usage: tests/run.sh install [--debug] [--target-dir DIR]" >&2 && exit 1 ;;
  esac
  shift
done
repository=(--git "file://$root" --rev "$(git rev-parse HEAD)")

step() {
  printf '\n== %s, at %d s\n' "$*" "$SECONDS"
}

# Sets `as_user` to a prefix for commands of someone who has a new home folder, and no Rust.
new_user() {
  mkdir "$work/$1"
  as_user=(env -i "HOME=$work/$1" "PATH=$work/$1/.local/bin:/usr/bin:/bin"
    "TABWIRE_HOME=$work/$1/data" "TABWIRE_SOCKET_DIR=$work/$1/run"
    "TABWIRE_BROWSER=${TABWIRE_BROWSER:-}")
}

# Runs a command as that user, which must end well and print the words $1.
prints() {
  "${as_user[@]}" timeout 120 "${@:2}" | tee "$work/output"
  grep -qF "$1" "$work/output" || { echo "Expected \"$1\" from: ${*:2}" >&2 && exit 1; }
}

# Starts a server as that user, and sets `first_line` once it has printed one.
serve() {
  rm -f "$work/pipe" && mkfifo "$work/pipe"
  "${as_user[@]}" "$@" >"$work/pipe" &
  exec {pipe}<"$work/pipe"
  read -r -t 120 -u "$pipe" first_line
}

if [ ${#debug[@]} -eq 0 ]; then
  step "The README's first command"
  installer/build.sh >/dev/null
  new_user with-checkout
  prints "The demo worked" env "PATH=$PATH" "CARGO_TARGET_DIR=$CARGO_TARGET_DIR" \
    "CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}" "RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}" \
    installer/install.sh --demo --headless
  # Now, as `cargo install` replaces that build.
  step "Packing the archive"
  installer/package.sh --output "$work"
fi
cd "$work"

step "cargo install"
cargo install --quiet --locked "${debug[@]}" "${repository[@]}" --root cargo tabwire
new_user with-cargo
prints "The demo worked" cargo/bin/tabwire demo --headless

step "The archive"
[ ${#debug[@]} -eq 0 ] || "$root/installer/package.sh" --fast --binary cargo/bin/tabwire --output .
sha256sum --check ./*.sha256
mkdir unpacked && tar -xzf tabwire-*.tar.gz -C unpacked
new_user with-archive
prints "Load unpacked" unpacked/tabwire-*/install.sh
rm -r unpacked
prints "The demo worked" tabwire demo --headless

step "npx and uvx"
PATH="$PATH:$root/target/python/bin" python3 "$root/tests/packages.py" .

step "Installing the SDKs"
"$root/tests/sdks/install.sh" "$work/sdks"
python3 -m venv --without-pip venv
"$root/target/python/bin/pip" --python venv/bin/python install --quiet --no-index sdks/tabwire-*.whl
"$root/tests/sdks/example.sh" python >example.py
cargo new --quiet --vcs none rust-example
"$root/tests/sdks/example.sh" rust >rust-example/src/main.rs
(
  cd rust-example
  cargo add --quiet tabwire-sdk "${repository[@]}"
  cargo add --quiet tokio --features macros,rt
  cargo build --quiet
)

step "Their examples"
serve venv/bin/python -u -m http.server 0 --bind 127.0.0.1 --directory "$root/tests/fixtures/example-site"
as_user+=("SITE=$(grep -o 'http://[0-9.:]*' <<<"$first_line")")
serve tabwire launch --headless -- "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
prints "Learn more" venv/bin/python example.py
prints "Learn more" "$(command -v node)" sdks/js/example.js
prints "Learn more" sdks/go/example
prints "Learn more" "$CARGO_TARGET_DIR/debug/rust-example"
step "Done"
