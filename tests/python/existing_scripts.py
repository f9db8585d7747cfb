"""What people's Open Browser Use scripts do, with that project's own SDK, against a local page."""

import json
import os
import sys
from pathlib import Path

from open_browser_use import OpenBrowserUseClient, connect_open_browser_use

URL, UPLOAD = sys.argv[1:]
ACTIVE = Path(os.environ["TABWIRE_SOCKET_DIR"], "active.json")
SOCKET = json.loads(ACTIVE.read_text())["socketPath"]


def click(client, tab_id, x, y):
    for kind in ("mousePressed", "mouseReleased"):
        event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
        client.execute_cdp(tab_id, "Input.dispatchMouseEvent", event)


def high_level():
    browser = connect_open_browser_use(socket_path=SOCKET, session_id="high")
    browser.client.name_session("Issue scan")
    tab = browser.new_tab()
    tab.goto(URL, wait_until="domcontentloaded")
    tab.playwright.wait_for_load_state(state="domcontentloaded", timeout=15)
    tab.playwright.wait_for_timeout(10)
    assert "Three open issues" in tab.playwright.locator("body").inner_text(timeout_ms=10000)
    assert (tab.title(), tab.url()) == ("Issues", URL)

    # The SDK attaches once and remembers that, so the next turn depends on attaching by itself.
    browser.client.turn_ended()
    assert "Three open issues" in tab.playwright.dom_snapshot()
    browser.client.finalize_tabs([])
    browser.close()


def low_level():
    client = OpenBrowserUseClient(socket_path=SOCKET, session_id="low")
    client.name_session("Task")
    tab_id = client.create_tab()["id"]
    assert "frameId" in client.execute_cdp(tab_id, "Page.navigate", {"url": URL})
    command = {"method": "Runtime.evaluate", "commandParams": {"expression": "location.href"}}
    reply = client.request("executeCdp", {"target": {"tabId": tab_id}, **command})
    assert reply["result"]["value"] == URL
    client.finalize_tabs([])
    client.close()


def files():
    browser = connect_open_browser_use(socket_path=SOCKET, session_id="files")
    client, tab = browser.client, browser.new_tab(URL)
    heard = []
    client.on_notification(lambda event: heard.append(event["method"]))

    client.move_mouse(tab.id, 20, 10)
    click(client, tab.id, 20, 10)
    chooser = client.wait_for_file_chooser(tab.id)
    client.set_file_chooser_files(chooser["fileChooserId"], [UPLOAD])
    read = "document.querySelector('input').files[0].text()"
    assert tab.evaluate(read, await_promise=True) == "up"

    click(client, tab.id, 20, 60)
    download = client.wait_for_download(tab.id)
    assert Path(client.download_path(download["downloadId"])["path"]).read_text() == "1,2,3"
    assert {"onCDPEvent", "onDownloadChange"} <= set(heard)

    client.write_clipboard_text(tab.id, "copied")
    assert client.read_clipboard_text(tab.id) == {"text": "copied"}
    client.finalize_tabs([])
    browser.close()


for flow in (high_level, low_level, files):
    flow()
    print(flow.__name__.replace("_", " "))
