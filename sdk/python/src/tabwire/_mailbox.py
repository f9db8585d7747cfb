"""Hands notifications to a handler on a thread of its own, so that it may block and make calls."""

import threading
from collections import deque

from ._link import Handler, Notification, call_handler

_CAPACITY = 1024


class Mailbox:
    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._changed = threading.Condition()
        self._queue: deque[Notification] = deque(maxlen=_CAPACITY)
        self._dropped = 0
        self._is_closed = False
        threading.Thread(target=self._deliver, name="tabwire-handler", daemon=True).start()

    def put(self, notification: Notification) -> None:
        with self._changed:
            self._dropped += len(self._queue) == _CAPACITY
            self._queue.append(notification)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _deliver(self) -> None:
        while notification := self._take():
            call_handler(self._handler, notification)

    def _take(self) -> Notification | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._is_closed)
            if self._is_closed:
                return None
            if not self._dropped:
                return self._queue.popleft()
            count, self._dropped = self._dropped, 0
            return {"method": "onEventsDropped", "params": {"count": count}}
