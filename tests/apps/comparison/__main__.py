"""Does the same tasks with tabwire and with its peers, in turns. The application is the judge."""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import report
from app import INSTALLED, TARGET, App
from browser import open_browser
from comparison import tables
from comparison.agent_browser_tool import AgentBrowser
from comparison.devtools_tool import DevTools
from comparison.driver import Driver, Tool
from comparison.playwright_tool import LeanPlaywright, Playwright
from comparison.scripts import FILES, SCRIPTS, STILL_PAGES
from comparison.steps import goto, see, the
from comparison.tabwire_tool import Tabwire
from main import find_binary, pick, sign_in
from processes import exit_on_signals
from task import Outcome, Task, Verdict, attempt

TOOLS: dict[str, type[Tool]] = {
    "tabwire": Tabwire,
    "playwright": Playwright,
    "playwright-lean": LeanPlaywright,
    "agent-browser": AgentBrowser,
    "devtools": DevTools,
}
RESULTS = INSTALLED / "comparison"


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/run.sh bench tasks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="APP|TASK", help="the default is all of them")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="may be repeated")
    parser.add_argument("--rounds", type=int, default=1, help="each has new data and browsers")
    options = parser.parse_args()
    if unknown := [name for name in options.names if not compared([name])]:
        parser.error(f"no compared application or task is called {unknown[0]}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    binary = find_binary(parser, TARGET / "release/tabwire")
    exit_on_signals()

    outcomes: dict[str, list[Outcome]] = {name: [] for name in options.tool or TOOLS}
    for number in range(options.rounds):
        for kind, tasks in compared(options.names).items():
            for name, outcome in take_turns(kind, tasks, list(outcomes), binary, number):
                outcomes[name].append(outcome)
                report.write_transcript(
                    outcome, RESULTS / f"{number + 1}/{outcome.name}/{name}.txt"
                )
                print(f"{outcome.name}, {name}: {outcome.verdict}", file=sys.stderr)
    tables.print_tables(outcomes)
    print(f"\nThe transcripts are in {RESULTS.relative_to(TARGET.parent)}.")
    return int(any(each.verdict == Verdict.ERROR for own in outcomes.values() for each in own))


def compared(names: list[str]) -> dict[type[App], list[Task]]:
    picked = {
        kind: [task for task in tasks if task.name in SCRIPTS.get(kind.name, {})]
        for kind, tasks in pick(names).items()
    }
    return {kind: tasks for kind, tasks in picked.items() if tasks}


def take_turns(
    kind: type[App], tasks: list[Task], names: list[str], binary: Path, round_number: int
) -> Iterator[tuple[str, Outcome]]:
    with ExitStack() as stack:
        seats = [stack.enter_context(Seat(name, binary)) for name in names]
        # The first copy may have to install the application.
        seats[0].open(kind)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda seat: seat.open(kind), seats[1:]))
        for number, task in enumerate(sorted(tasks, key=lambda it: it.signed_in), round_number):
            for seat in seats:
                seat.prepare(task.signed_in)
            first = number % len(seats)
            for seat in seats[first:] + seats[:first]:
                yield seat.name, seat.attempt(task)


class Seat(ExitStack):
    """A tool with a browser and a copy of the application, which no other tool touches."""

    def __init__(self, name: str, binary: Path) -> None:
        super().__init__()
        self.name, self.binary = name, binary
        self.window = ExitStack()
        #: Whether its browser is signed in, or None if it needs a new one.
        self.signed_in: bool | None = None

    def open(self, kind: type[App]) -> None:
        self.app = kind(self, self.name)
        self.enter_context(self.window)

    def prepare(self, signed_in: bool) -> None:
        if self.signed_in == signed_in:
            return
        self.window.close()
        log = self.app.folder / "browser.log"
        opening = open_browser(self.binary, log, "--remote-debugging-port=0")
        browser = self.window.enter_context(opening)
        for name, content in FILES.items():
            (browser.files / name).write_bytes(content)
        if signed_in:
            sign_in(self.app, browser)
        self.tool = TOOLS[self.name](self.window, browser, self.app.folder / "tool.log")
        # A tool's first call connects to the browser, and its first look loads its scripts.
        Driver(self.tool).follow(self.app.url, [goto("/"), see(the("link|button"))])
        self.leave()
        self.signed_in = signed_in

    def attempt(self, task: Task) -> Outcome:
        script, session = SCRIPTS[self.app.name][task.name], self.tool.session
        scripted = replace(task, script=lambda it, url: script.answer(it.follow(url, script.steps)))
        session.calls = []
        outcome = attempt(scripted, self.app, Driver(self.tool), session)
        session.calls = []
        if outcome.verdict == Verdict.PASSED:
            self.leave()
        else:
            # It may have left a dialog or a popup open.
            self.window.close()
            self.signed_in = None
        return outcome

    def leave(self) -> None:
        """An open page would take time from the next tool."""
        self.tool.act([goto(self.app.url + STILL_PAGES[self.app.name])], None, [])


if __name__ == "__main__":
    sys.exit(main())
