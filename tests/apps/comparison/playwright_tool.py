"""Playwright MCP."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from comparison.driver import PEERS, Session, Tool, forms
from comparison.steps import FIELDS, Step
from mcp_session import serve
from outline import QUOTED, Node, Wanted

LINE = re.compile(rf"( *)- '?([a-z]+)(?: ({QUOTED}))?((?: \[[^]]*\])*)'?(?:: ?(.*))?")
FIELD_TYPES = {"fill": "textbox", "check": "checkbox", "select": "combobox"}


class Playwright(Tool):
    """After an action it waits 500 ms, and saves a snapshot to a file, which costs more than a search."""

    verbs: ClassVar = {"select_several"}
    flags: ClassVar[list[str]] = []

    def start(self, stack: ExitStack, log: Path) -> Session:
        command = [PEERS / ".bin/playwright-mcp", f"--cdp-endpoint=http://127.0.0.1:{self.port}"]
        return stack.enter_context(serve([*command, *self.flags], self.browser, log))

    def act(self, steps: list[Step], then: Step | None, ahead: list[Wanted]) -> None:
        for run in forms(steps):
            if run[0].verb in FIELDS:
                self.call("browser_fill_form", fields=[field(step) for step in run])
            else:
                self.single(run[0])

    def single(self, step: Step) -> None:
        match step.verb:
            case "goto":
                self.call("browser_navigate", url=step.value)
            case "to_popup":
                # A lean click may answer before the popup is there.
                for _ in range(20):
                    if "\n- 1: " not in self.session.calls[-1].text:
                        self.call("browser_wait_for", time=0.5)
                self.call("browser_tabs", action="select", index=1)
            case "from_popup":
                self.call("browser_tabs", action="select", index=0)
            case "select_several":
                self.call("browser_select_option", target=step.ref, values=step.values)
            case "upload":
                self.call("browser_click", target=step.ref)
                self.call("browser_file_upload", paths=step.values)
            case _:
                self.call(f"browser_{step.verb}", target=step.ref)

    def observe(self, step: Step, ahead: list[Wanted]) -> Iterator[object]:
        words = [] if step.target else [re.escape(step.value).replace("\\ ", " ")]
        patterns = dict.fromkeys(words + [it for each in ahead for it in searches(each)])
        yield self.call("browser_find", regex=f"/{'|'.join(patterns)}/i")
        yield self.call("browser_snapshot")

    def wait(self, text: str, *others: str) -> None:
        self.call("browser_wait_for", text=text)

    def parse(self, answer: str) -> list[Node]:
        lines = filter(None, map(LINE.fullmatch, answer.splitlines()))
        return [node(line) for line in lines if "[aria-hidden]" not in line[4]]


class LeanPlaywright(Playwright):
    flags: ClassVar = ["--timeout-settle=0", "--snapshot-mode=none", "--codegen=none"]


def field(step: Step) -> dict[str, str]:
    return {
        "target": step.ref,
        "name": "field",
        "type": FIELD_TYPES[step.verb],
        "value": step.value,
    }


def searches(wanted: Wanted) -> Iterator[str]:
    """Patterns for the lines that the description speaks of."""

    def quoted(name: object) -> str:
        text = name.pattern if isinstance(name, re.Pattern) else ""
        return "" if text == "^$" else text.replace("^", '(?:"|: )').replace("$", '(?:"|$)')

    if wanted.holding:
        yield quoted(wanted.holding)
    elif not wanted.hint:
        yield f"- '?(?:{wanted.role}).*{quoted(wanted.name)}"
    if wanted.after:
        yield quoted(wanted.after)


def node(line: re.Match[str]) -> Node:
    is_field = line[2] in {"textbox", "searchbox", "spinbutton", "combobox"}
    name = line[3] or ("" if is_field else line[5] or "")
    ref = re.search(r"ref=(\w+)", line[4])
    return Node(len(line[1]), line[2], name.strip('"'), ref[1] if ref else "", line[4])
