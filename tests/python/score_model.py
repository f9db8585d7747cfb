"""Scores a model on MiniWoB++ tasks, through `tabwire agent` in a throwaway browser.

    pip install --no-deps --target target/miniwob miniwob==1.1.0
    python3 tests/python/score_model.py --tasks click-button enter-text -- --model gpt-5

What follows `--` goes to `tabwire agent`. Only the page's own reward counts, not what the model claims.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TASKS = "click-test click-button click-link click-checkboxes focus-text enter-text choose-list login-user"
# An episode ends once, so the model cannot start another. Nor does it see its reward.
START = """
    Math.seedrandom(%d);
    core.EPISODE_MAX_TIME = 3600000;
    core.startEpisodeReal();
    core.startEpisode = () => {};
    document.querySelector('#reward-display').style.display = 'none';
    core.getUtterance()
"""
REWARD = "window.WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : null"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Tabwire:
    def __init__(self, program, scratch):
        self.program = program
        folders = {"TABWIRE_HOME": f"{scratch}/home", "TABWIRE_SOCKET_DIR": f"{scratch}/run"}
        self.env = os.environ | folders

    def run(self, *args, check=False):
        command = [self.program, *args]
        return subprocess.run(command, env=self.env, text=True, stdout=subprocess.PIPE, check=check)

    def json(self, *args):
        return json.loads(self.run(*args, "--json", check=True).stdout)

    @contextmanager
    def browser(self):
        command = [self.program, "launch", "--headless"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE) as process:
            try:
                if not process.stdout.readline():
                    sys.exit("The browser did not start.")
                yield
            finally:
                process.terminate()


def play(tabwire, url, seed, flags):
    """Returns the task, the page's reward, and the agent's own account."""
    session = ("--session-id", "miniwob")
    tab = str(tabwire.json("goto", url, *session)["tabId"])

    def evaluate(script):
        params = json.dumps({"expression": script})
        call = ("cdp", "--tab-id", tab, "--method", "Runtime.evaluate", "--params", params)
        reply = json.loads(tabwire.run(*call, *session).stdout or "{}")
        return reply.get("result", {}).get("result", {}).get("value")

    task = evaluate(START % seed)
    if not isinstance(task, str):
        sys.exit(f"{url} is not a task that can be played.")
    rules = ("--allowed-domain", "127.0.0.1", "--exclude", "ask_user,save_pdf", "--max-steps", "8")
    account = tabwire.run("agent", task, "--json", *session, *rules, *flags).stdout
    if not account:
        sys.exit("The agent could not run, so there is no score.")
    reward = evaluate(REWARD)
    tabwire.run("finalize-tabs", *session, check=True)
    return task, reward, json.loads(account)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tabwire", default="tabwire", help="the program")
    parser.add_argument("--pages", type=Path, default=Path("target/miniwob/miniwob/html"))
    parser.add_argument("--tasks", nargs="+", default=TASKS.split())
    parser.add_argument("--seeds", type=int, default=1, help="episodes of each task")
    parser.add_argument("flags", nargs="*", help="for tabwire agent")
    args = parser.parse_args()
    for kind in args.tasks:
        if not (args.pages / f"miniwob/{kind}.html").is_file():
            sys.exit(f"{args.pages} has no task {kind}; see --help.")

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=args.pages))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    episodes = [(kind, seed) for kind in args.tasks for seed in range(1, args.seeds + 1)]
    solved = false_claims = 0
    with tempfile.TemporaryDirectory(prefix="tabwire-", ignore_cleanup_errors=True) as scratch:
        tabwire = Tabwire(args.tabwire, scratch)
        with tabwire.browser():
            for kind, seed in episodes:
                url = f"http://127.0.0.1:{server.server_port}/miniwob/{kind}.html"
                start = time.monotonic()
                task, reward, account = play(tabwire, url, seed, args.flags)
                solved += reward == 1
                false_claims += reward != 1 and account["success"]
                print(
                    f"{kind} {seed}: reward {reward}, claimed {account['success']},"
                    f" {account['steps']} steps, {time.monotonic() - start:.0f} s: {task}",
                    flush=True,
                )
    print(f"Solved {solved} of {len(episodes)}. Claimed without solving: {false_claims}.")


if __name__ == "__main__":
    main()
