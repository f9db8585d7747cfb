#!/usr/bin/env bash
# Installs what the tests need, then runs the formatters, linters, type checkers and all tests.
#   tests/run.sh          all of that
#   tests/run.sh bench    the benchmark instead, or the parts of it that are named next
#   tests/run.sh soak     the soak run instead
#   tests/run.sh apps     the tasks in real applications instead
#   tests/run.sh models   the agent with real local models instead
#   tests/run.sh install  every way to install instead
#   tests/run.sh windows  the Windows build under Wine instead
#   tests/run.sh cross    clippy for macOS and Windows instead
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:$HOME/.cargo/bin"
unset CARGO_TARGET_DIR

step() {
  printf '\n== %s, at %d s\n' "$*" "$SECONDS"
}

install_system_packages() {
  local pair missing=() sudo=()
  for pair in cc:build-essential chromium:chromium Xvfb:xvfb openbox:openbox xdotool:xdotool \
    xclip:xclip xmessage:x11-utils openssl:openssl shellcheck:shellcheck /usr/bin/python3:python3 npm:npm \
    go:golang-go pdftotext:poppler-utils zip:zip unzip:unzip; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalents of these Debian packages: ${missing[*]}" >&2
    exit 1
  fi
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    fonts-dejavu-core "${missing[@]}" >/dev/null
}

has_target() {
  [ -d "$(rustc --print sysroot)/lib/rustlib/$1" ] || rustup target add "$1"
}

install_libraries() {
  [ -x target/python/bin/pip ] || python3 -m venv target/python
  command -v uv >/dev/null || target/python/bin/pip install --quiet "$(grep '^uv==' tests/python/requirements.txt)"
  uv pip install --quiet --python target/python --requirement tests/python/requirements.txt
  uv pip install --quiet --python target/python --no-deps --target target/miniwob miniwob==1.1.0
  uv venv --quiet --allow-existing --python target/python/bin/python target/browser-use
  uv pip sync --quiet --python target/browser-use tests/python/browser_use_requirements.txt
  for package in tests/lint tests/todomvc tests/cdp-clients sdk/js; do
    npm ci --prefix "$package" --silent --no-audit --no-fund
  done
}

bundle_widget_libraries() {
  npm ci --prefix tests/libraries --silent --no-audit --no-fund --ignore-scripts
  node tests/libraries/build.mjs
}

typed_python=(sdk/python/src sdk/python/tests tests/sdks)
go_modules=(sdk/go tests/sdks/go tests/windows/go)

