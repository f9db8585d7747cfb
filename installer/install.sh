#!/usr/bin/env bash
# Installs tabwire, and registers it with your browsers. In a checkout it builds the binary, and in
# a release archive it takes the one that lies beside it.
set -euo pipefail

usage="Usage: $0 [--demo] [--headless] [--yes]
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

verify_archive() {
  local sha256=(sha256sum) advice="Nothing was installed. Get the archive again."
  has sha256sum || sha256=(shasum -a 256)
  has "${sha256[0]}" || fail "Cannot verify the archive: install sha256sum or shasum."
  # A list that was cut short would pass for the files that it still names.
  grep -qs ' [ *]tabwire$' SHA256SUMS || fail "The archive has no checksum for tabwire. $advice"
  "${sha256[@]}" --check --quiet --strict SHA256SUMS >&2 || fail "The archive is damaged. $advice"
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

here=$(cd "$(dirname "$0")" && pwd)
if [ -e "$here/build.sh" ]; then
  binary=$("$here/build.sh")
else
  (cd "$here" && verify_archive)
  binary=$here/tabwire
fi

if ! "$binary" --version >/dev/null; then
  [ "$(uname -s)" != Darwin ] ||
    echo "If macOS refused it as a download, allow it in System Settings, under Privacy & Security." >&2
  fail "$binary does not run on this system. Nothing was installed."
fi

if ! report=$("$binary" setup 2>&1); then
  case "$report" in
    "found no Chrome"*) install_chromium ;;
    *) fail "$report" ;;
  esac
  report=$("$binary" setup)
fi
# The report ends with the step that is left, so it comes last, even if something below fails.
trap 'printf "\n%s\n" "$report"' EXIT

# A link to the stable copy: it follows upgrades, and is no second binary to go stale.
host=$("$binary" manifest | sed -n 's/^  "path": "\(.*\)",$/\1/p')
bin_dir="${TABWIRE_BIN_DIR:-$HOME/.local/bin}"
if [ -e "$bin_dir/tabwire" ] && [ ! -L "$bin_dir/tabwire" ]; then
  echo "Left the existing $bin_dir/tabwire as it is. The new one is $host"
else
  mkdir -p "$bin_dir"
  ln -sfn "$host" "$bin_dir/tabwire"
  echo "Linked the command as $bin_dir/tabwire"
fi
case ":$PATH:" in
  *":$bin_dir:"*) ;;
  *) echo "Add $bin_dir to your PATH to run it by name." ;;
esac

if $demo; then
  echo
  "$host" "${demo_command[@]}" || fail "The demo failed, but tabwire is installed."
fi
