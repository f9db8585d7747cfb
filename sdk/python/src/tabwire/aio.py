"""The asyncio interface. Use each client in one event loop."""

from ._browser import Browser, Locator, Page, Tab, connect
from ._client import Client

__all__ = ["Browser", "Client", "Locator", "Page", "Tab", "connect"]
