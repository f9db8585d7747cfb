"""All that a task's script can do: call the ordinary tools, and read their text."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from mcp_session import McpSession
from outline import Name, Node, Wanted, parse

#: These would let a script see more than the page shows.
FORBIDDEN = {"evaluate", "cdp", "call", "inspect", "screenshot", "run_action_plan", "batch"}
NEW_PAGE = re.compile(r"^(loaded|navigated|ok: (switch|close)_tab)", re.MULTILINE)
CURSOR = re.compile(r"^more remains; cursor: (\S+)", re.MULTILINE)
WAIT_MS = 60_000


class Stuck(Exception):
    """The tools said that something failed, or did not show what the task needs."""


class Agent:
    def __init__(self, session: McpSession, files: Path) -> None:
        self._session = session
        #: The folder whose files the tools may upload.
        self.files = files
        #: The lines of each result since the page was loaded, the latest first.
        self._seen: list[list[Node]] = []

    def call(self, tool: str, **arguments: Any) -> str:
        is_plain = arguments.get("selector", "find=").startswith("find=")
        assert tool not in FORBIDDEN and is_plain, "a script goes by refs and plain words"
        call = self._session.call(tool, arguments)
        while call.text.startswith("NOT FINISHED"):
            call = self._session.call(tool, arguments)
        self._remember(call.text)
        if call.failed:
            raise Stuck(call.text.partition("\n")[0])
        return call.text

    def node(self, role: str, name: Name | None = None, **more: Any) -> Node:
        """Picks a line from what was read already, and else from a new snapshot."""
        wanted = Wanted(role, name, **more)
        for nodes in chain(self._seen, self._read_snapshot()):
            if node := wanted.among(nodes):
                return node
        raise Stuck(f"the snapshot has no {wanted}")

    def ref(self, role: str, name: Name | None = None, **more: Any) -> str:
        return self.node(role, name, **more).ref

    def read(self, **arguments: Any) -> str:
        """The page as Markdown, with all its parts."""
        return re.sub(r"(?m)^> ?", "", "\n".join(self._parts("read", **arguments)))

    def extract(self, name: str, *columns: str) -> list[tuple[str, ...]]:
        """These columns of the page's main list, from all its pages, by way of a CSV file."""
        shown(r"^(complete):", self.call("extract", all=True, path=str(self.files / name)))
        with (self.files / name).open(encoding="utf-8-sig", newline="") as file:
            return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]

    def goto(self, url: str) -> str:
        return self.call("navigate", url=url)

    def click(self, role: str, name: Name | None = None, **more: Any) -> str:
        return self.call("click", ref=self.ref(role, name, **more))

    def fill(self, ref: str, value: str) -> str:
        return self.call("fill", ref=ref, value=value)

    def fill_form(self, fields: dict[str, str], submit: str | None = None) -> str:
        pairs = [{"ref": ref, "value": value} for ref, value in fields.items()]
        return self.call("fill_form", fields=pairs, **{"submit": {"ref": submit}} if submit else {})

    def choose(self, ref: str, option: str) -> str:
        return self.call("choose_option", ref=ref, option=option)

    def select(self, ref: str, *values: str) -> str:
        return self.call("select", ref=ref, values=values)

    def press(self, key: str) -> str:
        return self.call("press", key=key)

    def upload(self, ref: str, name: str, content: bytes) -> str:
        (self.files / name).write_bytes(content)
        return self.call("upload_file", ref=ref, path=str(self.files / name))

    def wait_for(self, **condition: Any) -> str:
        return self.call("wait_for", timeoutMs=WAIT_MS, **condition)

    def _parts(self, tool: str, **arguments: Any) -> Iterator[str]:
        while True:
            text = self.call(tool, **arguments)
            yield CURSOR.sub("", text)
            if not (cursor := CURSOR.search(text)):
                return
            arguments = {"cursor": cursor[1]}

    def _read_snapshot(self) -> Iterator[list[Node]]:
        """Gives the lines so far after each part, so that a caller can stop early."""
        nodes: list[Node] = []
        for part in self._parts("snapshot"):
            nodes += parse(part)
            self._seen = [nodes]
            yield nodes

    def _remember(self, text: str) -> None:
        if NEW_PAGE.search(text):
            self._seen = []
        nodes = parse(text)
        outdated = {node.ref for node in nodes}
        self._seen = [nodes] + [[it for it in old if it.ref not in outdated] for old in self._seen]


def shown(pattern: str, text: str) -> str:
    """The pattern's first group in a tool's text."""
    if not (found := re.search(pattern, text)):
        raise Stuck(f"the tools did not show /{pattern}/")
    return found[1]
