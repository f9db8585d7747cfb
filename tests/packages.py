"""Runs this system's npm package and wheel from the folder in the first argument, as a user would.

On Windows it registers a host for the current user, so it is for a throwaway machine there.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def try_out(runner: str, flag: str, package: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        caches = home / "caches"
        env = {
            **os.environ,
            "TABWIRE_HOME": str(home / "my data"),
            "TABWIRE_SOCKET_DIR": str(home / "run"),
            "CLAUDE_CONFIG_DIR": str(home),
            "npm_config_cache": str(caches / "npm"),
            "npm_config_yes": "true",
            "UV_CACHE_DIR": str(caches / "uv"),
        }

        def run(*words: object, given: str = "") -> dict:
            command = [str(word) for word in words]
            printed = subprocess.check_output(command, input=given.encode(), cwd=home, env=env)
            return json.loads(printed)

        tabwire = [shutil.which(runner) or runner, "--offline", flag, package, "tabwire"]
        setup = ["setup", "--user-data-dir", "profile", "--agent", "claude", "--json"]
        report = run(*tabwire, *setup)
        # Browsers and agents must not depend on a cache, which may be emptied at any time.
        shutil.rmtree(caches)
        manifest = json.loads(Path(report["browsers"][0]["manifests"][0]).read_bytes())
        server = json.loads((home / ".claude.json").read_bytes())["mcpServers"]["tabwire"]
        assert manifest["path"] == server["command"] == report["host"], (manifest, server)
        assert Path(report["host"]).parent.samefile(home / "my data/bin"), report

        client = {"name": "test", "version": "1"}
        params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        answer = run(server["command"], *server["args"], given=json.dumps(request) + "\n")
        assert answer["result"]["serverInfo"]["name"] == "tabwire", answer
        print(f"{runner} installed {package.name}")


if __name__ == "__main__":
    dist = Path(sys.argv[1]).resolve()
    (tarball,) = dist.glob("tabwire-cli-*.tgz")
    (wheel,) = dist.glob("tabwire_cli-*.whl")
    try_out("npx", "--package", tarball)
    try_out("uvx", "--from", wheel)
