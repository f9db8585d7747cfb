"""The calls whose effect a new host or browser lacks."""

from collections.abc import Mapping
from copy import deepcopy

from ._generated import COUNTED_RESTRICTIONS, REPLAYED_ON_RECONNECT


class Replay:
    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, Mapping[str, object]]] = {}

    def note(self, method: str, params: Mapping[str, object]) -> None:
        """Takes any call that has succeeded. Settings replace each other, and limits add up."""
        if method in REPLAYED_ON_RECONNECT:
            self._calls[method] = (method, deepcopy(params))
        elif method == "restrictSession":
            kept = {key: value for key, value in params.items() if key not in COUNTED_RESTRICTIONS}
            self._calls[repr(kept)] = (method, deepcopy(kept))

    def calls(self) -> list[tuple[str, Mapping[str, object]]]:
        return list(self._calls.values())
