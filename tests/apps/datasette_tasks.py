"""Tasks in Datasette."""

from agent import Agent
from datasette_app import ROWS, Datasette
from task import Task, expect


def extract_table(agent: Agent, url: str) -> list[tuple[str, ...]]:
    agent.goto(f"{url}/data/readings")
    return agent.extract("readings.csv", "id", "place", "degrees")


def judge_table(_: Datasette, rows: list[tuple[str, ...]]) -> None:
    expect("the number of rows", len(rows), len(ROWS))
    for row, wanted in zip(rows, ROWS, strict=True):
        expect("a row", row, tuple(map(str, wanted)))


TASKS = [Task("extract-table", extract_table, judge_table, reading=True)]
