"""The person's own mouse and keyboard, which are xdotool's."""

import base64
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from browser import Browser
from processes import run, until

# Where an element is on the screen, once it is in view and nothing covers it.
PLACE = """(selector, text) => {
  if (document.visibilityState !== "visible" || document.readyState !== "complete") return;
  const frames = [...document.querySelectorAll("iframe")].filter((it) => it.contentDocument);
  for (const frame of [undefined, ...frames]) {
    const inner = frame?.contentDocument ?? document;
    const element = [...inner.querySelectorAll(selector)].find(
      (it) => it.checkVisibility() && (it.textContent + (it.value ?? "")).includes(text));
    if (!element) continue;
    element.scrollIntoView({ block: "nearest", behavior: "instant" });
    const box = element.getClientRects()[0], outer = frame?.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const hit = inner.elementFromPoint(x, y);
    if (!element.contains(hit) && hit?.closest("label")?.control !== element) {
      element.scrollIntoView({ block: "center", behavior: "instant" });
      return;
    }
    const border = (outerWidth - innerWidth) / 2;
    return [screenX + border + (outer?.x ?? 0) + x,
            screenY + outerHeight - innerHeight - border + (outer?.y ?? 0) + y].map(Math.round);
  }
}"""

#: A person looks at what an action has done before the next one.
PAUSE_SECONDS = 0.7
WAIT_SECONDS = 30


class Hand:
    """It finds elements through Chromium's debugging pipe, so that tabwire has no part in it."""

    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self._sessions: dict[str, str] = {}

    def point(self, selector: str, text: str = "") -> None:
        places = [None]

        def is_still() -> bool:
            places.append(self._place(selector, text))
            return bool(places[-1]) and places[-1] == places[-2]

        until(f"the page shows {selector} {text}", is_still, WAIT_SECONDS)
        self._xdotool("mousemove", *map(str, places[-1] or []))

    def click(self, selector: str, text: str = "") -> None:
        self.point(selector, text)
        self._xdotool("click", "1")
        time.sleep(PAUSE_SECONDS)

    def type(self, text: str) -> None:
        self._xdotool("type", "--delay", "30", text)
        time.sleep(PAUSE_SECONDS)

    def press(self, *keys: str) -> None:
        self._xdotool("key", "--delay", "80", *keys)
        time.sleep(PAUSE_SECONDS)

    def fill(self, selector: str, text: str) -> None:
        self.click(selector)
        self._xdotool("key", "ctrl+a")
        self.type(text)

    def select(self, selector: str, option: str) -> None:
        self.click(selector)
        self.type(option)
        self.press("Return")

    def answer_dialog(self) -> None:
        """Chrome takes no key in a dialog's first moments."""
        time.sleep(2)
        self.press("Return")

    def choose_file(self, file: Path) -> None:
        def title() -> str:
            return self._xdotool("getactivewindow", "getwindowname")

        until("the file chooser opens", lambda: "Chromium" not in title(), WAIT_SECONDS)
        time.sleep(2)
        self.press("ctrl+l")
        self.type(str(file))
        self.press("alt+o")
        until("the file chooser closes", lambda: "Chromium" in title(), WAIT_SECONDS)

    def see(self, text: str) -> None:
        script = f"document.visibilityState === 'visible' && document.body.innerText.includes({json.dumps(text)})"
        until(f"the page says {text}", lambda: self._evaluate(script), WAIT_SECONDS)

    def _place(self, selector: str, text: str) -> Any:
        return self._evaluate(f"({PLACE})({json.dumps(selector)}, {json.dumps(text)})")

    def _evaluate(self, script: str) -> Any:
        """The first true value that an application's page gives, the newest page first."""
        pipe = self.browser.pipe
        targets = pipe.send("Target.getTargets")["targetInfos"]
        pages = [it for it in targets if it["type"] == "page" and it["url"].startswith("http")]
        for page in sorted(pages, key=lambda page: "openerId" not in page):
            target = page["targetId"]
            try:
                if target not in self._sessions:
                    attached = pipe.send("Target.attachToTarget", targetId=target, flatten=True)
                    self._sessions[target] = attached["sessionId"]
                session = self._sessions[target]
                answer = pipe.send(
                    "Runtime.evaluate", session, expression=script, returnByValue=True
                )
            except AssertionError:
                # It is loading, or has closed.
                continue
            if value := answer["result"].get("value"):
                return value
        return None

    def save_pictures(self, stem: Path) -> None:
        for number, session in enumerate(self._sessions.values()):
            with suppress(AssertionError):
                picture = self.browser.pipe.send("Page.captureScreenshot", session)["data"]
                Path(f"{stem}-{number}.png").write_bytes(base64.b64decode(picture))

    def close_pages(self) -> None:
        for target in self.browser.pipe.send("Target.getTargets")["targetInfos"]:
            if target["type"] == "page" and target["url"].startswith("http"):
                self.browser.pipe.send("Target.closeTarget", targetId=target["targetId"])

    def _xdotool(self, *words: str) -> str:
        return run(["xdotool", *words], env=self.browser.environment | {"LANG": "C.UTF-8"})
