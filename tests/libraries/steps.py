"""What a case can do. Each function returns a step, which takes a `Player`.

A target is a pattern for the start of a snapshot line, `role "name`. Where a step takes several,
it uses the first that the snapshot has.
"""

import re
from itertools import zip_longest
from pathlib import Path

from player import Misread, Refused

SAYS_PARTIAL = "more|virtual|scroll|partial|truncat|rowcount|rows|only|left out|not shown"


def fill(value, *target):
    return lambda player: player.attempt("fill", ref=player.ref(*target), value=value)


def fill_and_save(value, *target):
    def step(player):
        fields = [{"ref": player.ref(*target), "value": value}]
        player.attempt("fill_form", fields=fields, submit={"ref": player.ref('button "Save')})

    return step


def choose(option, *target):
    return lambda player: player.attempt("choose_option", ref=player.ref(*target), option=option)


def click(*target):
    return lambda player: player.attempt("click", ref=player.ref(*target))


def double_click(*target):
    return lambda player: player.attempt("double_click", target={"ref": player.ref(*target)})


def press(key):
    return lambda player: player.attempt("press", key=key)


def drag(source, goal):
    def step(player):
        ends = {"from": {"ref": player.ref(source)}, "to": {"ref": player.ref(goal)}}
        player.attempt("drag", **ends)

    return step


def draw_line(*target):
    def step(player):
        box = player.call("inspect", ref=player.ref(*target))["box"]
        start, end = (
            {
                "coords": {
                    "x": box["x"] + box["width"] * share,
                    "y": box["y"] + box["height"] * share,
                }
            }
            for share in (0.2, 0.8)
        )
        player.attempt("drag", **{"from": start, "to": end})

    return step


def upload(name, *target):
    def step(player):
        file = Path.home() / name
        file.write_text("hello")
        player.attempt("upload_file", ref=player.ref(*target), path=str(file))

    return step


def result_has(text, action):
    def step(player):
        if text not in str(action(player)):
            raise Refused(f"the result does not have {text!r}")

    return step


def snapshot_has(text):
    def step(player):
        if text not in player.snapshot():
            raise Refused(f"the snapshot does not have {text!r}")

    return step


def snapshot_or_reading_has(text):
    def step(player):
        if text not in player.snapshot() + player.read():
            raise Refused(f"neither the snapshot nor the reading has {text!r}")

    return step


def extracts_all(player):
    """`extract` gives the rows that the page's `allRows()` has, under the same names."""
    result = player.call("extract", all=True)
    if not result["complete"]:
        raise Refused(result["reason"])
    wanted = player.referee("allRows()")
    rows = [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]
    for row, wanted_row in zip_longest(rows, wanted, fillvalue={}):
        if {name: row.get(name) for name in wanted[0]} != wanted_row:
            raise Misread(f"the row {row} is not the library's {wanted_row}")


def reads_up_to(last):
    """The reading has the end of the content, or says that there is more."""

    def step(player):
        text = player.read()
        if last not in text and not re.search(SAYS_PARTIAL, text, re.IGNORECASE):
            raise Misread(f"the reading ends before {last!r}, and does not say so")

    return step
