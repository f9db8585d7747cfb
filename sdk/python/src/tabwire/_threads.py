"""Runs the asyncio implementation on a thread of its own, for callers that block."""

import asyncio
import functools
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._errors import TabwireError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Blocking:
    """Wraps an object of `tabwire.aio`."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._process = os.getpid()

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        if self._process != os.getpid():
            work.close()
            raise TabwireError("closed", "A client cannot be used after a fork. Make a new one.")
        future = asyncio.run_coroutine_threadsafe(work, _loop_of(self._process))
        try:
            return future.result()
        finally:
            # After Ctrl+C, a request that still waits for its turn must not be sent.
            future.cancel()


def blocking(
    method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Blocking, Arguments], Result]:
    """The blocking twin of an asyncio method, with the same signature and help."""

    @functools.wraps(method)
    def twin(self: Blocking, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self._run(method(self._inner, *args, **kwargs))

    return twin


_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, because threads do not survive a fork."""
    if process not in _loops:
        if sys.platform == "win32":
            # Jupyter makes the selector loop the default, and that cannot open a named pipe.
            loop = asyncio.ProactorEventLoop()
        else:
            loop = asyncio.new_event_loop()
        if _loops.setdefault(process, loop) is loop:
            threading.Thread(target=loop.run_forever, name="tabwire", daemon=True).start()
        else:
            loop.close()
    return _loops[process]
