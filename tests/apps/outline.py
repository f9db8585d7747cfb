"""Reads the lines of a snapshot, as they stand in a tool's text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

QUOTED = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(rf"( *)([a-zA-Z-]+)(?: ({QUOTED}))? \[ref=(e\d+)\](.*)")

#: A text is the whole name, and a pattern is searched for in it.
Name = str | re.Pattern[str]


@dataclass(frozen=True)
class Node:
    depth: int
    role: str
    name: str
    ref: str
    #: The hints and states after the ref.
    rest: str

    def is_named(self, name: Name) -> bool:
        return self.name == name if isinstance(name, str) else bool(name.search(self.name))


@dataclass(frozen=True)
class Wanted:
    """A line, described by what a reader of the snapshot would go by."""

    #: One role, or several with `|` between them. Empty takes any.
    role: str
    name: Name | None = None
    #: Part of what follows the ref, for a control that has a hint in place of a name.
    hint: str = ""
    #: The name of an earlier line, such as the title in a row.
    after: Name | None = None
    #: Its name or that of a line that is nested in it, for a control whose label is only its content.
    holding: Name | None = None
    #: How many lines that fit come before it, such as the other fields of its row.
    skip: int = 0

    def among(self, nodes: list[Node]) -> Node | None:
        return next(islice(self.all_among(nodes), self.skip, None), None)

    def all_among(self, nodes: list[Node]) -> Iterator[Node]:
        has_begun = self.after is None
        for index, node in enumerate(nodes):
            if has_begun and self.fits(node) and self.fits_content([node, *nested(nodes, index)]):
                yield node
            has_begun = has_begun or (self.after is not None and node.is_named(self.after))

    def fits(self, node: Node) -> bool:
        return (
            (not self.role or node.role in self.role.split("|"))
            and (self.name is None or node.is_named(self.name))
            and self.hint.lower() in node.rest.lower()
        )

    def fits_content(self, content: list[Node]) -> bool:
        return self.holding is None or any(node.is_named(self.holding) for node in content)

    def __str__(self) -> str:
        def show(name: Name) -> str:
            return json.dumps(name) if isinstance(name, str) else f"/{name.pattern}/"

        after = self.after and f"after {show(self.after)}"
        holding = self.holding and f"that holds {show(self.holding)}"
        words = [self.role or "line", self.name and show(self.name), self.hint, after, holding]
        return " ".join(word for word in words if word)


def parse(text: str) -> list[Node]:
    lines = filter(None, map(LINE.fullmatch, text.splitlines()))
    return [
        Node(len(line[1]), line[2], json.loads(line[3] or '""'), line[4], line[5]) for line in lines
    ]


def nested(nodes: list[Node], index: int) -> Iterator[Node]:
    return takewhile(lambda node: node.depth > nodes[index].depth, nodes[index + 1 :])