check_formats() {
  cargo fmt --all --check
  rustfmt --edition 2024 --check protocol/fuzz/fuzz_targets/*.rs
  ruff format --quiet --no-cache --config tests/lint/ruff.toml --check tests installer/package "${typed_python[@]}"
  prettier --log-level warn --print-width 100 --check '**/*.{js,jsx,mjs,ts,css,html}' '!sdk/js/dist/**' '!**/generated/**'
  node page/bundle.mjs --check
  gofmt -d "${go_modules[@]}" | (! grep '')
}

lint_scripts() {
  local module
  ruff check --quiet --no-cache tests installer/package
  ruff check --quiet --no-cache --config tests/lint/ruff.toml "${typed_python[@]}"
  eslint --config tests/lint/eslint.config.mjs backend extension/static host/src page/script page/*.mjs tests/fixtures \
    tests/lint/*.mjs sdk/js/src sdk/js/tests tests/sdks tests/cdp-clients tests/libraries
  for module in "${go_modules[@]}"; do
    (cd "$module" && go vet ./...)
  done
  (cd sdk/go && GOOS=windows go vet)
  find installer tests -name node_modules -prune -o -name '*.sh' \
    -exec shellcheck --external-sources --source-path=SCRIPTDIR .ci/run {} +
}

check_sdk_types() {
  tsc --project sdk/js
  mypy --strict --no-error-summary --cache-dir target/mypy "${typed_python[@]}"
  mypy --strict --no-error-summary --cache-dir target/mypy-windows --platform win32 sdk/python/src
}

test_sdks() {
  PYTHONPATH=sdk/python/src python -m unittest discover --quiet --start-directory sdk/python/tests
  node --test sdk/js/tests/*.test.mjs
  (cd sdk/go && go test -timeout 2m)
}

check_other_systems() {
  local target ring_links
  ring_links=ring_core_$(cargo pkgid ring | sed 's/.*@//; s/\./_/g')_
  for target in x86_64-apple-darwin x86_64-pc-windows-gnu; do
    has_target "$target"
    # Nothing is linked, so ring's build script, which needs the target's C compiler, is skipped.
    # The models' clients are the same on every system, and slow to check.
    cargo clippy --quiet --locked --package tabwire --no-default-features --target "$target" \
      --config "target.$target.$ring_links.rustc-link-lib=[]" -- --deny warnings
  done
}

step "Tools"
# The tests' build needs only a linker, and the rest is installed while it runs.
if [ $# -gt 0 ] || ! command -v cc >/dev/null; then
  install_system_packages
fi
if ! command -v cargo >/dev/null; then
  echo "Rust is missing. Install it from https://rustup.rs, then run this again." >&2
  exit 1
fi
has_target wasm32-unknown-unknown
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
[ -d "$(rustc --print sysroot)/share/doc/rust/html" ] || rustup component add rust-docs

case "${1:-}" in
  "") ;;
  bench | soak)
    npm ci --prefix tests/cdp-clients --silent --no-audit --no-fund
    if [ "$1" = bench ]; then
      # agent-browser's install script may use the network, and its binary needs only this bit.
      npm ci --prefix tests/peers --silent --no-audit --no-fund --ignore-scripts
      chmod +x tests/peers/node_modules/agent-browser/bin/*
    fi
    if [ "$1 ${2:-}" = "bench tasks" ]; then
      [ -n "${TABWIRE_BINARY:-}" ] || cargo build --release --locked --package tabwire
      exec tests/apps/comparison/run.sh "${@:3}"
    fi
    cargo build --release --locked --package tabwire --package tabwire-tests
    "target/release/$1" "${@:2}"
    [ "$*" != bench ] || tests/apps/comparison/run.sh
    exit
    ;;
  apps | models)
    if [ -z "${TABWIRE_BINARY:-}" ]; then
      cargo build --locked --package tabwire
      export TABWIRE_BINARY=$PWD/target/debug/tabwire
    fi
    exec "tests/$1/run.sh" "${@:2}"
    ;;
  install)
    PATH="$PATH:$PWD/target/python/bin" install_libraries
    exec tests/install.sh "${@:2}"
    ;;
  windows)
    has_target x86_64-pc-windows-gnu
    exec tests/windows/run.sh
    ;;
  cross)
    check_other_systems
    exit
    ;;
  *) echo "Usage: tests/run.sh [bench | soak | apps | models | install | windows | cross]" >&2 && exit 1 ;;
esac

step "Build with clippy, and meanwhile the other formatters, linters and type checkers"
PATH="$PWD/target/python/bin:$PWD/tests/lint/node_modules/.bin:$PATH"
(
  install_system_packages
  install_libraries
  bundle_widget_libraries
  check_formats
  lint_scripts
  check_sdk_types
  test_sdks
) &
beside_the_build=$!
# `cargo clippy` would go through every dependency a second time, so clippy is the compiler. It is
# also that of the extension for WASM, which installer/build.rs builds.
export RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=--deny=warnings
cargo build --quiet --locked --workspace --all-targets --keep-going || built=$?
wait "$beside_the_build"
[ -z "${built:-}" ] || exit "$built"
# This one reads the extension's loader against the declarations that the build has made.
tsc --project tests/lint/tsconfig.json

step "Tests"
# A test mostly waits for its browser, so more of them run at once than there are cores.
cargo test --locked --workspace --no-fail-fast -- --test-threads $(($(nproc) + 2))
step "Done"
