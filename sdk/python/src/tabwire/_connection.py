"""One socket connection: pipelined requests out, replies and notifications in."""

import asyncio
import json
import os
import struct
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from ._errors import TabwireError, from_reply
from ._generated import MAX_MESSAGE_BYTES
from ._json import as_object, parse_object

Streams: TypeAlias = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_LENGTH = struct.Struct("=I")

# asyncio holds tasks weakly, and one that is collected while it waits is logged as a fault.
_READERS: set[asyncio.Task[None]] = set()


class NotSentError(Exception):
    """The connection broke before the whole request was written, so it had no effect."""


class Connection:
    def __init__(
        self,
        streams: Streams,
        on_notification: Callable[[str, dict[str, Any]], None],
        on_close: Callable[[], None],
    ) -> None:
        self._reader, self._writer = streams
        self._on_notification = on_notification
        self._on_close = on_close
        self._turn_to_write = asyncio.Lock()
        # None in place of a reply means that the connection was lost.
        self._waiting: dict[int, asyncio.Future[dict[str, Any] | None]] = {}
        self._reading = asyncio.create_task(self._read())
        _READERS.add(self._reading)
        self._reading.add_done_callback(_READERS.discard)

    @property
    def is_closed(self) -> bool:
        return self._writer.is_closing()

    async def exchange(self, request_id: int, frame: bytes) -> Any:
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            await self._write(frame)
            message = await reply
        finally:
            del self._waiting[request_id]
        if message is None:
            raise TabwireError(
                "outcome_unknown",
                "The connection to the host was lost during the call: outcome unknown.",
                "the call was not sent again; check the tab's state before you repeat it",
            )
        if message.get("error") is not None:
            raise from_reply(message["error"])
        if "result" not in message:
            raise TabwireError("reply", "The host's reply has neither a result nor an error.")
        return message["result"]

    def abort(self) -> None:
        if not self.is_closed:
            self._writer.transport.abort()

    def abort_from_any_thread(self) -> None:
        # If the loop has ended, so has the connection.
        with suppress(RuntimeError):
            self._reading.get_loop().call_soon_threadsafe(self.abort)

    async def close(self) -> None:
        self.abort()
        await asyncio.wait([self._reading])

    async def _write(self, frame: bytes) -> None:
        # The transport takes a whole frame at once, so a caller that gives up cannot cut one short.
        async with self._turn_to_write:
            with suppress(OSError):
                await self._writer.drain()
            if not self.is_closed:
                self._writer.write(frame)
            if self.is_closed:
                raise NotSentError

    async def _read(self) -> None:
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                while True:
                    (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
                    if length > MAX_MESSAGE_BYTES:
                        break
                    self._deliver(await self._reader.readexactly(length))
        finally:
            self.abort()
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_result(None)
        self._on_close()

    def _deliver(self, body: bytes) -> None:
        match message := parse_object(body):
            case {"id": int(request_id)}:
                if (reply := self._waiting.get(request_id)) and not reply.done():
                    reply.set_result(message)
            case {"method": str(method)}:
                self._on_notification(method, as_object(message.get("params")))


def encode(request_id: int, method: str, params: Mapping[str, object]) -> bytes:
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    try:
        text = json.dumps(request, allow_nan=False, ensure_ascii=False, default=os.fspath)
    except (TypeError, ValueError, RecursionError) as cause:
        message = f"The params of {method} cannot be written as JSON: {cause}"
        raise TabwireError("invalid_params", message) from None
    # UTF-8 cannot hold a lone surrogate, and Python's escape for one is also JSON's.
    body = text.encode(errors="backslashreplace")
    if len(body) > MAX_MESSAGE_BYTES:
        message = f"The request is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB."
        raise TabwireError("limit_exceeded", message, "send the data in parts")
    return _LENGTH.pack(len(body)) + body


async def open_socket(path: str) -> Streams | None:
    """None if nothing listens there. Another user's socket is refused."""
    try:
        return await _open(path)
    except (ConnectionRefusedError, ConnectionResetError, FileNotFoundError):
        return None
    except (OSError, ValueError) as cause:
        hint = "run `tabwire doctor` to see why"
        raise TabwireError("connect", f"Cannot connect to {path}: {cause}.", hint) from None


if sys.platform == "win32":

    async def _open(path: str) -> Streams:
        loop = asyncio.get_running_loop()
        if not isinstance(loop, asyncio.ProactorEventLoop):
            raise OSError(
                "a named pipe needs asyncio's ProactorEventLoop; in Jupyter, use the blocking API"
            )
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await loop.create_pipe_connection(lambda: protocol, path)
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)

else:

    async def _open(path: str) -> Streams:
        if os.stat(path).st_uid != os.geteuid():
            raise PermissionError("it belongs to another user")
        return await asyncio.open_unix_connection(path)
