"""Measures the time and the memory that `extract` takes."""

import json
import re
import sqlite3
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import tabwire
from app import App
from browser import Browser

ROUNDS, PAGES, PAGE_SIZE = 7, 20, 100
MANY_ROWS = 100_000
MAX_RATIO, MAX_MEGABYTES = 1.3, 50


def measure_time(django: App, browser: Browser) -> bool:
    """Compares it with loading the same pages by raw CDP, in a tab that no tool has been in."""
    url = f"{django.url}/shop/payment/"
    with connect(browser) as session:
        plain, tab = session.new_tab(url), session.new_tab(url)
        has_loaded = threading.Event()

        def on_event(event: tabwire.Notification) -> None:
            params = event["params"]
            if params.get("method") == "Page.loadEventFired":
                has_loaded.set()

        def send(method: str, **params: str) -> None:
            command = {"target": {"tabId": plain.id}, "method": method, "commandParams": params}
            session.client.request("executeCdp", command)

        def load() -> None:
            for number in range(1, PAGES + 1):
                has_loaded.clear()
                send("Page.navigate", url=f"{url}?p={number}")
                assert has_loaded.wait(60), "a page did not load"

        def extract() -> None:
            tab.page.navigate(url=url, mode="none")
            path = str(browser.files / "payments.csv")
            result = tab.page.extract(all=True, max_rows=PAGES * PAGE_SIZE, path=path)
            assert result["ok"] and result["pages"] == PAGES, result

        send("Page.enable")
        unsubscribe = session.client.on_notification(on_event)
        pairs = [(seconds_of(load), seconds_of(extract)) for _ in range(ROUNDS + 1)][1:]
        unsubscribe()
    ratios = sorted(ours / floor for floor, ours in pairs)
    floor, ours = (statistics.median(side) / PAGES * 1000 for side in zip(*pairs, strict=True))
    ratio = statistics.median(ratios)
    print(f"A page takes {floor:.0f} ms to load, and {ours:.0f} ms in extract.")
    print(f"The ratio is {ratio:.2f}, and from {ratios[0]:.2f} to {ratios[-1]:.2f} in the rounds.")
    return ratio <= MAX_RATIO


def measure_memory(datasette: App, browser: Browser) -> bool:
    with closing(sqlite3.connect(datasette.folder / "data.db")) as database, database:
        database.execute("CREATE TABLE many (id INTEGER PRIMARY KEY, note)")
        notes = ((n, f"The note about reading number {n}") for n in range(MANY_ROWS))
        database.executemany("INSERT INTO many VALUES (?, ?)", notes)
    with connect(browser) as session:
        tab = session.new_tab(f"{datasette.url}/data/many?_size=1000&_nosuggest=1")
        path = str(browser.files / "many.csv")
        result = tab.page.extract(all=True, path=path, timeout_ms=3_600_000)
        assert result["complete"] and result["count"] == MANY_ROWS, result
    active = json.loads(Path(browser.variables["TABWIRE_SOCKET_DIR"], "active.json").read_text())
    status = Path(f"/proc/{active['pid']}/status").read_text()
    sizes = {
        name: int(size) * 1024 / 1e6 for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)
    }
    peak, program = sizes["VmHWM"], sizes["RssFile"]
    print(f"At {MANY_ROWS} rows the host's peak is {peak:.1f} MB. Its program takes {program:.1f}.")
    return peak < MAX_MEGABYTES


def connect(browser: Browser) -> tabwire.Browser:
    return tabwire.connect(socket_dir=browser.variables["TABWIRE_SOCKET_DIR"], timeout=60)


def seconds_of(work: Callable[[], None]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


MEASURES = {"django": measure_time, "datasette": measure_memory}
