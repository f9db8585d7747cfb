"""Takes any tool through a task's steps, by the same rules."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from agent import Stuck
from browser import Browser
from comparison.steps import FIELDS, OBSERVATIONS, Step
from mcp_session import Call
from outline import Node, Wanted

PEERS = Path(__file__).resolve().parents[2] / "peers/node_modules"
PAUSE_SECONDS = 2


class Session(Protocol):
    calls: list[Call]

    def call(self, tool: str, arguments: Any) -> Call: ...


class Tool(ABC):
    """An adapter. It knows its tool's commands and the form of its answers, and no task."""

    #: The verbs that it has beyond those that all have.
    verbs: ClassVar[set[str]] = set()
    #: Whether `act` has already waited for what its steps show.
    waits: ClassVar[bool] = False

    def __init__(self, stack: ExitStack, browser: Browser, log: Path) -> None:
        self.browser = browser
        self.port = (browser.home / "profile/DevToolsActivePort").read_text().split()[0]
        self.session = self.start(stack, log)

    @abstractmethod
    def start(self, stack: ExitStack, log: Path) -> Session: ...

    @abstractmethod
    def act(self, steps: list[Step], then: Step | None, ahead: list[Wanted]) -> None:
        """Does the steps in as few calls as it can, and observes `then` if that takes no call."""

    @abstractmethod
    def observe(self, step: Step, ahead: list[Wanted]) -> Iterator[object]:
        """Yields after each way to look, the cheapest first. `ahead` is wanted on this page."""

    @abstractmethod
    def wait(self, text: str, *others: str) -> None:
        """Waits for the text, or also for the others if the tool can."""

    @abstractmethod
    def parse(self, answer: str) -> list[Node]: ...

    def prose(self, answer: str) -> str:
        return "".join(node.name for node in self.parse(answer)) or answer

    def call(self, tool: str, /, **arguments: Any) -> str:
        call = self.session.call(tool, arguments)
        if call.failed:
            raise Stuck(call.text)
        return call.text


def forms(steps: list[Step]) -> Iterator[list[Step]]:
    """Each run of fields, and each other step by itself."""
    run: list[Step] = []
    for step in steps:
        if run and not (step.verb in FIELDS and run[-1].verb in FIELDS):
            yield run
            run = []
        run.append(step)
    yield run


class Driver:
    """Gathers steps for as long as earlier answers have their refs, and only then looks."""

    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        self.pending: list[Step] = []
        #: The answers since the page was loaded, the latest first.
        self.answers: list[str] = []
        self.opener_answers: list[str] = []
        self.awaited = ""

    def follow(self, url: str, script: list[Step]) -> list[str]:
        """Returns what the script's `quote` or `read` found."""
        steps = list(self.translate(url, script))
        found: list[str] = []
        for index, step in enumerate(steps):
            if step.verb in OBSERVATIONS or step.target:
                sight = self.obtain(step, wanted_on_page(steps[index:]))
                if not step.target:
                    found = sight
                elif step.verb not in OBSERVATIONS:
                    self.pending.append(replace(step, node=sight))
            else:
                if step.loads and self.pending:
                    self.flush(None, [])
                self.pending.append(step)
                if step.verb == "from_popup":
                    # What was read before the popup still holds, so there is no need to look.
                    self.flush(None, [])
        if self.pending:
            self.flush(None, [])
            self.confirm(steps[-1])
        return found

    def translate(self, url: str, script: list[Step]) -> Iterator[Step]:
        for step in script:
            if step.otherwise and step.verb not in self.tool.verbs:
                *first, last = step.otherwise
                yield from [*first, replace(last, loads=step.loads, shows=step.shows)]
            elif step.verb == "goto":
                yield replace(step, values=(url + step.value,))
            elif step.verb == "upload":
                yield replace(step, values=(str(self.tool.browser.files / step.value),))
            else:
                yield step

    def obtain(self, step: Step, ahead: list[Wanted]) -> Any:
        """The step's line or text, from an answer."""
        for _ in self.attempts(step, ahead):
            if sight := self.recall(step):
                return sight
        raise Stuck(f"no answer showed {step.target or step.value}")

    def attempts(self, step: Step, ahead: list[Wanted]) -> Iterator[None]:
        """Yields whenever the answers may have what the step needs."""
        last = self.pending[-1] if self.pending else None
        if not last or not (last.loads or last.shows or step.verb in OBSERVATIONS):
            yield
            if last and all(each.verb in FIELDS for each in [*self.pending, step]):
                # One look at the rest of a form is better than filling it in two parts.
                yield next(self.looks(step, ahead))
        if last:
            self.flush(step, ahead)
            yield
            if last.shows and not self.tool.waits:
                if last.loads:
                    # A page that has loaded is mostly ready, and a wait would be a call too many.
                    yield next(self.looks(step, ahead))
                yield self.wait()
        yield from self.looks(step, ahead)
        if self.awaited:
            yield self.wait()
        # A model would have taken this long to ask again. The pause counts against no tool.
        time.sleep(PAUSE_SECONDS)
        yield from self.looks(step, ahead)

    def looks(self, step: Step, ahead: list[Wanted]) -> Iterator[None]:
        return (self.remember() for _ in self.tool.observe(step, ahead))

    def wait(self) -> None:
        self.tool.wait(self.awaited)
        self.awaited = ""
        self.remember()

    def recall(self, step: Step) -> Any:
        for answer in self.answers:
            if not step.target:
                sight = re.findall(step.values[1], self.tool.prose(answer))
            else:
                sight = step.target.among(self.tool.parse(answer))
            if sight and (step.verb in OBSERVATIONS or sight.ref):
                return sight
        return None

    def flush(self, then: Step | None, ahead: list[Wanted]) -> None:
        steps, self.pending = self.pending, []
        self.tool.act(steps, then, ahead)
        self.awaited = steps[-1].shows
        if steps[-1].verb == "to_popup":
            self.opener_answers = self.answers
        if steps[-1].loads:
            self.answers = self.opener_answers if steps[-1].verb == "from_popup" else []
        self.remember()

    def remember(self) -> None:
        self.answers.insert(0, self.tool.session.calls[-1].text)

    def confirm(self, last: Step) -> None:
        assert last.shows, "a task ends with what shows that it is done"
        texts = [text for text in [last.shows, last.or_shows] if text]
        if not any(text in self.answers[0] for text in texts):
            self.tool.wait(*texts)


def wanted_on_page(steps: list[Step]) -> list[Wanted]:
    wanted: list[Wanted] = []
    for step in steps:
        wanted += step.target.descriptions if step.target else ()
        if step.loads or step.shows:
            break
    return wanted
