"""The outcomes as the Markdown tables of docs/performance.md."""

from collections import Counter
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from task import Outcome, Verdict

TITLES = {
    "playwright": "Playwright MCP",
    "playwright-lean": "Playwright MCP, lean",
    "devtools": "chrome-devtools-mcp",
}


class Cost(NamedTuple):
    calls: float
    size: float
    seconds: float


def print_tables(outcomes: dict[str, list[Outcome]]) -> None:
    tasks = list(dict.fromkeys(each.name for own in outcomes.values() for each in own))
    rounds = {
        tool: {task: [each for each in own if each.name == task] for task in tasks}
        for tool, own in outcomes.items()
    }
    common = [task for task in tasks if all(passed(own[task]) for own in rounds.values())]
    titles = [TITLES.get(tool, tool) for tool in outcomes]

    print(
        f"\nCalls, bytes and time are sums over the {len(common)} tasks that every tool solved.\n"
    )
    print_head(["Tool", "Solved", "False successes", "Calls", "Bytes", "Time"])
    for title, (tool, own) in zip(titles, outcomes.items(), strict=True):
        counts = Counter(each.verdict for each in own)
        costs = [Cost(0, 0, 0), *(typical(rounds[tool][task]) for task in common)]
        calls, size, seconds = map(sum, zip(*costs, strict=True))
        verdicts = [f"{counts[Verdict.PASSED]} of {len(own)}", str(counts[Verdict.FALSE_SUCCESS])]
        print_row([title, *verdicts, f"{calls:g}", f"{size:,.0f}", f"{seconds:.1f} s"])

    print("\nEach cell has calls, KB and seconds.\n")
    print_head(["Task", *titles])
    for task in tasks:
        print_row([task, *(cell(own[task]) for own in rounds.values())])

    for title, own in zip(titles, outcomes.values(), strict=True):
        for each in own:
            if each.reason:
                print(f"\n{title}, {each.name}, {each.verdict}: {each.reason[-400:].strip()}")


def passed(rounds: list[Outcome]) -> list[Outcome]:
    return [each for each in rounds if each.verdict == Verdict.PASSED]


def typical(rounds: list[Outcome]) -> Cost:
    """The medians of the rounds that passed."""
    return Cost(*map(median, zip(*map(cost, passed(rounds)), strict=True)))


def cost(outcome: Outcome) -> Cost:
    size = sum(len(call.text.encode()) for call in outcome.calls)
    return Cost(len(outcome.calls), size, sum(call.seconds for call in outcome.calls))


def cell(rounds: list[Outcome]) -> str:
    if not (good := passed(rounds)):
        return ", ".join(dict.fromkeys(each.verdict.lower() for each in rounds))
    calls, size, seconds = typical(rounds)
    share = f" ({len(good)} of {len(rounds)})" if len(good) < len(rounds) else ""
    return f"{calls:g} / {size / 1000:.1f} / {seconds:.1f}{share}"


def print_head(headings: list[str]) -> None:
    print_row(headings)
    print("|---" * len(headings) + "|")


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |")
