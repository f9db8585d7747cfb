"""Reads find_queries.txt, whose first lines describe its format."""

import re
from dataclasses import dataclass, field
from typing import Any

from app import HERE

SHORT_LABEL = re.compile(r'([a-z]+) (".*"|/.*/)(?: #(\d+))?')


@dataclass(frozen=True)
class Query:
    text: str
    #: Selectors of the usable elements. With none, the right answer is a warning and a refusal.
    labels: list[str]
    held_out: bool


@dataclass(frozen=True)
class Scene:
    app: str
    path: str
    steps: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)


def read_scenes() -> list[Scene]:
    scenes: list[Scene] = []
    for line in (HERE / "find_queries.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("@ "):
            _, app, path = line.split()
            scenes.append(Scene(app, path))
        elif line.startswith("> "):
            _, tool, rest = line.split(" ", 2)
            arguments = {"text": rest} if tool == "wait_for" else {"selector": selector_of(rest)}
            scenes[-1].steps.append((tool, arguments))
        elif line and not line.startswith("#"):
            text, answer = line.split(" => ")
            labels = [] if answer == "none" else list(map(selector_of, answer.split(" || ")))
            held_out = bool(labels) and len(scenes[-1].queries) % 3 == 2
            scenes[-1].queries.append(Query(text, labels, held_out))
    return scenes


def selector_of(label: str) -> str:
    if not (short := SHORT_LABEL.fullmatch(label)):
        return label
    role, name, index = short.groups()
    return f"role={role}[name={name}]" + (f" >> nth={index}" if index else "")
