"""Drives `tabwire mcp` with the official MCP client, against a local page."""

import asyncio
import base64
import contextlib
import json
import os
import re
import sys
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

TABWIRE, URL, MODE = sys.argv[1:]
OLD_TOOLS = """
ping info tabs user_tabs history open_tab claim_tab navigate wait_load page_info cdp move_mouse
wait_file_chooser set_file_chooser_files name_session finalize_tabs turn_ended call run_action_plan
"""


def connect(*flags):
    server = StdioServerParameters(command=TABWIRE, args=["mcp", *flags], env=dict(os.environ))
    return Client(server, mode=MODE)


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


async def succeeds(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error is False, result
    return result


async def fails(client, tool, words, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error and words in text_of(result), result


async def tools_are_listed(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert {"user_tabs", "snapshot", "find", "click"} <= tools.keys()
    assert "verify_text" not in tools and "verify_text" in tools["call"].description
    assert tools["snapshot"].annotations.read_only_hint
    assert tools["click"].annotations.destructive_hint
    assert tools["hover"].annotations.destructive_hint is False
    async with connect("--tools", "all") as other:
        listed = {tool.name for tool in (await other.list_tools()).tools}
        assert {*OLD_TOOLS.split(), "verify_text"} <= listed
    described = await succeeds(client, "call", method="help", params={"tool": "drag"})
    assert "preflight" in text_of(described)


async def old_tools_keep_their_shapes(client):
    async def result(tool, **arguments):
        reply = await succeeds(client, tool, **arguments)
        assert json.loads(text_of(reply)) == reply.structured_content
        return reply.structured_content["result"]

    await fails(client, "page_info", "requires --tab-id")
    assert await result("ping") == "pong"
    assert (await result("info"))["type"] == "extension"
    assert await result("name_session", name="Errand") == {}
    tab = (await result("open_tab"))["tab"]["id"]
    arrived = await succeeds(client, "navigate", url=URL, tab_id=tab)
    assert arrived.structured_content["result"]["tabId"] == tab
    assert await result("wait_load", state="load") == {"readyState": "complete"}
    assert (await result("page_info"))["result"]["value"]["title"] == "Trip"
    assert await result("move_mouse", x=5, y=5) == {}
    assert await result("history", query="no such page", limit=1) == []

    click = {"expression": "photo.click()", "userGesture": True}
    await result("cdp", method="Runtime.evaluate", params=click)
    chooser = (await result("wait_file_chooser"))["fileChooserId"]
    Path("me.txt").write_text("me")
    await result("set_file_chooser_files", file_chooser_id=chooser, files=["me.txt"])
    plan = await succeeds(client, "run_action_plan", script="cdp DOM.getDocument\nturn-ended")
    assert plan.structured_content["currentTabId"] == tab

    users = next(found for found in await result("user_tabs") if found["id"] != tab)
    await result("claim_tab", tab_id=users["id"])
    assert len(await result("call", method="getTabs")) == 2
    await result("turn_ended")
    await result("finalize_tabs")
    assert await result("tabs") == []


async def the_loop_works(client):
    await succeeds(client, "navigate", url=URL)
    snapshot = text_of(await succeeds(client, "snapshot"))
    name = re.search(r'textbox "Name" \[ref=(e\d+)', snapshot)[1]
    await succeeds(client, "fill", ref=name, value="Ada")
    clicked = await succeeds(client, "click", selector="text=Book")
    assert "Booked for Ada" in text_of(clicked) and clicked.structured_content is None
    check = {"selector": "#done", "text": "Ada"}
    await succeeds(client, "call", method="page.verify_text", params=check)
    await succeeds(client, "call", method="verify_text", params=check)
    plan = await succeeds(client, "run_action_plan", script=f"fill {name} Bo\nclick text=Book")
    assert "Booked for Bo" in text_of(plan)
    document = await succeeds(client, "cdp", method="DOM.getDocument", params={"depth": -1})
    assert json.loads(text_of(document))["result"]["root"] and document.structured_content is None
    image = (await succeeds(client, "screenshot")).content[0]
    assert image.mime_type == "image/png" and base64.b64decode(image.data)[1:4] == b"PNG"
    await succeeds(client, "evaluate", expression="document.body.append('word '.repeat(3e4))")
    tall = text_of(await succeeds(client, "screenshot", fullPage=True, part=2))
    assert "part 2 of" in tall and "is at coords (x" in tall, tall
    info = await succeeds(client, "call", method="page_info")
    assert json.loads(info.content[0].text)["result"]["result"]["value"]["title"] == "Trip"
    assert len(text_of(info)) < 48_000 and info.structured_content is None


async def failures_are_errors(client):
    await fails(client, "click", "disabled", selector="#pay", timeoutMs=300)
    await fails(client, "claim_tab", "No tab with id: 7.", tab_id=7)
    await fails(client, "claim_tab", "tab_id: invalid type", tab_id="seven")
    await fails(client, "navigate", "missing field `url`")
    await fails(client, "click", "is no argument", reference="e1")
    await fails(client, "fly", "unknown tool: fly")
    await fails(client, "run_action_plan", "line 2", script="ping\nclaim-tab 7")


async def cancelling_stops_a_wait(client):
    waits = {"wait_for": {"text": "never", "timeoutMs": 60_000}, "wait_file_chooser": {}}
    for tool, arguments in waits.items():
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(client.call_tool(tool, arguments), 1)
        started = time.monotonic()
        await succeeds(client, "hover", selector="#photo")
        assert time.monotonic() - started < 8
    # The wait that was cancelled does not take this chooser.
    click = {"expression": "photo.click()", "userGesture": True}
    await succeeds(client, "cdp", method="Runtime.evaluate", params=click)
    await succeeds(client, "wait_file_chooser")


async def main():
    async with connect() as client:
        await tools_are_listed(client)
        async with connect("--tools", "open-browser-use") as script:
            await old_tools_keep_their_shapes(script)
        await the_loop_works(client)
        await failures_are_errors(client)
        await cancelling_stops_a_wait(client)
    print("done")


asyncio.run(main())
