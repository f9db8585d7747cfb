"""agent-browser from the command line, as its guide teaches. Over MCP its answers are longer."""

import json
import platform
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from agent import shown
from browser import Browser
from comparison.driver import PEERS, Session, Tool
from comparison.steps import Step
from mcp_session import CALL_SECONDS, Call
from outline import QUOTED, Node, Wanted

PROCESSOR = "arm64" if platform.machine() == "aarch64" else "x64"
BINARY = PEERS / f"agent-browser/bin/agent-browser-linux-{PROCESSOR}"
SNAPSHOT = ["snapshot", "-i", "--delta"]
LINE = re.compile(rf"( *)- (\w+)(?: ({QUOTED}))?(.*)")


class CommandLine:
    def __init__(self, browser: Browser, port: str) -> None:
        self.calls: list[Call] = []
        self.browser = browser
        self.env = browser.environment | {
            "AGENT_BROWSER_CDP": port,
            "AGENT_BROWSER_NO_VERSION_CHECK": "1",
            # Its daemon would outlive a run that is killed.
            "AGENT_BROWSER_IDLE_TIMEOUT_MS": "300000",
        }

    def call(self, tool: str, arguments: dict[str, Any]) -> Call:
        start = time.monotonic()
        done = subprocess.run(
            [BINARY, tool, *(["--bail"] if arguments else [])],
            input=json.dumps(arguments.get("commands")),
            capture_output=True,
            text=True,
            env=self.env,
            cwd=self.browser.home,
            timeout=CALL_SECONDS,
            check=False,
        )
        seconds = time.monotonic() - start
        call = Call(tool, arguments, done.stdout + done.stderr, done.returncode != 0, seconds)
        self.calls.append(call)
        return call


class AgentBrowser(Tool):
    verbs: ClassVar = {"select_several"}
    waits = True

    def start(self, stack: ExitStack, log: Path) -> Session:
        session = CommandLine(self.browser, self.port)
        stack.callback(session.call, "close", {})
        return session

    def act(self, steps: list[Step], then: Step | None, ahead: list[Wanted]) -> None:
        commands: list[list[str]] = []
        for step in steps:
            if (
                commands
                and commands[-1][0] == "click"
                and step.node
                and "disabled" in step.node.rest
            ):
                # Its click does not wait for a control that the last click is still enabling.
                commands.append(["wait", "--load", "networkidle"])
            commands += [self.command(step), *sequel(step)]
        if then:
            commands += [look(then), *([SNAPSHOT] if ahead and not then.target else [])]
        self.call("batch", commands=commands)

    def command(self, step: Step) -> list[str]:
        match step.verb:
            case "goto":
                return ["open", step.value]
            case "to_popup":
                # It has moved there by itself, and the list names the tab to go back to.
                return ["tab"]
            case "from_popup":
                return [
                    "tab",
                    shown(r"\[(t\d+)\]", "\n".join(it.text for it in self.session.calls)),
                ]
            case "check":
                return ["check" if step.value == "true" else "uncheck", f"@{step.ref}"]
            case "upload":
                # It refuses the button that opens a file input, and shows no input that is hidden.
                return ["upload", "input[type=file]", step.value]
        return [step.verb.removesuffix("_several"), f"@{step.ref}", *step.values]

    def observe(self, step: Step, ahead: list[Wanted]) -> Iterator[object]:
        yield self.call("batch", commands=[look(step)])
        yield self.call("batch", commands=[["snapshot", "-c"]])

    def wait(self, text: str, *others: str) -> None:
        self.call("batch", commands=[["wait", "--text", text]])

    def parse(self, answer: str) -> list[Node]:
        # A delta has its lines as JSON strings.
        text = re.sub(rf'(?m)^ *(?=" *- )({QUOTED}),?$', lambda it: json.loads(it[1]), answer)
        return [node(line) for line in filter(None, map(LINE.fullmatch, text.splitlines()))]

    def prose(self, answer: str) -> str:
        return answer


def sequel(step: Step) -> list[list[str]]:
    text = [["wait", "--text", step.shows]] if step.shows else []
    if step.verb == "from_popup":
        # It knows a tab's refs again only after a snapshot.
        return [*text, SNAPSHOT]
    return text + ([["wait", "--load", "load"]] if step.loads and step.target else [])


def look(step: Step) -> list[str]:
    if step.verb == "quote":
        return ["find", "text", step.value, "text"]
    return ["read"] if step.verb == "read" else SNAPSHOT


def node(line: re.Match[str]) -> Node:
    ref = re.search(r"ref=(e\d+)", line[4])
    value = line[4].partition("]: ")[2] if line[2] == "combobox" else ""
    name = (line[3] or "")[1:-1].strip() or value
    return Node(len(line[1]), line[2], name, ref[1] if ref else "", line[4])
