#!/usr/bin/env bash
# Installs one of browser, datasette, gitea, python, roundcube and wordpress, unless it is there already.
# The applications go under target/apps, so that none becomes a service of the system.
set -euo pipefail
cd "$(dirname "$0")/../.."
apps=$PWD/target/apps
mkdir -p "$apps"

need() {
  command -v "$1" >/dev/null || { echo "$1 is missing. $2" >&2 && exit 1; }
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_browser() {
  local pair missing=()
  for pair in chromium:chromium Xvfb:xvfb openbox:openbox xdotool:xdotool python3:python3; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  [ ${#missing[@]} -gt 0 ] || return 0
  need apt-get "Install your system's equivalents of these Debian packages: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    fonts-dejavu-core "${missing[@]}" >/dev/null
}

install_datasette() {
  local version=0.65.5
  "$apps/datasette/bin/datasette" --version 2>/dev/null | grep -qF "$version" && return
  install_python
  python3 -m venv --clear --without-pip "$apps/datasette"
  "$apps/python/bin/uv" pip install --quiet --python "$apps/datasette" "datasette==$version"
}

install_gitea() {
  local version=1.25.5
  "$apps/gitea/bin/gitea" --version 2>/dev/null | grep -qF "$version" && return
  need micromamba "Gitea comes from conda-forge, and micromamba installs it."
  micromamba create --quiet --yes --prefix "$apps/gitea" --channel conda-forge "gitea=$version"
}

install_python() {
  cmp -s tests/apps/requirements.txt "$apps/python/requirements.txt" && return
  python3 -m venv --clear "$apps/python"
  "$apps/python/bin/pip" install --quiet --disable-pip-version-check \
    "$(grep '^uv==' tests/python/requirements.txt)"
  "$apps/python/bin/uv" pip install --quiet --compile-bytecode --python "$apps/python" \
    --requirement tests/apps/requirements.txt
  cp tests/apps/requirements.txt "$apps/python/"
}

# Debian's packages link to each other by paths that hold only once they are installed.
mend_links() {
  local root=$1 link target
  find "$root" -type l | while read -r link; do
    target=$(readlink "$link")
    [[ $target = /* ]] || target=$(realpath -ms "$(dirname "${link#"$root"}")/$target")
    if [ -e "$root$target" ] || [ -L "$root$target" ]; then target=$root$target; fi
    ln -sfn "$target" "$link"
  done
}

# unpack ROOT PACKAGE…: Debian's packages, with PHP and the libraries that the system lacks.
unpack() {
  local root=$1 php programs libraries package
  shift
  [ -e "$root/installed" ] && return
  need apt-get "This application comes from Debian's packages."
  as_root apt-get update -qq
  php=$(apt-cache depends php-cli | grep -om1 'php[0-9][0-9.]*')
  programs=("$php"-{cli,common,gd,intl,mbstring,mysql,opcache,sqlite3,xml} "$@")
  mapfile -t libraries < <(apt-get install --simulate --no-install-recommends "${programs[@]}" |
    awk '$1 == "Inst" && $2 ~ /^(lib|php-|python3-)/ { print $2 }')
  rm -rf "$root" && mkdir -p "$root/packages"
  (cd "$root/packages" &&
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${programs[@]}" "${libraries[@]}")
  for package in "$root"/packages/*.deb; do
    dpkg --extract "$package" "$root"
  done
  rm -r "$root/packages"
  mend_links "$root"
  ln -s "$php" "$root/usr/bin/php"
  touch "$root/installed"
}

case "${1:-}" in
  browser) install_browser ;;
  datasette) install_datasette ;;
  gitea) install_gitea ;;
  python) install_python ;;
  roundcube)
    unpack "$apps/roundcube" roundcube-{core,sqlite3} dovecot-{core,imapd} python3-aiosmtpd php-pear
    # Dovecot's login process has this path compiled in. The new one is as long, and relative.
    LC_ALL=C sed -i 's|/usr/lib/dovecot/modules|modules/////////////////|' \
      "$(realpath "$apps/roundcube/usr/lib/dovecot/libdovecot.so")"
    ;;
  wordpress)
    unpack "$apps/wordpress" mariadb-server-core wordpress wordpress-theme-twentytwentythree \
      libjs-cropper libjs-underscore php-getid3
    ;;
  *) echo "Usage: $0 browser | datasette | gitea | python | roundcube | wordpress" >&2 && exit 1 ;;
esac
