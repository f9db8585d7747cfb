"""The low-level asyncio client."""

import inspect
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Self, Unpack

from . import _routines
from ._errors import TabwireError
from ._generated import BridgeCalls
from ._link import Handler, Link
from ._options import Options, Settings
from .types import Keep


class Client(BridgeCalls):
    """Calls methods in one session. It connects at the first call, and calls may overlap.

    When the host restarts, it reconnects to the same profile. A call that was in flight fails as
    `outcome_unknown`, and is not sent again. Leaving a `with` block calls `finish`.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        settings = Settings(**options)
        self.session_id = settings.session_id
        self.timeout = settings.timeout
        self._settings = settings
        self._link = Link(settings)
        weakref.finalize(self, self._link.abandon)

    async def connect(self) -> None:
        """Connects now. With no browser running, it fails at once."""
        await self._link.connection()

    async def request(self, method: str, params: Mapping[str, object] | None = None) -> Any:
        """Calls any method. `session_id` and `turn_id` are added unless they are there."""
        if not isinstance(method, str) or not isinstance(params, Mapping | None):
            raise TabwireError("invalid_params", "method must be a string, and params a mapping")
        return await self._link.request(method, params or {})

    async def execute_cdp(
        self,
        tab_id: int,
        method: str,
        params: Mapping[str, object] | None = None,
        *,
        timeout_ms: float | None = None,
    ) -> Any:
        """Sends a CDP command to a tab, and returns its result."""
        command = {"target": {"tabId": tab_id}, "method": method}
        optional = {"commandParams": params, "timeoutMs": timeout_ms}
        return await self._call("executeCdp", command, optional)

    async def run_routine(
        self, name: str, inputs: _routines.Inputs | None = None, *, dry_run: bool = False
    ) -> dict[str, Any]:
        """Runs a routine in this session, and returns its outcome, with `outputs`.

        If it stops after it may have sent something, the error's kind is `outcome_unknown`.
        """
        return await _routines.run(self._settings, name, inputs or {}, dry_run)

    def on_notification(self, handler: Handler) -> Callable[[], None]:
        """Calls `handler` in the event loop for each notification. The result unsubscribes."""
        check_handler(handler)
        return self._link.subscribe(handler)

    async def finish(self) -> None:
        """Closes the session's tabs, gives back claimed ones, and disconnects.

        Tabs that were handed off or delivered stay open.
        """
        try:
            if self._link.is_in_use:
                keep: list[Keep] = [
                    {"tabId": tab["id"], "status": "handoff"}
                    for session in await self.list_sessions()
                    for tab in session["tabs"]
                    if session["id"] == self.session_id and tab["handedOff"]
                ]
                await self.finalize_tabs(keep)
        finally:
            await self.close()

    async def close(self) -> None:
        """Disconnects, and leaves the tabs open."""
        await self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        try:
            await self.finish()
        except TabwireError as failure:
            if error is None:
                raise
            error.add_note(f"The session's tabs may still be open: {failure}")

    async def _send(self, method: str, params: Mapping[str, object]) -> Any:
        return await self.request(method, params)


def check_handler(handler: Handler) -> None:
    if not callable(handler) or inspect.iscoroutinefunction(handler):
        hint = "to await something, start a task from it"
        raise TabwireError("invalid_params", "A handler must be a plain function.", hint)
