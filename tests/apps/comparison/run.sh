#!/usr/bin/env bash
# Does the same tasks with tabwire and with its peers. See docs/performance.md, or --help.
set -euo pipefail
apps=$(cd "$(dirname "$0")/.." && pwd)
"$apps/install.sh" browser
PYTHONPATH=$apps:$apps/../../sdk/python/src exec python3 -B -m comparison "$@"
