"""The folders in which hosts may be sought, and the records in them. Nothing here writes."""

import os
import stat
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import no_browser
from ._generated import COMEBACK_WINDOW_MS
from ._json import parse_object

_SHARED_FOLDER = Path("/tmp/open-browser-use")
_MAX_RECORD_BYTES = 64 * 1024


@dataclass(frozen=True)
class HostRecord:
    """What a host says about itself. The record outlives it for a moment."""

    socket_path: str
    instance_id: str
    is_expected_back: bool


def data_folder() -> Path:
    if chosen := os.environ.get("TABWIRE_HOME"):
        return Path(chosen).absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or _home() / "AppData/Local", "tabwire")
    if sys.platform == "darwin":
        return _home() / "Library/Application Support/tabwire"
    root = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (root if root.is_absolute() else _home() / ".local/share") / "tabwire"


def socket_folders(chosen: str | os.PathLike[str] | None) -> list[Path]:
    if chosen := chosen or os.environ.get("TABWIRE_SOCKET_DIR"):
        # Path drops a trailing slash, through which a symlink would pass for a folder.
        folder = Path(chosen).absolute()
        if os.path.lexists(folder) and (flaw := folder_flaw(folder)):
            raise no_browser(f"the socket folder {folder} {flaw}, so it is not used")
        return [folder]
    # A Snap or a Flatpak has a /tmp of its own.
    confined = [*_home().glob("snap/*/common/tabwire"), *_home().glob(".var/app/*/data/tabwire")]
    private = [home / "run" for home in [data_folder(), *confined]]
    is_shared = sys.platform != "win32" and not folder_flaw(_SHARED_FOLDER, forbidden=0o077)
    return [_SHARED_FOLDER] * is_shared + [folder for folder in private if not folder_flaw(folder)]


def folder_flaw(folder: Path, forbidden: int = 0o022) -> str | None:
    """Why someone else could have put a socket there."""
    try:
        found = folder.lstat()
    except (OSError, ValueError) as cause:
        return f"cannot be read ({cause})"
    if stat.S_ISLNK(found.st_mode):
        return "is a symlink"
    if not stat.S_ISDIR(found.st_mode):
        return "is not a folder"
    if sys.platform != "win32":
        if found.st_uid != os.geteuid():
            return "belongs to another user"
        if found.st_mode & forbidden:
            return "can be written by other users"
    return None


def host_records(folders: list[Path]) -> list[HostRecord]:
    """The records that name a profile."""
    records = []
    for file in sorted(file for folder in folders for file in folder.glob("*.host")):
        fields, age = _read(file)
        socket_path, instance_id = fields.get("socketPath"), fields.get("instanceId")
        if isinstance(socket_path, str) and isinstance(instance_id, str):
            is_back = age * 1000 < COMEBACK_WINDOW_MS and _is_running(fields.get("browserPid"))
            records.append(HostRecord(socket_path, instance_id, is_back))
    return records


def active_sockets(folders: list[Path]) -> list[str]:
    paths = [_read(folder / "active.json")[0].get("socketPath") for folder in folders]
    return [path for path in paths if isinstance(path, str)]


def _home() -> Path:
    return Path(os.path.expanduser("~"))


def _read(file: Path) -> tuple[dict[str, Any], float]:
    """A record and its age in seconds. An unreadable one is empty."""
    try:
        found = file.stat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= _MAX_RECORD_BYTES:
            return parse_object(file.read_bytes()), time.time() - found.st_mtime
    except OSError:
        pass
    return {}, 0


def _is_running(pid: object) -> bool:
    # On Windows any signal ends the process, and a host does not know its browser.
    if sys.platform == "win32" or not isinstance(pid, int) or pid <= 0:
        return False
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):
        return False
    try:
        # Until its parent collects it, a process that has ended still answers a signal.
        return not Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return True
