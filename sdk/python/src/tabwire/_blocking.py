"""The blocking twins of the asyncio classes, which hold the help for each call."""

from collections.abc import Callable
from typing import Self, Unpack

from . import aio
from ._client import check_handler
from ._generated import BlockingBridgeCalls, BlockingToolCalls
from ._link import Handler
from ._mailbox import Mailbox
from ._options import Options
from ._threads import Blocking, blocking


def connect(**options: Unpack[Options]) -> "Browser":
    """Finds a host and connects. With no browser running, it fails at once."""
    client = Client(**options)
    try:
        client.connect()
    except BaseException:
        client.close()
        raise
    return Browser(client)


class Client(BlockingBridgeCalls):
    """The blocking `tabwire.aio.Client`. Threads may share it."""

    _inner: aio.Client

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(aio.Client(**options))
        self.session_id = self._inner.session_id
        self._mailboxes: set[Mailbox] = set()

    connect = blocking(aio.Client.connect)
    request = blocking(aio.Client.request)
    execute_cdp = blocking(aio.Client.execute_cdp)
    run_routine = blocking(aio.Client.run_routine)

    def on_notification(self, handler: Handler) -> Callable[[], None]:
        """Calls `handler` on a thread of its own for each notification. The result unsubscribes."""
        check_handler(handler)
        mailbox = Mailbox(handler)
        self._mailboxes.add(mailbox)

        async def subscribe() -> Callable[[], None]:
            return self._inner.on_notification(mailbox.put)

        stop_listening = self._run(subscribe())

        def unsubscribe() -> None:
            stop_listening()
            mailbox.close()
            self._mailboxes.discard(mailbox)

        return unsubscribe

    def finish(self) -> None:
        """Ends the session and disconnects. Tabs that were handed off or delivered stay open."""
        self.__exit__(None, None, None)

    def close(self) -> None:
        """Disconnects, and leaves the tabs open."""
        self._close_mailboxes()
        self._run(self._inner.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, type_: object, error: BaseException | None, trace: object) -> None:
        self._close_mailboxes()
        self._run(self._inner.__aexit__(type_, error, trace))

    def _close_mailboxes(self) -> None:
        for mailbox in list(self._mailboxes):
            mailbox.close()


class Browser(Blocking):
    """One session's view of the browser. Leaving a `with` block calls `finish`."""

    _inner: aio.Browser

    def __init__(self, client: Client) -> None:
        super().__init__(aio.Browser(client._inner))
        self.client = client
        self.page = Page(self._inner.page)

    def new_tab(self, url: str | None = None) -> "Tab":
        """Opens a background tab, and loads `url` if it is given."""
        return Tab(self._run(self._inner.new_tab(url)))

    def tab(self, tab_id: int) -> "Tab":
        """A tab that is already in the session."""
        return Tab(self._inner.tab(tab_id))

    def finish(self) -> None:
        """Ends the session and disconnects. Tabs that were handed off or delivered stay open."""
        self.client.finish()

    def close(self) -> None:
        """Disconnects, and leaves the tabs open."""
        self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, type_: object, error: BaseException | None, trace: object) -> None:
        self.client.__exit__(type_, error, trace)


class Page(BlockingToolCalls):
    """The blocking `tabwire.aio.Page`."""


class Tab(Blocking):
    """One of the session's tabs."""

    _inner: aio.Tab

    def __init__(self, inner: aio.Tab) -> None:
        super().__init__(inner)
        self.id = inner.id
        self.page = Page(inner.page)

    @property
    def playwright(self) -> Self:
        """The tab itself, for programs written for Open Browser Use."""
        return self

    goto = blocking(aio.Tab.goto)
    wait_for_load_state = blocking(aio.Tab.wait_for_load_state)
    wait_for_timeout = blocking(aio.Tab.wait_for_timeout)
    evaluate = blocking(aio.Tab.evaluate)
    title = blocking(aio.Tab.title)
    url = blocking(aio.Tab.url)
    dom_snapshot = blocking(aio.Tab.dom_snapshot)
    close = blocking(aio.Tab.close)

    def locator(self, selector: str) -> "Locator":
        """The first element that matches a CSS selector, looked up when it is used."""
        return Locator(self._inner.locator(selector))


class Locator(Blocking):
    """The first element that matches a CSS selector."""

    inner_text = blocking(aio.Locator.inner_text)
