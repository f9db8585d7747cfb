#!/usr/bin/env bash
# Tries the built-in agent with real local models. See docs/agent-models.md, or --help.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
"$here/../apps/install.sh" browser
"$here/install.sh"
PYTHONPATH=$here/../apps exec python3 -B "$here/trials.py" "$@"
