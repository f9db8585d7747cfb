"""One session's connection to its host, which reconnects by itself."""

import asyncio
import itertools
import logging
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias, TypedDict

from ._connection import Connection, NotSentError, encode
from ._discovery import Finder
from ._errors import TabwireError, no_browser, timed_out
from ._generated import TOOL_PREFIX
from ._options import Settings
from ._replay import Replay
from ._waits import LONGEST_MS, reply_wait

_CONNECT_ATTEMPTS = 8
_GREETING_SECONDS = 5
_RESUME_SECONDS = 0.25


class Notification(TypedDict):
    """A message about the session, such as `onCDPEvent` or `onDownloadChange`."""

    method: str
    params: dict[str, Any]


Handler: TypeAlias = Callable[[Notification], object]


class Link:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._finder = Finder(settings)
        self._scope = {"session_id": settings.session_id, "turn_id": str(uuid.uuid4())}
        self._ids = itertools.count(1)
        self._handlers: dict[object, Handler] = {}
        self._replay = Replay()
        self._connection: Connection | None = None
        self._connecting: asyncio.Task[Connection | TabwireError] | None = None
        self._resuming: asyncio.Task[None] | None = None
        self._is_closed = False

    @property
    def is_in_use(self) -> bool:
        return self._connection is not None and not self._is_closed

    async def request(self, method: str, params: Mapping[str, object]) -> Any:
        timeout_ms = min(self._settings.timeout * 1000, LONGEST_MS)
        # Tools have defaults of their own.
        timing = {} if method.startswith(TOOL_PREFIX) else {"timeoutMs": timeout_ms}
        params = {**self._scope, **timing, **params}
        request_id = next(self._ids)
        frame = encode(request_id, method, params)
        wait = reply_wait(method, params, timeout_ms)
        # The wait for a host has its own limit, so the call's time starts after it.
        await self.connection()
        is_own_session = params["session_id"] == self._settings.session_id
        choice = self._finder.choice if is_own_session else None
        if choice:
            choice.before(method)
        try:
            async with asyncio.timeout(wait):
                result = await self._exchange(request_id, frame)
        except TimeoutError:
            raise timed_out(f"the reply to {method}", wait) from None
        if choice:
            choice.after(method, params)
        if is_own_session:
            self._replay.note(method, params)
        return result

    async def connection(self) -> Connection:
        if not self._is_closed:
            if self._connection and not self._connection.is_closed:
                return self._connection
            if not self._connecting or self._connecting.done():
                self._connecting = asyncio.create_task(self._try_to_connect())
            # All callers share one attempt, and one that is cancelled does not cancel it.
            attempt = self._connecting
            await asyncio.wait([attempt])
        if self._is_closed:
            raise TabwireError("closed", "The client has been closed.")
        outcome = attempt.result()
        if isinstance(outcome, TabwireError):
            raise outcome
        return outcome

    def subscribe(self, handler: Handler) -> Callable[[], None]:
        key = object()
        self._handlers[key] = handler
        self._resume_soon()

        def unsubscribe() -> None:
            self._handlers.pop(key, None)

        return unsubscribe

    async def close(self) -> None:
        self._is_closed = True
        for task in (self._resuming, self._connecting):
            if task:
                task.cancel()
                await asyncio.wait([task])
        if self._connection:
            await self._connection.close()

    def abandon(self) -> None:
        """Closes the connection of a client that was collected, which may happen on any thread."""
        self._is_closed = True
        if self._connection:
            self._connection.abort_from_any_thread()

    async def _exchange(self, request_id: int, frame: bytes) -> Any:
        while True:
            with suppress(NotSentError):
                return await (await self.connection()).exchange(request_id, frame)

    async def _try_to_connect(self) -> Connection | TabwireError:
        """The error is returned, because asyncio logs one that no caller is left to take."""
        try:
            for _ in range(_CONNECT_ATTEMPTS):
                streams = await self._finder.connect()
                connection = Connection(streams, self._notify, self._resume_soon)
                if await self._greet(connection) and await self._restore(connection):
                    self._finder.confirm_instance()
                    previous, self._connection = self._connection, connection
                    if previous:
                        self._notify("onReconnected", {})
                    return connection
        except TabwireError as error:
            return error
        return no_browser("the host keeps closing the connection")

    async def _greet(self, connection: Connection) -> bool:
        """A dying host still accepts for a moment, so no call is risked before a ping is back.

        The ping also names the session, which makes its notifications flow.
        """
        request_id = next(self._ids)
        try:
            async with asyncio.timeout(min(_GREETING_SECONDS, self._settings.timeout)):
                await connection.exchange(request_id, encode(request_id, "ping", self._scope))
        except TabwireError as error:
            if error.kind == "outcome_unknown":
                connection.abort()
        except (NotSentError, TimeoutError):
            pass
        except asyncio.CancelledError:
            await connection.close()
            raise
        return not connection.is_closed

    async def _restore(self, connection: Connection) -> bool:
        """A new host knows nothing of the session's secrets, and would send them unmasked."""
        is_restored = False
        try:
            with suppress(NotSentError, TimeoutError):
                for method, params in self._replay.calls():
                    request_id = next(self._ids)
                    async with asyncio.timeout(self._settings.timeout):
                        await connection.exchange(request_id, encode(request_id, method, params))
                is_restored = True
        finally:
            if not is_restored:
                connection.abort()
        return is_restored

    def _notify(self, method: str, params: dict[str, Any]) -> None:
        for handler in list(self._handlers.values()):
            call_handler(handler, {"method": method, "params": params})

    def _should_resume(self) -> bool:
        is_lost = self._connection is not None and self._connection.is_closed
        return is_lost and bool(self._handlers) and not self._is_closed

    def _resume_soon(self) -> None:
        if self._should_resume() and (not self._resuming or self._resuming.done()):
            self._resuming = asyncio.create_task(self._resume())

    async def _resume(self) -> None:
        """Reconnects while no call does, so that notifications go on."""
        while self._should_resume():
            with suppress(TabwireError):
                await self.connection()
            await asyncio.sleep(_RESUME_SECONDS)


def call_handler(handler: Handler, notification: Notification) -> None:
    try:
        handler(notification)
    except Exception:
        logging.getLogger("tabwire").exception("A notification handler failed")
