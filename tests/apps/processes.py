"""Starts programs, waits for conditions, and stops what it started."""

import os
import pwd
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Command = Sequence[str | Path]
GIVEN_PORTS: set[int] = set()


def run(command: Command, **options: Any) -> str:
    """Runs a command to its end, and returns its output."""
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stdout}{done.stderr}")
    return str(done.stdout)


@contextmanager
def running(command: Command, log: Path, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Runs a command in a process group of its own, which ends with the block."""
    with log.open("a") as output:
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **options}
        process = subprocess.Popen(command, text=True, start_new_session=True, **options)
    try:
        yield process
    finally:
        # SIGTERM comes first, as a server's kernels and shells are in groups that only it knows.
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def exit_on_signals() -> None:
    """The servers are in process groups of their own, so they end only if the stack unwinds."""
    for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
        signal.signal(number, lambda number, _: sys.exit(128 + number))


def until(what: str, check: Callable[[], T], seconds: float = 120) -> T:
    """Polls until `check` gives something true. An OSError means that it is too early."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := check():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"waited {seconds} s until {what}")


def succeeds(command: Command, **options: Any) -> bool:
    done = subprocess.run(command, capture_output=True, timeout=60, check=False, **options)
    return done.returncode == 0


def free_port() -> int:
    """Never the same one twice, as a server may take seconds to bind the one that it got."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            if (port := int(listener.getsockname()[1])) not in GIVEN_PORTS:
                GIVEN_PORTS.add(port)
                return port


def ordinary_account() -> pwd.struct_passwd:
    """For a server that refuses to run as root."""
    return pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
