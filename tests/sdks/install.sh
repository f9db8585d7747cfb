#!/usr/bin/env bash
# Packages each SDK and installs it in the folder $1 as a user would, each with its driver.
# It needs no network once tests/run.sh has installed the tools.
set -euo pipefail
out=$1
cd "$(dirname "$0")/../.."
root=$PWD
rm -rf "$out"
mkdir -p "$out/js"

pip=(target/python/bin/pip --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-index --no-build-isolation --wheel-dir "$out" sdk/python
"${pip[@]}" install --no-index --target "$out/python" "$out"/tabwire-*.whl

(cd tests/sdks/go && GOPROXY=off go build -buildvcs=false -o "$out/go-driver")

(cd sdk/js && npm pack --silent --pack-destination "$out")
cp tests/sdks/driver.ts "$out/js"
cd "$out/js"
echo '{"type": "module"}' >package.json
npm install --silent --offline --no-audit --no-fund ../tabwire-*.tgz
tools=$root/sdk/js/node_modules
"$tools/.bin/tsc" --strict --target es2022 --module nodenext --skipLibCheck \
  --typeRoots "$tools/@types" --types node driver.ts
