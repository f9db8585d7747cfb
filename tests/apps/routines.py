"""Records each chore with the real mouse and keyboard, and judges its routine by the application."""

import csv
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

from app import INSTALLED, App
from browser import Browser
from chores import CHORES, Chore
from django_app import Django
from hand import Hand
from processes import run, running, succeeds, until
from task import Mismatch, Verdict, expect

RESULTS = INSTALLED / "results/routines"
MANY_ROWS, SPEED = "many-rows", "speed"
ROWS, KILLS = 200, 12
MAX_RATIO, ROUNDS = 1.2, 15


def names_for(kind: type[App]) -> list[str]:
    return [chore.name for chore in CHORES[kind]] + [MANY_ROWS, SPEED] * (kind is Django)


def prove(app: App, browser: Browser, names: list[str]) -> bool:
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in ["shown.txt", "other.txt"]:
        (browser.files / name).write_text(name)
    chores = {chore.name: chore for chore in CHORES[type(app)]}
    verdicts = []
    for name in names:
        try:
            # The last two use Django's first chore.
            record(chores.get(name) or chores["add-customer"], app, browser)
            proof = {MANY_ROWS: survive_kills, SPEED: compare_with_plan}.get(name)
            verdicts.append(proof(app, browser) if proof else repeat(chores[name], app, browser))
        except (Mismatch, RuntimeError, TimeoutError) as cause:
            verdicts.append(f"{Verdict.FAILED}: {cause}")
        print(f"{app.name}/{name}: {verdicts[-1]}", flush=True)
    return all(verdict.startswith(Verdict.PASSED) for verdict in verdicts)


def routine(browser: Browser, *words: str | Path) -> list[str | Path]:
    return [browser.binary, "routine", *words]


def record(chore: Chore, app: App, browser: Browser) -> None:
    file, log = browser.home / f"data/routines/{chore.name}.toml", RESULTS / f"{chore.name}.log"
    if file.exists():
        return
    log.unlink(missing_ok=True)
    command = routine(browser, "record", chore.name, "--url", app.url + chore.path)
    hand = Hand(browser)
    try:
        with running(command, log, env=browser.environment) as recorder:
            until("it records", lambda: log.read_text())
            chore.show(hand)
            recorder.send_signal(signal.SIGINT)
            expect(f"the recorder's exit, after {log.read_text()!r}", recorder.wait(60), 0)
    except TimeoutError:
        hand.save_pictures(RESULTS / chore.name)
        raise
    finally:
        hand.close_pages()
    shutil.copy(file, RESULTS)


def repeat(chore: Chore, app: App, browser: Browser) -> str:
    chore.shuffle(app)
    values = {
        name: browser.files / value[1:] if value.startswith("@") else value
        for name, value in chore.inputs.items()
    }
    command = routine(browser, "run", chore.name, "--json", "--output-dir", browser.files)
    command += [f"--set={name}={value}" for name, value in values.items()]

    def attempt(*flags: str) -> tuple[str, str]:
        """What the run and the judge each object to."""
        options: Any = {"env": browser.environment, "capture_output": True, "text": True}
        done = subprocess.run([*command, *flags], check=False, timeout=300, **options)
        outcome = json.loads(done.stdout or "{}")
        if picture := outcome.get("failure", {}).get("picture"):
            shutil.copy(picture, RESULTS / f"{chore.name}.png")
        with (RESULTS / f"{chore.name}.log").open("a") as log:
            log.write(done.stdout + done.stderr)
        told = done.stderr.strip() if done.returncode else ""
        try:
            chore.judge(app, outcome.get("outputs", {}))
        except Mismatch as mismatch:
            return told, str(mismatch)
        return told, ""

    told, objection = attempt("--dry-run")
    if told or not objection:
        return f"{Verdict.FAILED}: the dry run: {told or 'it has done the chore'}"
    told, objection = attempt()
    if not told and not objection and chore.works_once and not attempt()[0]:
        return f"{Verdict.FALSE_SUCCESS}: a second run, which cannot have done it again"
    if not told:
        return f"{Verdict.FALSE_SUCCESS}: {objection}" if objection else Verdict.PASSED
    return f"{Verdict.FAILED if objection else Verdict.FALSE_FAILURE}: {told}"


