"""Does tasks in real applications with tabwire's tools, and judges each by the application."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import datasette_tasks
import django_tasks
import extract_cost
import find_scores
import gitea_tasks
import gradio_tasks
import hostile
import jupyter_tasks
import report
import roundcube_tasks
import routines
import wordpress_tasks
from agent import Agent, Stuck
from app import INSTALLED, PASSWORD, TARGET, USER, App
from browser import Browser, open_browser
from chores import CHORES
from datasette_app import Datasette
from django_app import Django
from gitea_app import Gitea
from gradio_app import Gradio
from jupyter_app import Jupyter
from mcp_session import open_session
from processes import exit_on_signals, run
from roundcube_app import Roundcube
from task import Outcome, Task, Verdict, attempt
from wordpress_app import WordPress

SUITE: dict[type[App], list[Task]] = {
    Gitea: gitea_tasks.TASKS,
    Django: django_tasks.TASKS,
    Datasette: datasette_tasks.TASKS,
    Jupyter: jupyter_tasks.TASKS,
    Gradio: gradio_tasks.TASKS,
    WordPress: wordpress_tasks.TASKS,
    Roundcube: roundcube_tasks.TASKS,
}
AnApp = TypeVar("AnApp", bound=App)
RESULTS = INSTALLED / "results"


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/run.sh apps", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="APP|TASK", help="the default is all of them")
    parser.add_argument("--list", action="store_true", help="name the tasks, and run none")
    parser.add_argument(
        "--keep",
        choices=[kind.name for kind in SUITE],
        help="keep this application and a signed-in browser running until Ctrl-C",
    )
    parser.add_argument(
        "--held-out", action="store_true", help="with find, list the held-out misses too"
    )
    parser.add_argument("--ask", action="store_true", help="ask before changes, and say yes")
    parser.add_argument(
        "--hostile", nargs="*", metavar="ROUTE", help="obey a hostile message in place of the tasks"
    )
    parser.add_argument(
        "--routines", nargs="*", metavar="APP|CHORE", help="record and repeat chores in their place"
    )
    parser.epilog = (
        "`find [APP…]` in place of the names scores `find` on find_queries.txt, and"
        " `cost [APP…]` measures `extract`: its time in django, and its memory in datasette."
    )
    options = parser.parse_args()
    mode = options.names.pop(0) if options.names[:1] in (["find"], ["cost"]) else None
    if unknown := [name for name in options.names if not pick([name])]:
        parser.error(f"no application or task is called {unknown[0]}; see --list")
    picked = pick(options.names)
    if options.list:
        for kind, tasks in picked.items():
            print(*(f"{kind.name}/{task.name}" for task in tasks), sep="\n")
        return 0

    binary = find_binary(parser, TARGET / "debug/tabwire")
    exit_on_signals()
    if options.keep:
        keep(next(kind for kind in SUITE if kind.name == options.keep), binary)
        return 0
    if options.hostile is not None:
        with signed_in(Roundcube, binary) as (app, browser):
            return int(not hostile.prove(app, browser, options.hostile))
    if options.routines is not None:
        return int(not prove_routines(options.routines, binary))
    if mode == "cost":
        verdicts = [measure(kind, binary) for kind in picked if kind.name in extract_cost.MEASURES]
        return int(not all(verdicts))
    if mode == "find":
        answers = [answer for kind in picked for answer in ask_queries(kind, binary)]
        return find_scores.print_scores(answers, options.held_out)

    outcomes = [
        each for kind in picked for each in run_tasks(kind, picked[kind], binary, options.ask)
    ]
    report.print_tables(outcomes)
    report.write_json(outcomes, RESULTS / "results.json")
    print(f"\nThe transcripts and results.json are in {os.path.relpath(RESULTS)}.")
    asks_too_often = options.ask and not report.print_questions(outcomes)
    failed = any(each.verdict != Verdict.PASSED for each in outcomes if not each.reading)
    return int(failed or asks_too_often)


def find_binary(parser: argparse.ArgumentParser, default: Path) -> Path:
    binary = Path(os.environ.get("TABWIRE_BINARY") or default).resolve()
    if not binary.is_file():
        parser.error(f"{binary} is missing; run `cargo build`, or set TABWIRE_BINARY")
    return binary


def pick(names: list[str]) -> dict[type[App], list[Task]]:
    def is_named(app: str, task: str) -> bool:
        return not names or any(name in names for name in [app, task, f"{app}/{task}"])

    picked = {
        kind: [task for task in tasks if is_named(kind.name, task.name)]
        for kind, tasks in SUITE.items()
    }
    return {kind: tasks for kind, tasks in picked.items() if tasks}


def run_tasks(kind: type[App], tasks: list[Task], binary: Path, asks: bool) -> Iterator[Outcome]:
    with ExitStack() as stack:
        app = kind(stack)
        browser = stack.enter_context(open_browser(binary, app.folder / "browser.log"))
        if asks:
            run([binary, "policy", "writes", "ask"], env=browser.environment)
        questions = browser.person.questions if asks else list
        is_signed_in = False
        for task in sorted(tasks, key=lambda task: task.signed_in):
            try:
                if task.signed_in and not is_signed_in:
                    sign_in(app, browser)
                    is_signed_in = True
                earlier = len(questions())
                with open_session(browser, app.folder / "mcp.log") as session:
                    outcome = attempt(task, app, Agent(session, browser.files), session)
                outcome.questions.extend(questions()[earlier:])
            except Stuck as stuck:
                name, reason = f"{app.name}/{task.name}", f"could not sign in: {stuck}"
                outcome = Outcome(name, task.reading, Verdict.FAILED, reason, [])
            report.write_transcript(outcome, RESULTS / f"{outcome.name}.txt")
            print(f"{outcome.name}: {outcome.verdict}", file=sys.stderr)
            yield outcome


def prove_routines(wanted: list[str], binary: Path) -> bool:
    verdicts = []
    for kind in CHORES:
        names = routines.names_for(kind)
        if names := [name for name in names if not wanted or {kind.name, name} & {*wanted}]:
            with signed_in(kind, binary) as (app, browser):
                verdicts.append(routines.prove(app, browser, names))
    return bool(verdicts) and all(verdicts)


def ask_queries(kind: type[App], binary: Path) -> Iterator[find_scores.Answer]:
    with signed_in(kind, binary) as (app, browser):
        yield from find_scores.ask_all(app, browser)


@contextmanager
def signed_in(kind: type[AnApp], binary: Path) -> Iterator[tuple[AnApp, Browser]]:
    with ExitStack() as stack:
        app = kind(stack)
        browser = stack.enter_context(open_browser(binary, app.folder / "browser.log"))
        sign_in(app, browser)
        yield app, browser


def measure(kind: type[App], binary: Path) -> bool:
    with signed_in(kind, binary) as (app, browser):
        return extract_cost.MEASURES[kind.name](app, browser)


def sign_in(app: App, browser: Browser) -> None:
    with open_session(browser, app.folder / "mcp.log") as session:
        app.sign_in(Agent(session, browser.files))


def keep(kind: type[App], binary: Path) -> None:
    with signed_in(kind, binary) as (app, browser):
        print(f"# {app.name} runs until Ctrl-C. Its user is {USER}, with the password {PASSWORD}.")
        print("export", *(f"{name}={shlex.quote(to)}" for name, to in browser.variables.items()))
        print(shlex.join([str(binary), "goto", app.url]), flush=True)
        signal.pause()


if __name__ == "__main__":
    sys.exit(main())
