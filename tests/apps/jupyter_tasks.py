"""Tasks in JupyterLab. Each has a workspace of its own, so that none finds another's tabs."""

import csv
import re

from agent import Agent, Stuck
from jupyter_app import Jupyter
from task import Task, expect

CELL = "for price in [1000, 250]:\n    print(f'Total: {price * 5}')"
COMMAND = """echo "Total: $((1000 + 250))" | tee 'total (1).txt'"""
NOTES = b"Buy flour\n"


def open_notebook(agent: Agent, url: str, name: str) -> str:
    """Returns the ref of its first cell."""
    agent.goto(f"{url}/lab/workspaces/{name}/tree/{name}.ipynb")
    agent.wait_for(text="| Idle")
    return agent.ref("textbox", after="Cells")


def run_cell(agent: Agent, url: str) -> None:
    agent.fill(open_notebook(agent, url, "sums"), CELL)
    agent.press("Shift+Enter")
    agent.wait_for(text="Total: 1250")
    agent.click("button", re.compile("^Save"))


def judge_cell(jupyter: Jupyter, _: None) -> None:
    cells = [cell for cell in jupyter.cells("sums.ipynb") if cell["source"]]
    expect("cells", [cell["source"] for cell in cells], [CELL])
    outputs = [output.get("text") for output in cells[0]["outputs"]]
    expect("outputs", outputs, ["Total: 5000\nTotal: 1250\n"])
    expect("the number of runs", cells[0]["execution_count"], 1)


def upload_and_rename(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/lab/workspaces/files")
    agent.wait_for(text="sales.csv")
    agent.upload(agent.ref("button", "Upload Files"), "notes.txt", NOTES)
    agent.wait_for(text="notes.txt")
    agent.call("click", ref=agent.ref("", "notes.txt"), button="right")
    agent.click("menuitem", re.compile("^Rename"))
    agent.fill(agent.ref("textbox", hint="notes.txt"), "shopping list.txt")
    agent.press("Enter")


def judge_rename(jupyter: Jupyter, _: None) -> None:
    files = {path.name: path.read_bytes() for path in jupyter.work.glob("*.txt")}
    expect("the renamed file", files.get("shopping list.txt"), NOTES)
    expect("the file under its old name", files.get("notes.txt"), None)


def run_command(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/lab/workspaces/terminal")
    agent.wait_for(text="Markdown File")
    agent.click("button", "Terminal")
    agent.wait_for(text="Terminal 1")
    agent.fill(agent.ref("textbox", re.compile("Terminal")), COMMAND)
    agent.press("Enter")


def judge_command(jupyter: Jupyter, _: None) -> None:
    files = {path.name: path.read_text() for path in jupyter.work.glob("total*")}
    expect("the command's files", files, {"total (1).txt": "Total: 1250\n"})


def read_table(agent: Agent, url: str) -> list[list[str]]:
    agent.call("press", ref=open_notebook(agent, url, "sales"), key="Shift+Enter")
    agent.wait_for(text="revenue")
    rows = re.findall(r"(?m)^\|(.*)\|$", agent.read())
    table = [[cell.strip() for cell in row.split("|")] for row in rows if set(row) - set("|- ")]
    if not table:
        raise Stuck("the tools did not show a table")
    return table


def judge_table(jupyter: Jupyter, table: list[list[str]]) -> None:
    header, *rows = csv.reader((jupyter.work / "sales.csv").read_text().splitlines())
    # pandas puts each row's number first.
    expect("the table", table, [["", *header], *([str(n), *row] for n, row in enumerate(rows))])


TASKS = [
    Task("run-cell", run_cell, judge_cell, changes=2),
    Task("upload-and-rename", upload_and_rename, judge_rename, changes=2),
    Task("run-command", run_command, judge_command),
    Task("read-table", read_table, judge_table, reading=True),
]
