"""A throwaway Windows: a Wine prefix with its own registry, folders and pipes."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from processes import run

HOST_NAME = "dev.tabwire.host"


def host_key(vendor: str) -> str:
    return rf"HKCU\Software\{vendor}\NativeMessagingHosts\{HOST_NAME}"


@dataclass(frozen=True)
class Wine:
    prefix: Path

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.prefix.parent),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            # Wine would offer to download the first two, and add menu entries with the third.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        }

    def run(self, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["wine", *command],
            env=self.environment | variables,
            cwd=self.path("C:/"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )

    def ok(self, *command: str | Path, **variables: str) -> str:
        done = self.run(*command, **variables)
        assert done.returncode == 0, done
        return done.stdout

    def path(self, windows: str) -> Path:
        """Where a path on drive C really is."""
        return self.prefix.joinpath("drive_c", *PureWindowsPath(windows).parts[1:])

    def variable(self, name: str) -> str:
        return self.ok("cmd", "/c", f"echo %{name}%").strip()

    def default_value(self, key: str) -> str | None:
        found = re.search(r"REG_SZ\s+(.+)", self.run("reg", "query", key, "/ve").stdout)
        return found[1].strip() if found else None


@contextmanager
def serving(wine: Wine) -> Iterator[Wine]:
    """Everything that runs in the prefix ends with the block."""
    # Wine's services would keep the output of whichever command started them open.
    quiet = {"env": wine.environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "-p"], check=True, **quiet)
    try:
        subprocess.run(["wine", "wineboot"], check=True, timeout=600, **quiet)
        yield wine
    finally:
        subprocess.run(["wineserver", "-k"], check=False, **quiet)
        run(["wineserver", "-w"], env=wine.environment)


def new_prefix(folder: Path, tools: Path) -> Wine:
    """A copy of a prefix that is made once, since that takes long."""
    template = Wine(tools / "template/prefix")
    library = template.path("C:/windows/system32/bcryptprimitives.dll")
    if not (template.prefix / "ready").exists():
        template.prefix.mkdir(parents=True, exist_ok=True)
        with serving(template):
            shutil.copy(tools / library.name, library)
        (template.prefix / "ready").touch()

    def copy(source: str, copy: str) -> None:
        (os.link if source.endswith((".dll", ".exe")) else shutil.copy2)(source, copy)

    shutil.copytree(template.prefix, folder / "prefix", symlinks=True, copy_function=copy)
    return Wine(folder / "prefix")
