#!/usr/bin/env bash
# Does tasks in real applications with tabwire's tools. See docs/real-apps.md, or --help.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
"$here/install.sh" browser
PYTHONPATH=$here/../../sdk/python/src exec python3 -B "$here/main.py" "$@"
