"""Work in the Chrome that the user is signed in to, through a running tabwire host.

These classes block. `tabwire.aio` has the same ones for asyncio. This package finds the host and
makes typed calls. It must not know how pages are read.
"""

from . import aio, types
from ._blocking import Browser, Client, Locator, Page, Tab, connect
from ._errors import TabwireError
from ._link import Notification

# The names that programs for Open Browser Use import.
OpenBrowserUseClient = Client
connect_open_browser_use = connect

__all__ = [
    "Browser",
    "Client",
    "Locator",
    "Notification",
    "OpenBrowserUseClient",
    "Page",
    "Tab",
    "TabwireError",
    "aio",
    "connect",
    "connect_open_browser_use",
    "types",
]
