"""tabwire's MCP server."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

import outline
from agent import CURSOR, shown
from comparison.driver import Session, Tool, forms
from comparison.steps import FIELDS, Step
from mcp_session import open_session
from outline import Node, Wanted


class Tabwire(Tool):
    verbs: ClassVar = {"choose", "select_several"}
    waits = True

    def start(self, stack: ExitStack, log: Path) -> Session:
        return stack.enter_context(open_session(self.browser, log))

    def act(self, steps: list[Step], then: Step | None, ahead: list[Wanted]) -> None:
        calls: list[tuple[str, dict[str, Any]]] = []
        for run in forms(steps):
            if run[0].verb == "click" and calls and calls[-1][1].keys() == {"fields"}:
                calls[-1][1]["submit"] = {"ref": run[0].ref}
            else:
                calls += self.calls_for(run)
        if len(calls) == 1:
            self.call(calls[0][0], **calls[0][1])
        else:
            self.call("batch", calls=[{"tool": tool, "args": args} for tool, args in calls])

    def calls_for(self, run: list[Step]) -> list[tuple[str, dict[str, Any]]]:
        match (step := run[0]).verb:
            case verb if verb in FIELDS:
                fields = [{"ref": each.ref, "value": each.value} for each in run]
                return [("fill_form", {"fields": fields})]
            case "goto":
                return [("navigate", {"url": step.value})]
            case "to_popup":
                return [("switch_tab", {"tabId": self.tab(r"(?m)^\s*new tab (\d+)")})]
            case "from_popup":
                return [("switch_tab", {"tabId": self.tab(r"\(tab (\d+)\)")})]
            case "upload":
                return [("upload_file", {"ref": step.ref, "path": step.value})]
            case "choose":
                return [("choose_option", {"ref": step.ref, "option": it}) for it in step.values]
            case "select_several":
                return [("select", {"ref": step.ref, "values": step.values})]
        return [(step.verb, {"ref": step.ref})]

    def tab(self, pattern: str) -> int:
        return int(shown(pattern, "\n".join(call.text for call in self.session.calls)))

    def observe(self, step: Step, ahead: list[Wanted]) -> Iterator[object]:
        if step.verb == "quote":
            yield self.call("text_search", text=step.value)
        elif step.verb == "read":
            yield self.call("read")
        else:
            [first, *_] = ahead
            if len(ahead) == 1 and isinstance(first.name, re.Pattern):
                words = first.name.pattern.strip("^$")
                yield self.call("find", query=f"{words} {first.role.partition('|')[0]}")
            yield self.call("snapshot", interactive=True)
            yield (part := self.call("snapshot"))
            while cursor := CURSOR.search(part):
                yield (part := self.call("snapshot", cursor=cursor[1]))

    def wait(self, text: str, *others: str) -> None:
        self.call("wait_for", text=text)

    def parse(self, answer: str) -> list[Node]:
        return outline.parse(answer)

    def prose(self, answer: str) -> str:
        return answer
