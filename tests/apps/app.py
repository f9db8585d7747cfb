"""What the applications have in common."""

import fcntl
import json
import os
import shutil
import sqlite3
import subprocess
import urllib.request
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, ClassVar

from agent import Agent
from processes import Command, free_port, running, until

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
INSTALLED = TARGET / "apps"
PYTHON = INSTALLED / "python/bin/python"
USER, PASSWORD = "ada", "Correct-horse-7"

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class App(ABC):
    """An application on loopback, whose data is made anew each time that it starts."""

    name: ClassVar[str]
    #: The argument for install.sh.
    package: ClassVar[str]

    def __init__(self, stack: ExitStack, copy: str = "") -> None:
        """Starts the application until `stack` is closed. Copies with other names can run at once."""
        subprocess.run([HERE / "install.sh", self.package], check=True)
        self.stack = stack
        self.folder = INSTALLED / "runs" / f"{self.name}{copy and '-'}{copy}"
        self.claim_folder()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        self.headers: dict[str, str] = {}
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Makes the data, and returns once the application answers."""

    @abstractmethod
    def sign_in(self, agent: Agent) -> None:
        """Leaves the browser as a person's is: signed in. This counts towards no task."""

    def claim_folder(self) -> None:
        """A second run would delete the data of the first."""
        lock = self.stack.enter_context((INSTALLED / f"{self.folder.name}.lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"{self.name} is already running from this checkout") from None

    def serve(self, command: Command, ready_path: str, **options: Any) -> None:
        log = self.folder / "server.log"
        options = {"env": self.env, "cwd": self.folder, **options}
        server = self.stack.enter_context(running(command, log, **options))

        def answers() -> bool:
            if server.poll() is not None:
                raise RuntimeError(f"{self.name} has ended; see {log}")
            return bool(self.request("GET", ready_path))

        until(f"{self.name} answers", answers)

    def request(self, method: str, path: str, body: Any = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **self.headers}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with DIRECT.open(request, timeout=60) as response:
            return bytes(response.read())


def query_sqlite(database: Path, sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(sql, values).fetchall()
