"""Tries the built-in agent with real local models, and measures what it sends."""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from agent import Agent
from app import TARGET
from browser import Browser, open_browser
from django_app import Django
from mcp_session import open_session
from scripted import serving, text_of, turn
from servers import CHAT, EMBEDDER, INSTALLED, ask, llama_cpp, ollama

HERE = Path(__file__).resolve().parent
WAIT = {"wait": {"seconds": 0}}


def run_agent(browser: Browser, task: str, *flags: str | Path) -> subprocess.CompletedProcess[str]:
    command = [browser.binary, "agent", task, *flags]
    return subprocess.run(
        command, env=browser.environment, text=True, capture_output=True, check=False
    )


def calls(browser: Browser) -> None:
    """A tool call's way there and back. The model is too small to do a task."""
    history = INSTALLED / "history.json"

    def take_steps(*flags: str) -> None:
        history.unlink(missing_ok=True)
        limits = ["--max-steps=1", "--max-output-tokens=200", "--temperature=0", "--no-vision"]
        limits.append("--model-timeout=15m")
        flags = (*flags, *limits, f"--model={CHAT}", f"--save-history={history}")
        told = run_agent(browser, "Say hello.", *flags).stderr
        print(*flags[:2], f"\n{told}", flush=True)
        assert "Going on" not in told and "HTTP" not in told, "the server refused a call"
        steps = json.loads(history.read_text())["history"]
        assert any(step["model_output"] for step in steps), "no reply could be used"

    with ollama() as url:
        template = ["--jinja", "--chat-template-file", str(HERE / "tools.jinja")]
        with llama_cpp(url, CHAT, *template, "--ctx-size", "8192", "--parallel", "1") as llama:
            for how in ["function_calling", "auto"]:
                take_steps(f"--tool-calling={how}", "--provider=openai", f"--base-url={llama}")
        take_steps("--tool-calling=json_mode", "--provider=ollama", f"--base-url={url}/v1")
        (loaded,) = ask(f"{url}/api/ps")["models"]
        assert loaded["context_length"] == 8192, "Ollama did not load the model's whole context"


def recall(browser: Browser) -> None:
    """How often a fact is in the call that follows its goal, 60 steps or so after it was noted."""
    lines = (HERE / "facts.txt").read_text().splitlines()
    cases = [line.split(" | ") for line in lines if not line.startswith("#")]
    turns = [turn("Read on", WAIT, memory=fact) for _, fact, _ in cases]
    turns += [turn("Read on", WAIT)] * (60 - len(turns))
    turns += [turn(goal, WAIT) for _, _, goal in cases]
    turns.append(turn("End", {"done": {"text": "Done", "success": True}}))

    def score(name: str, *embedder: str) -> None:
        with serving(turns) as (model, seen):
            ran = run_agent(browser, "Run errands", "--max-steps=200", *model, *embedder)
        assert not ran.returncode and "Going on" not in ran.stderr, ran.stderr
        states = [text_of(call["messages"][-1]) for call in seen[61:]]
        found = [kind for (kind, fact, _), it in zip(cases, states, strict=True) if fact in it]
        kinds, hits = Counter(kind for kind, _, _ in cases), Counter(found)
        shares = ", ".join(f"{kind} {hits[kind]} of {count}" for kind, count in kinds.items())
        notes = sum(state.count("\n- step ") for state in states) / len(states)
        print(f"{name}: {len(found)} of {len(cases)} ({shares}), {notes:.1f} notes a step")

    score("By words")
    with ollama() as url, llama_cpp(url, EMBEDDER, "--embeddings") as llama:
        named = f"--embedder-model={EMBEDDER}"
        score("On Ollama", named, "--embedder-provider=ollama", f"--embedder-base-url={url}")
        score("On llama.cpp", named, f"--embedder-base-url={llama}")


def text(browser: Browser) -> None:
    """The bytes of each step's text and tool, in Django's admin. It also writes a report."""

    def click(name: str) -> dict[str, dict[str, str]]:
        return {"click_element_by_index": {"index": name}}

    def enter(name: str, value: str) -> dict[str, dict[str, str]]:
        return {"input_text": {"index": f"name='{name}'", "text": value}}

    submit = {"send_keys": {"keys": "Enter"}}
    answer = "A-100 was taken, so order A-101 is now A-150. It is due on 1 June 2026."
    edits = [enter("reference", "A-100"), enter("due", "2026-06-01"), submit]
    turns = [
        turn("Open the list of orders", click(">Orders />"), memory="Signed in as ada"),
        turn("Open order A-101", click(">A-101 />"), memory="A-101 is in the list"),
        turn("Rename the order and set its date", *edits, memory="Editing A-101"),
        turn(
            "Use the other reference",
            *[enter("reference", "A-150"), submit],
            memory="A-100 is taken. The date is entered.",
        ),
        turn("Report", {"done": {"text": answer, "success": True}}, memory="Saved as A-150"),
    ]
    task = "Rename order A-101 to A-100, or to A-150 if that is taken, and make it due on 1 June."
    report = INSTALLED / "report.html"
    with ExitStack() as stack:
        django = Django(stack)
        with open_session(browser, INSTALLED / "mcp.log") as session:
            django.sign_in(Agent(session, browser.files))
        allow = [browser.binary, "policy", "model", "127.0.0.1"]
        subprocess.run(allow, env=browser.environment, check=True, stdout=subprocess.DEVNULL)
        model, seen = stack.enter_context(serving(turns))
        ran = run_agent(browser, task, "--url", django.url, "--save-report", report, *model)
        assert not ran.returncode, ran.stderr
        assert django.query("SELECT due FROM shop_order WHERE reference = 'A-150'")
    sizes = [
        len("".join(map(text_of, call["messages"])).encode())
        + len(json.dumps(call["tools"], separators=(",", ":")))
        for call in seen
    ]
    (INSTALLED / "calls.json").write_text(json.dumps(seen))
    print(f"Bytes of text: {sizes}, {sum(sizes) // len(sizes)} a step. The report is {report}.")


def main() -> None:
    trials = {trial.__name__: trial for trial in [calls, recall, text]}
    parser = argparse.ArgumentParser(prog="tests/run.sh models", description=__doc__)
    parser.add_argument("trial", nargs="?", choices=trials, help="the default is all of them")
    chosen = parser.parse_args().trial
    binary = Path(os.environ.get("TABWIRE_BINARY") or TARGET / "debug/tabwire").resolve()
    # The servers are in process groups of their own, so they end only if the stack unwinds.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated"))
    with open_browser(binary, INSTALLED / "browser.log") as browser:
        for name in [chosen] if chosen else trials:
            trials[name](browser)


if __name__ == "__main__":
    main()
