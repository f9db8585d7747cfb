#!/usr/bin/env bash
# Prints the first example of the SDK page for the language $1, changed to open the URL in $SITE.
set -euo pipefail
cd "$(dirname "$0")/../.."

case "$1" in
  python) fence=python site='__import__("os").environ["SITE"]' ;;
  typescript) fence=ts site='process.env.SITE!' ;;
  go) fence=go site='os.Getenv("SITE")' ;;
  rust) fence=rust,no_run site='\&std::env::var("SITE").unwrap()' ;;
  *) echo "Usage: tests/sdks/example.sh python | typescript | go | rust" >&2 && exit 1 ;;
esac
awk -v start='```'"$fence" 'inside && /^```/ { exit } inside; $0 == start { inside = 1 }' "docs/$1-sdk.md" |
  sed -e "s|\"https://example.com\"|$site|" -e 's|^import ($|import ("os"|'
