"""Plays the library cases, each in a session of its own.

Usage: run.py URL SESSION_PREFIX [CASE_PREFIX...], where URL serves the bundled pages.
"""

import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from cases import CASES
from judge import Verdict, judge
from player import Player

SESSIONS = 2
# A warning that comes with right results teaches a model to ignore warnings.
MAX_RIGHT_WITH_WARNING = 3


def play(case, base, session_prefix):
    """Returns the verdict, whether it passes, and whether it is right with a warning."""
    with Player(session_prefix + case.name, expects_refusal=bool(case.also_passes)) as player:
        try:
            verdict, reason = judge(case, player, base)
        except (AssertionError, LookupError):
            verdict, reason = Verdict.BROKEN, traceback.format_exc()
    passes = verdict is Verdict.RIGHT or verdict in case.also_passes
    is_noisy = verdict is Verdict.RIGHT and bool(player.warnings)
    if not passes:
        lines = [f"FAILED {case.name}: {verdict.value}: {reason}", *player.log]
        sys.stderr.write("\n    ".join(line[:600] for line in lines) + "\n")
    elif is_noisy:
        sys.stdout.write(f"{case.name} is right, with a warning: {reason}\n")
    return verdict, passes, is_noisy


def main(base, session_prefix, *prefixes):
    for prefix in prefixes:
        assert any(case.name.startswith(prefix) for case in CASES), f"no case is named {prefix}*"
    cases = [case for case in CASES if case.name.startswith(prefixes or "")]
    start = time.monotonic()
    with ThreadPoolExecutor(SESSIONS) as pool:
        verdicts, passes, noisy = zip(
            *pool.map(lambda case: play(case, base, session_prefix), cases)
        )
    tally = "; ".join(f"{kind.value}: {n}" for kind, n in Counter(verdicts).most_common())
    failed = [case.name for case, passed in zip(cases, passes) if not passed]
    print(
        f"Libraries: {sum(passes)} of {len(cases)} cases pass in {time.monotonic() - start:.0f} s"
        f" ({tally}). Right with a warning: {sum(noisy)}.",
        *(["Failed:", *failed] if failed else []),
    )
    if is_too_noisy := sum(noisy) > MAX_RIGHT_WITH_WARNING:
        print(
            f"At most {MAX_RIGHT_WITH_WARNING} right results may carry a warning", file=sys.stderr
        )
    return 1 if failed or is_too_noisy else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
