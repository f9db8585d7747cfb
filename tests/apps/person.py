"""The person at the browser, who answers tabwire's questions from the popup's page."""

from typing import Any

from pipe import Pipe
from processes import until

# A session whose id starts with `no` is refused, and one with `silent` is never answered.
ANSWERING = """
globalThis.asked = new Map();
(function listen() {
  const port = chrome.runtime.connect();
  port.onDisconnect.addListener(listen);
  port.onMessage.addListener(({ questions = [] }) => {
    for (const [question] of questions) {
      const key = `${question.session} ${question.id}`;
      if (asked.has(key)) continue;
      asked.set(key, question);
      if (question.session.startsWith("silent")) continue;
      port.postMessage({ Answer: [question.id, question.session.startsWith("no") ? "No" : "Once"] });
    }
  });
})();
"""


class Person:
    """Goes by Chromium's debugging pipe, so that tabwire has no part in it."""

    def __init__(self, pipe: Pipe) -> None:
        self._send = pipe.send
        popup = self._worker()["url"].rpartition("/")[0] + "/popup.html"
        target = self._send("Target.createTarget", url=popup, background=True)
        self._page = self._send("Target.attachToTarget", **target, flatten=True)["sessionId"]
        until("the popup loads", lambda: self._evaluate("!!globalThis.chrome?.runtime?.id"))
        self._evaluate(ANSWERING)

    def questions(self) -> list[dict[str, Any]]:
        """All that were asked so far."""
        return list(self._evaluate("[...asked.values()]"))

    def open(self, url: str) -> None:
        """A tab of the person's own."""
        self._send("Target.createTarget", url=url, background=True)

    def stop_worker(self) -> None:
        self._send("Target.closeTarget", targetId=self._worker()["targetId"])

    def _worker(self) -> Any:
        targets = self._send("Target.getTargets")["targetInfos"]
        return next(each for each in targets if each["url"].endswith("/worker.js"))

    def _evaluate(self, script: str) -> Any:
        answer = self._send("Runtime.evaluate", self._page, expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")