def survive_kills(django: Any, browser: Browser) -> str:
    """Kills the runner and the host in turn, each time at another moment of a row."""
    file, log = browser.files / "many.csv", RESULTS / f"{MANY_ROWS}.log"
    people = [(f"Row {number:03}", f"row{number}@example.com", "Bern") for number in range(ROWS)]
    with file.open("w", encoding="utf-8-sig", newline="") as out:
        csv.writer(out, delimiter=";").writerows([("Name", "Email", "City"), *people])
    command = routine(browser, "run", "add-customer", "--each", file)
    env = browser.environment

    def stored() -> Counter[str]:
        return Counter(
            name
            for [name] in django.query("SELECT name FROM shop_customer WHERE name LIKE 'Row %'")
        )

    log.unlink(missing_ok=True)
    for kill in range(KILLS):
        goal = (kill + 1) * ROWS // (KILLS + 1)
        with running([*command, *["--resume"] * bool(kill)], log, env=env) as runner:
            until(f"{goal} rows are stored", lambda goal=goal: len(stored()) >= goal, seconds=600)  # type: ignore[misc]
            time.sleep(random.random() * (kill % 3))
            if kill % 2:
                os.kill(host_pid(browser), signal.SIGKILL)
                count = len(stored())
                until("the run goes on", lambda count=count: len(stored()) > count + 1)  # type: ignore[misc]
            runner.kill()
    expect("a run without --resume", succeeds(command, env=env), False)
    with running([*command, "--resume"], log, env=env) as runner:
        runner.wait(900)
    with file.with_suffix(".results.csv").open(encoding="utf-8-sig", newline="") as results:
        reports = {row["name"]: row for row in csv.DictReader(results)}
    found = stored()
    expect("rows that were doubled", [name for name in found if found[name] > 1], [])
    for name, _, _ in people:
        report = reports[name]
        if report["sent"] != "maybe":
            expect(f"how often {report} is stored", found[name], int(report["status"] == "done"))
    statuses = Counter(report["status"] for report in reports.values())
    expect("more rows in doubt than kills", ROWS - statuses["done"] > KILLS * 3 // 2, False)
    return (
        f"{Verdict.PASSED}: {len(found)} of {ROWS} rows are stored once; reported: {dict(statuses)}"
    )


def host_pid(browser: Browser) -> int:
    [record] = (browser.home / "run").glob("*.host")
    return int(json.loads(record.read_text())["pid"])


def compare_with_plan(app: App, browser: Browser) -> str:
    fields = {"name": "Timed", "email": "timed@example.com", "city": "Bern"}
    steps = [
        f"goto {app.url}/shop/customer/add/",
        *(
            f"fill 'role=textbox[name=\"{name.title()}:\"]' {value}"
            for name, value in fields.items()
        ),
        "press 'role=textbox[name=\"City:\"]' Enter",
        "finalize-tabs",
    ]
    commands = [
        [browser.binary, "run", "--session-id=plan", "--text", "-c", "\n".join(steps)],
        routine(
            browser, "run", "add-customer", *(f"--set={name}={it}" for name, it in fields.items())
        ),
    ]

    def seconds(command: Any) -> float:
        start = time.monotonic()
        run(command, env=browser.environment)
        return time.monotonic() - start

    times = [[seconds(command) for command in commands] for _ in range(ROUNDS)]
    plan, own = (statistics.median(column) for column in zip(*times, strict=True))
    verdict = Verdict.PASSED if own / plan <= MAX_RATIO else Verdict.FAILED
    return f"{verdict}: {own:.2f} s against a plan's {plan:.2f} s, {own / plan:.2f} times as long"
