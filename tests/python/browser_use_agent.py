"""Runs browser-use's own agent on a CDP URL, with a scripted model, and prints its result."""

import os
import re
import sys

os.environ.update(
    ANONYMIZED_TELEMETRY="false",
    BROWSER_USE_CLOUD_SYNC="false",
    BROWSER_USE_VERSION_CHECK="false",
    BROWSER_USE_DISABLE_EXTENSIONS="1",
)

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion

cdp_url, site = sys.argv[1:]


def index(state, tag):
    return int(re.search(rf"\[(\d+)\]<{tag}", state)[1])


def fill_in(state):
    assert "user.test" not in state, state
    return [
        {"input": {"index": index(state, "input[^>]*id=who"), "text": "Ada"}},
        {"click": {"index": index(state, "button[^>]*id=greet")}},
    ]


seen = []


def confirm(state):
    seen.append(re.search(r"Hello \w+ \w", state)[0])
    return [{"click": {"index": index(state, "button[^>]*id=confirm")}}]


def finish(state):
    seen.append(re.search(r"^\s*(true|false)$", state, re.MULTILINE)[1])
    return [{"done": {"text": " ".join(seen), "success": True}}]


steps = [
    lambda _: [{"navigate": {"url": site}}],
    fill_in,
    confirm,
    finish,
]


class Model:
    model = model_name = name = provider = "scripted"
    _verified_api_keys = True

    async def ainvoke(self, messages, output_format=None, **_):
        actions = steps.pop(0)("\n".join(message.text for message in messages[1:]))
        output = output_format.model_validate({"memory": "", "action": actions})
        return ChatInvokeCompletion(completion=output, usage=None)


agent = Agent("Greet", Model(), browser=Browser(cdp_url=cdp_url), use_judge=False, max_failures=1)
history = agent.run_sync(max_steps=5)
assert not history.has_errors(), history.errors()
assert history.screenshots()[-1]
print(history.final_result())
