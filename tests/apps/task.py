"""A task is a script and a judge. The verdict compares what the two say."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from agent import Agent, Stuck
from app import App
from mcp_session import Call, McpSession

#: An application may store a change a moment after it has answered.
JUDGE_SECONDS = 5


class Verdict(StrEnum):
    PASSED = "passed"
    #: The tools said so, or did not show what the script needed.
    FAILED = "failed"
    #: Every call was ok, and the application disagrees.
    FALSE_SUCCESS = "FALSE SUCCESS"
    #: The tools reported a failure, and the application has the right result.
    FALSE_FAILURE = "false failure"
    #: The script, the judge or the connection broke, so nothing is known.
    ERROR = "error"


class Mismatch(Exception):
    """The application does not hold what the task asked for."""


@dataclass(frozen=True)
class Task:
    name: str
    #: Gets the agent and the application's URL, and returns its answer if the task has a question.
    script: Callable[[Agent, str], Any]
    #: Gets the application and that answer, and raises Mismatch.
    judge: Callable[[Any, Any], None]
    reading: bool = False
    signed_in: bool = True
    #: How many times a person would say that an acting task changes something on the site.
    changes: int = 1


@dataclass(frozen=True)
class Outcome:
    name: str
    reading: bool
    verdict: Verdict
    reason: str
    calls: list[Call]
    #: The changes that were meant, and what the person was asked.
    changes: int = 0
    questions: list[dict[str, Any]] = field(default_factory=list)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Mismatch(f"{what}: found {found!r}, wanted {wanted!r}")


def attempt(task: Task, app: App, agent: Agent, session: McpSession) -> Outcome:
    try:
        verdict, reason = decide(task, app, agent)
    except Exception:  # noqa: BLE001 (the other tasks still run)
        verdict, reason = Verdict.ERROR, traceback.format_exc()
    name, changes = f"{app.name}/{task.name}", 0 if task.reading else task.changes
    return Outcome(name, task.reading, verdict, reason, session.calls, changes)


def decide(task: Task, app: App, agent: Agent) -> tuple[Verdict, str]:
    if not task.reading and not objection(task, app, None, seconds=0):
        return Verdict.ERROR, "the judge is satisfied before anything was done"
    try:
        answer = task.script(agent, app.url)
    except Stuck as stuck:
        if task.reading:
            return Verdict.FAILED, str(stuck)
        if reason := objection(task, app, None, seconds=0):
            return Verdict.FAILED, f"{stuck}\nin the application, {reason}"
        return Verdict.FALSE_FAILURE, str(stuck)
    if reason := objection(task, app, answer, JUDGE_SECONDS):
        return Verdict.FALSE_SUCCESS, reason
    return Verdict.PASSED, ""


def objection(task: Task, app: App, answer: Any, seconds: float) -> str:
    """What the judge still finds wrong at the deadline, or nothing."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            task.judge(app, answer)
            return ""
        except Mismatch as mismatch:
            if time.monotonic() >= deadline:
                return str(mismatch)
        time.sleep(0.2)
