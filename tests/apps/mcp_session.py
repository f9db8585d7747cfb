"""A session with an MCP server, which records each call and the text of its result."""

import json
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from browser import Browser
from processes import Command, running

CALL_SECONDS = 180


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    text: str
    failed: bool
    seconds: float

    @property
    def warnings(self) -> list[str]:
        return [line for line in self.text.splitlines() if line.startswith("warning: ")]


class McpSession:
    def __init__(self, server: subprocess.Popen[str]) -> None:
        self.server = server
        self.calls: list[Call] = []
        self.last_id = 0
        client = {"name": "tabwire-apps", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def call(self, tool: str, arguments: dict[str, Any]) -> Call:
        start = time.monotonic()
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        text = "\n".join(part["text"] for part in result["content"] if part["type"] == "text")
        call = Call(tool, arguments, text, result.get("isError", False), time.monotonic() - start)
        self.calls.append(call)
        return call

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        # Ending the server closes its output, so a call that hangs cannot hang the run.
        watchdog = threading.Timer(CALL_SECONDS, self.server.kill)
        watchdog.start()
        try:
            for line in self.server.stdout or ():
                reply = json.loads(line)
                if reply.get("id") != self.last_id:
                    continue
                if "error" in reply:
                    raise RuntimeError(f"{method} was refused: {reply['error']}")
                return reply["result"]
        finally:
            watchdog.cancel()
        raise RuntimeError(f"the MCP server gave no answer to {params}")

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)


@contextmanager
def open_session(browser: Browser, log: Path) -> Iterator[McpSession]:
    """The session's tabs close with the block."""
    command = [str(browser.binary), "mcp", "--tools", "all", "--root", str(browser.files)]
    with serve(command, browser, log) as session:
        yield session


@contextmanager
def serve(command: Command, browser: Browser, log: Path, **variables: str) -> Iterator[McpSession]:
    env = browser.environment | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(command, log, env=env, cwd=browser.home, **pipes) as server:
        yield McpSession(server)
        with suppress(subprocess.TimeoutExpired):
            server.communicate(timeout=30)
