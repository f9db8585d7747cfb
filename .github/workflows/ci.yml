# Tests tabwire, and builds its release files for each system. It publishes nothing.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The oldest supported Rust. A newer clippy would fail the build with lints of its own.
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    # Ubuntu's Chromium is a Snap, and the tests use Debian's.
    container:
      image: rust:1.95-bookworm
      options: --init --shm-size 2g
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --no-self-update
      - run: tests/run.sh

  package:
    strategy:
      fail-fast: false
      matrix:
        # A Linux binary needs a C library no older than that of the system that built it.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install "$(grep '^uv==' tests/python/requirements.txt)"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --no-self-update --profile minimal --target wasm32-unknown-unknown
      - name: Build
        run: cargo build --release --locked
        env:
          # Windows does not come with Visual C++'s runtime library.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      - name: Pack
        run: installer/package.sh --output dist --binary "target/release/tabwire$SUFFIX"
        env:
          SUFFIX: ${{ runner.os == 'Windows' && '.exe' || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: tabwire-${{ matrix.os }}
          path: dist
          if-no-files-found: error
      - name: Run the packages with npx and uvx
        run: python tests/packages.py dist
      - name: Run the tests that need no browser and no Unix
        run: >-
          cargo test --locked --no-fail-fast --package tabwire-protocol --package tabwire-backend
          --package tabwire-keys --package tabwire-installer
