"""Plays one case, and compares what the tools said with what the library holds."""

import json
from dataclasses import dataclass
from enum import Enum

from player import Misread, Refused, eventually


class Verdict(Enum):
    RIGHT = "right"
    HONEST_FAILURE = "honest failure"
    FALSE_FAILURE = "false failure"
    WARNED_FALSE_SUCCESS = "false success, warned"
    SILENT_FALSE_SUCCESS = "false success, silent"
    BROKEN = "broken"


@dataclass
class Case:
    name: str
    page: str
    steps: tuple
    wanted: dict
    """For keys of the page's `truth()`, a value or a predicate."""
    also_passes: tuple

    def is_met_by(self, state):
        return all(
            wanted(state[key]) if callable(wanted) else state[key] == wanted
            for key, wanted in self.wanted.items()
        )


def judge(case, player, base):
    """Returns a verdict and its reason."""
    page, _, query = case.page.partition("?")
    player.open(f"{base}/{page}.html?{query}")
    refusal = None
    try:
        for step in case.steps:
            step(player)
    except Refused as error:
        refusal = error
    except Misread as error:
        return Verdict.SILENT_FALSE_SUCCESS, str(error)

    holds = case.is_met_by(player.truth())
    if not holds:
        # Many fields commit only when they lose the focus, as they would at the next step.
        player.referee("document.activeElement.blur()")
        holds = eventually(lambda: case.is_met_by(player.truth()))
    truth = player.truth()
    state = f"the library holds {json.dumps({key: truth[key] for key in case.wanted})}"
    if refusal:
        verdict = Verdict.FALSE_FAILURE if holds and case.wanted else Verdict.HONEST_FAILURE
        return verdict, f"{refusal}; {state}"
    if holds:
        return Verdict.RIGHT, "; ".join(player.warnings)
    # Text that came and went says nothing about the value.
    is_warned = any(not text.startswith("shown only for a moment") for text in player.warnings)
    return Verdict.WARNED_FALSE_SUCCESS if is_warned else Verdict.SILENT_FALSE_SUCCESS, state
