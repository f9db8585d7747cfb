"""A model behind OpenAI's chat API that says what a trial has scripted."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

#: Takes the last message's text, and gives the reply.
Turn = Callable[[str], dict[str, Any]]


def turn(goal: str, *actions: dict[str, Any], memory: str = "") -> Turn:
    """An index that is a text stands for the first element whose line matches it."""

    def resolve(params: dict[str, Any], state: str) -> dict[str, Any]:
        if not isinstance(pattern := params.get("index"), str):
            return params
        found = re.search(rf"^\t*\*?\[(\d+)\].*{pattern}", state, re.MULTILINE)
        assert found, f"no {pattern} in\n{state}"
        return params | {"index": int(found[1])}

    def reply(state: str) -> dict[str, Any]:
        brain = {"evaluation_previous_goal": "It worked", "memory": memory, "next_goal": goal}
        chosen = [{name: resolve(it, state) for name, it in each.items()} for each in actions]
        return {"current_state": brain, "action": chosen}

    return reply


def text_of(message: dict[str, Any]) -> str:
    content = message["content"]
    return content if isinstance(content, str) else content[0]["text"]


@contextmanager
def serving(turns: list[Turn]) -> Iterator[tuple[list[str], list[dict[str, Any]]]]:
    """Yields the flags that reach it, and the list that gets each step's request."""
    calls: list[dict[str, Any]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = "Some errands have been done."
            if "tools" in body:
                calls.append(body)
                text = json.dumps(turns[len(calls) - 1](text_of(body["messages"][-1])))
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield ["--model", "scripted", "--base-url", url], calls
        finally:
            server.shutdown()
