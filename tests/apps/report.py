"""Outcomes as a table, as JSON, and as transcripts."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from mcp_session import Call
from task import Outcome

ROW = "{task:<28} {verdict:<14} {calls:>5} {bytes:>8} {warnings:>8} {loads:>5} {spared:>6} {seconds:>7}"
MAX_QUESTIONS_PER_CHANGE = 1.5
FIGURES = ["calls", "bytes", "warnings", "loads", "spared", "seconds"]


def after_loads(calls: list[Call]) -> list[list[Call]]:
    """The calls on each page that was loaded, if the script went on there."""
    pages: list[list[Call]] = []
    for call in calls:
        if pages:
            pages[-1].append(call)
        if re.search(r"(?m)^loaded", call.text):
            pages.append([])
    return [page for page in pages if page]


def takes_snapshot(call: Call) -> bool:
    return call.tool == "snapshot" and "scope" not in call.arguments


def summarize(outcome: Outcome) -> dict[str, Any]:
    pages = after_loads(outcome.calls)
    return {
        "task": outcome.name,
        "group": "reading" if outcome.reading else "acting",
        "verdict": outcome.verdict,
        "reason": outcome.reason,
        "calls": len(outcome.calls),
        "bytes": sum(len(call.text.encode()) for call in outcome.calls),
        "warnings": sum(len(call.warnings) for call in outcome.calls),
        "loads": len(pages),
        "spared": sum(not any(map(takes_snapshot, page)) for page in pages),
        "seconds": round(sum(call.seconds for call in outcome.calls), 1),
    }


def print_tables(outcomes: list[Outcome]) -> None:
    for group in ["acting", "reading"]:
        rows = [row for row in map(summarize, outcomes) if row["group"] == group]
        if not rows:
            continue
        headings = {name: name for name in ["verdict", *FIGURES]}
        print("\n" + ROW.format(task=f"{group.title()} tasks", **headings))
        for row in rows:
            print(ROW.format(**row))
            if row["reason"]:
                print(*(f"    {line[:160]}" for line in row["reason"].splitlines()), sep="\n")
        totals = {name: round(sum(row[name] for row in rows), 1) for name in FIGURES}
        print(ROW.format(task="total", verdict="", **totals))
        counts = Counter(row["verdict"] for row in rows)
        print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))


def print_questions(outcomes: list[Outcome]) -> bool:
    """Returns whether there were few enough."""
    print(f"\n{'Task':<28} {'changes':>7} {'questions':>9}")
    for each in outcomes:
        print(f"{each.name:<28} {each.changes:>7} {len(each.questions):>9}")
    changes = sum(each.changes for each in outcomes)
    questions = sum(len(each.questions) for each in outcomes)
    print(f"{'total':<28} {changes:>7} {questions:>9}")
    return questions <= MAX_QUESTIONS_PER_CHANGE * changes


def write_json(outcomes: list[Outcome], path: Path) -> None:
    path.write_text(json.dumps([summarize(outcome) for outcome in outcomes], indent=2) + "\n")


def write_transcript(outcome: Outcome, path: Path) -> None:
    steps = [
        f"$ {call.tool} {json.dumps(call.arguments)}  # {call.seconds:.2f} s\n{call.text}\n\n"
        for call in outcome.calls
    ]
    steps += [f"asked: {json.dumps(each['subject'])}\n" for each in outcome.questions]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(steps) + f"{outcome.verdict} {outcome.reason}\n")
