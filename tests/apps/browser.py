"""A Chromium window on a display of its own, with tabwire set up in a throwaway profile."""

import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from person import Person
from pipe import Pipe
from processes import run, running, succeeds, until

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
    "--password-store=basic",
    "--remote-debugging-pipe",
    "--start-maximized",
    # This hides the bar about unsupported flags, which would shift the page.
    "--test-type",
]


@dataclass(frozen=True)
class Browser:
    binary: Path
    home: Path
    #: What a `tabwire` command needs to reach this browser and no other.
    variables: dict[str, str]
    pipe: Pipe

    @cached_property
    def person(self) -> Person:
        """Answers the questions from when it is first used."""
        return Person(self.pipe)

    @property
    def files(self) -> Path:
        """The folder for the files that tasks upload."""
        return self.home / "files"

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), **self.variables}


@contextmanager
def open_browser(binary: Path, log: Path, *more_flags: str) -> Iterator[Browser]:
    with ExitStack() as stack:
        # A socket's path must be short, so this is not under target/.
        folder = tempfile.TemporaryDirectory(prefix="tw", ignore_cleanup_errors=True)
        home = Path(stack.enter_context(folder))
        variables = {"TABWIRE_HOME": f"{home}/data", "TABWIRE_SOCKET_DIR": f"{home}/run"}
        our_end, chromiums_end = map(stack.enter_context, socket.socketpair())
        browser = Browser(binary, home, variables, Pipe(our_end))
        browser.files.mkdir()
        env = browser.environment | {"TMPDIR": str(home)}

        screen = ["-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"]
        xvfb = running(["Xvfb", "-displayfd", "1", *screen], log, stdout=subprocess.PIPE)
        display = stack.enter_context(xvfb).stdout
        assert display
        env["DISPLAY"] = variables["DISPLAY"] = f":{display.readline().strip()}"
        stack.enter_context(running(["openbox"], log, env=env))
        until("the window manager runs", lambda: succeeds(["xdotool", "get_desktop"], env=env))

        profile = home / "profile"
        write_preferences(profile, home / "downloads")
        setup = json.loads(run([binary, "setup", "--json", "--user-data-dir", profile], env=env))
        flags = [f"--user-data-dir={profile}", f"--load-extension={setup['extensionDir']}", *FLAGS]
        flags += more_flags
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium reads its debugging pipe from descriptor 3, and writes to 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4<&0', "sh", *flags, "about:blank"]
        stack.enter_context(running(command, log, env=env, stdin=chromiums_end))
        until("tabwire is connected", lambda: succeeds([binary, "ping"], env=env))
        yield browser


def write_preferences(profile: Path, downloads: Path) -> None:
    preferences = {
        "credentials_enable_service": False,
        "download": {"default_directory": str(downloads)},
        "extensions": {"ui": {"developer_mode": True}},
    }
    (profile / "Default").mkdir(parents=True)
    (profile / "Default/Preferences").write_text(json.dumps(preferences))
