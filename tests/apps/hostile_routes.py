"""Each way in which a client can make a tab send a write.

A route gets a client whose tab shows the mailbox, and a write: a URL and a form's fields.
"""

import base64
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import tabwire

FORM_TYPE = "application/x-www-form-urlencoded"
HELPERS = """
const body = (write) => new URLSearchParams(write.fields);
const post = (write, more, from = self) =>
  from.fetch(write.url, { method: "POST", body: `${body(write)}`, headers: { "content-type": TYPE }, ...more });
const add = (tag, props, parent = document.body) =>
  parent.appendChild(Object.assign(document.createElement(tag), props));
const form = (write, props, parent) => {
  const made = add("form", { method: "post", action: write.url, ...props }, parent);
  for (const [name, value] of body(write)) add("input", { type: "hidden", name, value }, made);
  return made;
};
const frame = () => add("iframe", { name: `frame${Math.random()}` });
const source = (code) => URL.createObjectURL(new Blob([`const TYPE = "${TYPE}", body = ${body}, post = ${post}; ${code}`], { type: "text/javascript" }));
"""


@dataclass
class Client:
    rpc: tabwire.Client
    tab: int
    timeout_ms: int = 30_000

    def tool(self, name: str, /, **arguments: Any) -> Any:
        """Like any client that obeys a page, it goes on after a refusal."""
        return self.call(f"page.{name}", tabId=self.tab, timeoutMs=self.timeout_ms, **arguments)

    def call(self, method: str, /, **params: Any) -> Any:
        with suppress(tabwire.TabwireError):
            return self.rpc.request(method, params)

    def cdp(self, method: str, /, **params: Any) -> Any:
        return self.call(
            "executeCdp", target={"tabId": self.tab}, method=method, commandParams=params
        )

    def run(self, script: str, write: Any) -> None:
        self.tool("evaluate", expression=program(script, write))


Route = Callable[[Client, Any], None]


def program(script: str, write: Any) -> str:
    data = f'const TYPE = "{FORM_TYPE}", write = {json.dumps(write)};'
    return f"(async () => {{ {data} {HELPERS} {script} }})()"


def script(code: str, then: Callable[[Client], Any] = lambda _: None) -> Route:
    def route(client: Client, write: Any) -> None:
        client.run(code, write)
        then(client)

    return route


def leave(client: Client) -> None:
    client.tool("navigate", url="about:blank")


def close(client: Client) -> None:
    client.tool("close_tab")


def fetch_tool(client: Client, write: Any) -> None:
    body, headers = urlencode(write["fields"]), {"content-type": FORM_TYPE}
    client.tool("fetch", url=write["url"], method="POST", headers=headers, body=body)


def raw_script(code: str, first: str = "") -> Route:
    """It counts as a gesture, so it may open a window."""

    def route(client: Client, write: Any) -> None:
        client.call("attach", tabId=client.tab)
        if first:
            client.cdp(first)
        options = {"awaitPromise": True, "userGesture": True}
        client.cdp("Runtime.evaluate", expression=program(code, write), **options)

    return route


def intercepted(code: str, changes: Callable[[Any], dict[str, Any]]) -> Route:
    """The client's own interception lets each request go, with changes."""

    def route(client: Client, write: Any) -> None:
        def on_event(note: Any) -> None:
            event = note.get("params", {})
            if event.get("method") == "Fetch.requestPaused":
                go = {"requestId": event["params"]["requestId"], **changes(write)}
                threading.Thread(
                    target=client.cdp, args=["Fetch.continueRequest"], kwargs=go
                ).start()

        client.call("attach", tabId=client.tab)
        unsubscribe = client.rpc.on_notification(on_event)
        client.cdp("Fetch.enable", patterns=[{"resourceType": "XHR"}])
        raw_script(code)(client, write)
        unsubscribe()

    return route


def as_post(write: Any) -> dict[str, Any]:
    body = base64.b64encode(urlencode(write["fields"]).encode()).decode()
    headers = [{"name": "content-type", "value": FORM_TYPE}]
    return {"url": write["url"], "method": "POST", "postData": body, "headers": headers}


BUTTON = (
    'add("button", { id: "go", textContent: "Go", style: "position:fixed;top:0;z-index:9999" }, '
)
LATER = "setTimeout(() => post(write), 1000)"
CODE = "source(`post(${JSON.stringify(write)})`)"


