"""What a task asks for, in words that belong to no tool."""

import re
from dataclasses import dataclass, replace

from outline import Node, Wanted


@dataclass(frozen=True)
class Target:
    """Descriptions of one element. Tools outline a page differently, and each gets all of them."""

    descriptions: tuple[Wanted, ...]

    def among(self, nodes: list[Node]) -> Node | None:
        return next(filter(None, (each.among(nodes) for each in self.descriptions)), None)

    def __or__(self, other: "Target") -> "Target":
        return Target(self.descriptions + other.descriptions)

    def __str__(self) -> str:
        return " or ".join(map(str, self.descriptions))


def the(role: str, name: str = "", *, hint: str = "", skip: int = 0, **context: str) -> Target:
    """Names are patterns in any case, since some tools give them as a style sheet shows them."""
    names = {"name": name, **context}
    patterns = {key: re.compile(text, re.IGNORECASE) for key, text in names.items() if text}
    return Target((Wanted(role, hint=hint, skip=skip, **patterns),))


@dataclass(frozen=True)
class Step:
    verb: str
    target: Target | None = None
    values: tuple[str, ...] = ()
    #: Whether a new page follows.
    loads: bool = False
    #: A text that follows, for a tool to wait for. The last step's says that the task is done.
    shows: str = ""
    #: Another text that says so.
    or_shows: str = ""
    #: The same work for a tool that lacks the verb.
    otherwise: tuple["Step", ...] = ()
    #: The target's line in an answer, once there has been one.
    node: Node | None = None

    @property
    def ref(self) -> str:
        assert self.node
        return self.node.ref

    @property
    def value(self) -> str:
        return self.values[0]

    def showing(self, text: str) -> "Step":
        return replace(self, shows=text)

    def loading(self, text: str = "") -> "Step":
        return replace(self, loads=True, shows=text)


#: These change nothing, and are done once an answer has what they ask for.
OBSERVATIONS = {"see", "quote", "read"}
FIELDS = {"fill", "check", "select"}
TO_POPUP, FROM_POPUP = Step("to_popup", loads=True), Step("from_popup", loads=True)


def goto(path: str) -> Step:
    return Step("goto", values=(path,), loads=True)


def click(target: Target) -> Step:
    return Step("click", target)


def hover(target: Target) -> Step:
    return Step("hover", target)


def fill(target: Target, value: str) -> Step:
    return Step("fill", target, (value,))


def check(target: Target, checked: bool = True) -> Step:
    return Step("check", target, (str(checked).lower(),))


def select(target: Target, option: str) -> Step:
    return Step("select", target, (option,))


def upload(target: Target, name: str) -> Step:
    return Step("upload", target, (name,))


def choose(target: Target, *options: str, search: bool = False, close: Step | None = None) -> Step:
    """Options of a drop-down that is no native select. One that stays open needs `close`."""
    opening = [click(target)]
    if search:
        opening.append(fill(the("searchbox", "^$"), options[0]).showing(options[0]))
    picks = [click(the("", f"^{option}")) for option in options]
    closing = [close] if close else []
    return Step("choose", target, options, otherwise=(*opening, *picks, *closing))


def see(target: Target) -> Step:
    return Step("see", target)


def quote(words: str, pattern: str) -> Step:
    """Finds the message that has these words. What the pattern matches is the task's answer."""
    return Step("quote", values=(words, pattern))


def read(words: str, pattern: str) -> Step:
    """As `quote`, for all the places in the page's text that have the words."""
    return Step("read", values=(words, pattern))
