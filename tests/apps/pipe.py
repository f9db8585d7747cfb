"""Chromium's debugging pipe."""

import json
import socket
from itertools import count
from typing import Any


class Pipe:
    def __init__(self, pipe: socket.socket) -> None:
        self._pipe, self._ids, self._unread = pipe, count(1), b""
        pipe.settimeout(60)

    def send(self, method: str, session: str = "", **params: Any) -> Any:
        command = {"id": next(self._ids), "method": method, "params": params}
        text = json.dumps(command | ({"sessionId": session} if session else {}))
        self._pipe.sendall(text.encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                more = self._pipe.recv(65536)
                assert more, "Chromium has ended"
                self._unread += more
            message, _, self._unread = self._unread.partition(b"\0")
            reply = json.loads(message)
            if reply.get("method") == "Target.detachedFromTarget":
                assert reply["params"]["sessionId"] != session, "its page has closed"
            if reply.get("id") == command["id"]:
                assert "result" in reply, reply
                return reply["result"]
