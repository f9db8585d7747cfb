"""How long to wait for a reply: longer than the host does, since its timeout names the cause."""

from collections.abc import Mapping
from typing import TypeGuard

from ._json import as_list, as_object

TOOL_PREFIX = "page."
LONGEST_MS = 2**31 - 1
_GRACE_MS = 500
_LONGEST_TOOL_DEFAULT_MS = 30_000
_ASK_USER_DEFAULT_MS = 300_000
_GATHERING_MS = 3000


def reply_wait(method: str, params: Mapping[str, object], default_ms: float) -> float:
    """In seconds."""
    if method.startswith(TOOL_PREFIX):
        usual = _ASK_USER_DEFAULT_MS if method == "page.ask_user" else _LONGEST_TOOL_DEFAULT_MS
        wait = max(default_ms, _tool_ms(params, usual))
    else:
        wait = _millis(params.get("timeoutMs"), default_ms)
    return min(wait + _GRACE_MS, LONGEST_MS) / 1000


def is_positive(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and value > 0


def _tool_ms(arguments: Mapping[str, object], inherited_ms: float) -> float:
    """`timeoutMs` applies anew to each field of a form, and to each tool inside another."""
    each = _millis(arguments.get("timeoutMs"), inherited_ms)
    rounds = 1 + len(as_list(arguments.get("fields"))) + ("submit" in arguments)
    steps = [*as_list(arguments.get("calls")), arguments.get("action")]
    inner = sum(_tool_ms(as_object(as_object(step).get("args")), each) for step in steps if step)
    return rounds * (each + _GATHERING_MS) + _millis(arguments.get("durationMs"), 0) + inner


def _millis(value: object, default: float) -> float:
    return min(value, LONGEST_MS) if is_positive(value) else default
