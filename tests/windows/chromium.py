"""Linux Chromium in the place of a Windows browser. As a program, it starts that browser's host."""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from browser import FLAGS, write_preferences
from processes import running
from wine import HOST_NAME, Wine, host_key

CHROME, EDGE = r"Google\Chrome", r"Microsoft\Edge"
ORIGIN = "chrome-extension://ghppeaoeedmhbhbammmcpphcodjbehml/"


@dataclass(frozen=True)
class Chromium:
    pid: int
    folder: Path

    def hosts(self) -> list[int]:
        """The Linux process ids of the hosts that it has started, oldest first."""
        return [int(line) for line in (self.folder / "hosts").read_text().split()]


@contextmanager
def open_chromium(wine: Wine, vendor: str, extension: str, **variables: str) -> Iterator[Chromium]:
    folder = Path(tempfile.mkdtemp(prefix="chromium-", dir=wine.prefix.parent))
    profile, starter = folder / "profile", folder / "start-host"
    write_preferences(profile, folder / "downloads")
    command = shlex.join([sys.executable, "-B", __file__, str(wine.prefix), vendor])
    starter.write_text(f"#!/bin/sh\necho $$ >>{shlex.quote(f'{folder}/hosts')}\nexec {command}\n")
    starter.chmod(0o755)
    manifest = {
        "name": HOST_NAME,
        "description": "The Windows host, under Wine",
        "type": "stdio",
        "path": str(starter),
        "allowed_origins": [ORIGIN],
    }
    (profile / "NativeMessagingHosts").mkdir()
    (profile / f"NativeMessagingHosts/{HOST_NAME}.json").write_text(json.dumps(manifest))

    flags = [f"--user-data-dir={profile}", f"--load-extension={wine.path(extension)}", "--headless"]
    flags += FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
    env = wine.environment | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with running(["chromium", *flags, "about:blank"], folder / "log", env=env) as process:
        yield Chromium(process.pid, folder)


def start_host(wine: Wine, vendor: str) -> None:
    """Finds and starts the host as Chrome does on Windows, but with no cmd.exe in between."""
    file = wine.default_value(host_key(vendor)) or wine.default_value(host_key(CHROME))
    assert file, "no host is registered"
    manifest = json.loads(wine.path(file).read_text())
    assert ORIGIN in manifest["allowed_origins"]
    os.chdir(wine.path(manifest["path"]).parent)
    os.execvp("wine", ["wine", manifest["path"], ORIGIN, "--parent-window=0"])


if __name__ == "__main__":
    start_host(Wine(Path(sys.argv[1])), sys.argv[2])
