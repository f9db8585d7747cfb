"""All that a task's script can do: call the ordinary tools, and read their text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp_session import McpSession
from outline import Name, Node, Wanted, parse

#: These would let a script see more than the page shows.
FORBIDDEN = {"evaluate", "cdp", "call", "inspect", "screenshot", "run_action_plan", "batch"}
NEW_PAGE = re.compile(r"^(loaded|navigated|ok: (switch|close)_tab)", re.MULTILINE)
OUTLINE = re.compile(r"^page( \(cut short.*\))?:$", re.MULTILINE)
CURSOR = re.compile(r"^more remains; cursor: (\S+)", re.MULTILINE)
WAIT_MS = 60_000


class Stuck(Exception):
    """The tools said that something failed, or did not show what the task needs."""


class Agent:
    def __init__(self, session: McpSession, files: Path) -> None:
        self._session = session
        #: The folder whose files the tools may upload.
        self.files = files
        #: The lines that were read and are not known to be gone, the latest first.
        self._seen: list[Node] = []
        self._snapshot: list[Node] = []

    def call(self, tool: str, **arguments: Any) -> str:
        assert tool not in FORBIDDEN and "selector" not in arguments, "a script goes by refs"
        call = self._session.call(tool, arguments)
        self._remember(call.text)
        if call.failed:
            raise Stuck(call.text.partition("\n")[0])
        return call.text

    def node(self, role: str, name: Name | None = None, **more: Any) -> Node:
        """Picks a line from what was read already, and else from a new snapshot."""
        wanted = Wanted(role, name, **more)
        # A list of changes cannot tell where a line stands, as a snapshot or an outline does.
        known = self._snapshot if wanted.after or wanted.holding else self._seen
        if node := wanted.among(known):
            return node
        for nodes in self._read_snapshot():
            if node := wanted.among(nodes):
                return node
        raise Stuck(f"the snapshot has no {wanted}")

    def node_in(self, scope: str, role: str, name: Name | None = None, **more: Any) -> Node:
        """Picks a line from a snapshot of one element, such as a row."""
        wanted = Wanted(role, name, **more)
        if node := wanted.among(parse("\n".join(self._parts("snapshot", scope=scope)))):
            return node
        raise Stuck(f"the snapshot of {scope} has no {wanted}")

    def ref(self, role: str, name: Name | None = None, **more: Any) -> str:
        return self.node(role, name, **more).ref

    def snapshot(self) -> list[Node]:
        """A new snapshot, with all its parts."""
        *_, nodes = self._read_snapshot()
        return nodes

    def read(self, **arguments: Any) -> str:
        """The page as Markdown, with all its parts."""
        return re.sub(r"(?m)^> ?", "", "\n".join(self._parts("read", **arguments)))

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
        self._seen, self._snapshot = [], []
        for part in self._parts("snapshot"):
            self._snapshot += parse(part)
            yield self._snapshot

    def _remember(self, text: str) -> None:
        if NEW_PAGE.search(text) or "more nodes that came, went or changed" in text:
            self._seen, self._snapshot = [], []
        removed = set(re.findall(r"\be\d+\b", "".join(re.findall(r"(?m)^removed: .*", text))))
        self._snapshot = [node for node in self._snapshot if node.ref not in removed]
        nodes = parse(text)
        outdated = removed | {node.ref for node in nodes}
        if OUTLINE.search(text):
            self._snapshot = nodes
        self._seen = nodes + [node for node in self._seen if node.ref not in outdated]


def shown(pattern: str, text: str) -> str:
    """The pattern's first group in a tool's text."""
    if not (found := re.search(pattern, text)):
        raise Stuck(f"the tools did not show /{pattern}/")
    return found[1]
