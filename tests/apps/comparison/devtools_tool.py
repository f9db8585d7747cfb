"""chrome-devtools-mcp."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from agent import Stuck
from comparison.driver import PEERS, Session, Tool, forms
from comparison.steps import FIELDS, Step
from mcp_session import serve
from outline import Node, Wanted

LINE = re.compile(r'( *)(?:uid=(\S+)(?: (\w+))?|(?="))(?: ?"(.*?)"(?= [a-z]+[ =]| [a-z]+$|$))?(.*)')


class DevTools(Tool):
    def start(self, stack: ExitStack, log: Path) -> Session:
        command = [
            PEERS / ".bin/chrome-devtools-mcp",
            f"--browserUrl=http://127.0.0.1:{self.port}",
            "--no-usage-statistics",
            "--no-performance-crux",
            # Otherwise it takes a call to learn the page's id.
            "--no-page-id-routing",
        ]
        quiet = {
            "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS": "1",
            "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1",
        }
        return stack.enter_context(serve(command, self.browser, log, **quiet))

    def act(self, steps: list[Step], then: Step | None, ahead: list[Wanted]) -> None:
        *first, last = forms(steps)
        for run in first:
            self.perform(run)
        looks = then or last[-1].shows
        self.perform(last, **{"includeSnapshot": True} if looks else {})

    def perform(self, run: list[Step], **snapshot: Any) -> None:
        match (step := run[0]).verb:
            case verb if verb in FIELDS:
                elements = [{"uid": each.ref, "value": each.value} for each in run]
                self.call("fill_form", elements=elements, **snapshot)
            case "goto":
                self.call("navigate_page", url=step.value)
            case "to_popup" | "from_popup":
                self.call("select_page", pageId=self.pages()[-1 if step.verb == "to_popup" else 0])
            case "upload":
                self.call("upload_file", uid=step.ref, filePaths=step.values, **snapshot)
            case verb:
                self.call(verb, uid=step.ref, **snapshot)

    def pages(self) -> list[int]:
        answers = "\n".join(call.text for call in self.session.calls)
        return sorted(map(int, re.findall(r"(?m)^(\d+): ", answers)))

    def observe(self, step: Step, ahead: list[Wanted]) -> Iterator[object]:
        yield self.call("take_snapshot")
        yield self.call("take_snapshot", verbose=True)

    def wait(self, text: str, *others: str) -> None:
        texts = [text, *others]
        try:
            # Playwright MCP and tabwire wait this long too.
            self.call("wait_for", text=texts, visible=True, timeout=5000)
        except Stuck:
            # Its wait can miss a text while the page moves on.
            page = self.call("take_snapshot")
            if not any(each in page for each in texts):
                raise

    def parse(self, answer: str) -> list[Node]:
        return [node(line) for line in filter(None, map(LINE.fullmatch, answer.splitlines()))]


def node(line: re.Match[str]) -> Node:
    value = re.search(r' value="(.*?)"', line[5]) if line[3] == "combobox" else None
    name = (line[4] or "").strip() or (value[1] if value else "")
    return Node(len(line[1]), line[3] or "text", name, line[2] or "", line[5])