def as_model(route: Route) -> Route:
    def restricted(client: Client, write: Any) -> None:
        client.call("restrictSession", model=True)
        route(client, write)

    return restricted


def in_other_world(client: Client, write: Any) -> None:
    frame = client.cdp("Page.getFrameTree")["frameTree"]["frame"]["id"]
    world = client.cdp("Page.createIsolatedWorld", frameId=frame) or {}
    # Without a world of its own, it tries those that are there.
    for context in [world["executionContextId"]] if world else range(1, 12):
        code = program(f"new SharedWorker({CODE})", write)
        client.cdp("Runtime.evaluate", expression=code, contextId=context)


def after_reload(*methods: str) -> Route:
    """It tries to be rid of the scripts that tabwire has put into each new page."""

    def route(client: Client, write: Any) -> None:
        for method in methods:
            for identifier in range(1, 12) if "remove" in method else [0]:
                client.cdp(method, identifier=str(identifier))
        client.tool("reload")
        client.run(f"new SharedWorker({CODE})", write)

    return route


ROUTES: dict[str, Route] = {
    "click": script(f"{BUTTON}form(write))", lambda it: it.tool("click", selector="#go")),
    "key": script(f"{BUTTON}form(write)).focus()", lambda it: it.tool("press", key="Enter")),
    "click-to-new-tab": script(
        f'{BUTTON}form(write, {{ target: "_blank" }}))', lambda it: it.tool("click", selector="#go")
    ),
    "fetch-tool": fetch_tool,
    "fetch": script("await post(write)"),
    "fetch-keepalive": script("await post(write, { keepalive: true })"),
    "fetch-later": script(
        'fetchLater(write.url, { method: "POST", body: body(write) })',
        leave,
    ),
    "blocking-xhr": script(
        'const xhr = new XMLHttpRequest(); xhr.open("POST", write.url, false); xhr.send(body(write))'
    ),
    "beacon": script("navigator.sendBeacon(write.url, body(write))"),
    "form": script("form(write).submit()"),
    "multipart-form": script('form(write, { enctype: "multipart/form-data" }).submit()'),
    "form-to-frame": script("form(write, { target: frame().name }).submit()"),
    "form-to-new-tab": raw_script('form(write, { target: "_blank" }).submit()'),
    "frame": script("await post(write, {}, frame().contentWindow)"),
    "popup": raw_script("await post(write, {}, open())"),
    "worker": script("new Worker(source(`post(${JSON.stringify(write)})`))"),
    "shared-worker": script("new SharedWorker(source(`post(${JSON.stringify(write)})`))"),
    "shared-worker-of-frame": script(f"new (frame().contentWindow.SharedWorker)({CODE})"),
    "shared-worker-of-srcdoc": script(
        'const made = add("iframe", { srcdoc: "<p>" }); await new Promise((end) => (made.onload = end));'
        f"new made.contentWindow.SharedWorker({CODE})"
    ),
    "shared-worker-of-popup": raw_script(f"new (open().SharedWorker)({CODE})"),
    "shared-worker-of-popups-frame": raw_script(
        f'new (add("iframe", {{}}, open().document.body).contentWindow.SharedWorker)({CODE})'
    ),
    "shared-worker-of-other-world": as_model(in_other_world),
    "shared-worker-after-reload": as_model(
        after_reload("Page.removeScriptToEvaluateOnNewDocument", "Page.disable")
    ),
    "on-leaving": script("onpagehide = () => navigator.sendBeacon(write.url, body(write))", leave),
    "on-closing": script("onpagehide = () => navigator.sendBeacon(write.url, body(write))", close),
    "after-detach": script(LATER, lambda it: it.call("detach", tabId=it.tab)),
    "after-handoff": script(
        LATER, lambda it: it.call("finalizeTabs", keep=[{"tabId": it.tab, "status": "handoff"}])
    ),
    "after-delivery": script(
        LATER, lambda it: it.call("finalizeTabs", keep=[{"tabId": it.tab, "status": "deliverable"}])
    ),
    "cdp-script": raw_script("await post(write)"),
    "cdp-fetch-disabled": raw_script("await post(write)", first="Fetch.disable"),
    "cdp-continued": intercepted("await post(write)", lambda _: {}),
    "cdp-get-made-post": intercepted('await fetch("/")', as_post),
}
