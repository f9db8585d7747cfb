#!/usr/bin/env bash
# Makes the release archives and packages, which install without Rust. See --help.
exec python3 -B "$(dirname "$0")/package" "$@"
