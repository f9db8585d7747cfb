#!/usr/bin/env bash
# Packages each SDK and installs it in the folder $1 as a user would, each with its driver. The
# manual's examples that need compiling are built there too.
# It needs no network once tests/run.sh has installed the tools.
set -euo pipefail
out=$1
cd "$(dirname "$0")/../.."
root=$PWD
rm -rf "$out"
mkdir -p "$out/js" "$out/go"

has_licence() {
  cmp "$root/LICENSE-APACHE" "$1/LICENSE-APACHE"
  cmp "$root/LICENSE-MIT" "$1/LICENSE-MIT"
}

pip=(target/python/bin/pip --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-index --no-build-isolation --wheel-dir "$out" sdk/python
"${pip[@]}" install --no-index --target "$out/python" "$out"/tabwire-*.whl
has_licence "$out"/python/tabwire-*.dist-info/licenses

export GOPROXY=off
(cd tests/sdks/go && go build -buildvcs=false -o "$out/go-driver")
(cd tests/sdks/go && go build -buildvcs=false -o "$out/go-existing-script" ./existing)
tests/sdks/example.sh go >"$out/go/main.go"
cd "$out/go"
go mod init example
go mod edit -require=tabwire@v0.0.0 -replace="tabwire=$root/sdk/go"
go build -buildvcs=false
cd "$root"

(cd sdk/js && npm pack --silent --pack-destination "$out")
cp tests/sdks/{driver,existing_script}.ts "$out/js"
tests/sdks/example.sh typescript >"$out/js/example.ts"
cd "$out/js"
echo '{"type": "module"}' >package.json
npm install --silent --offline --no-audit --no-fund ../tabwire-*.tgz
has_licence node_modules/tabwire
tools=$root/sdk/js/node_modules
"$tools/.bin/tsc" --strict --target es2022 --module nodenext --skipLibCheck \
  --typeRoots "$tools/@types" --types node driver.ts example.ts existing_script.ts
