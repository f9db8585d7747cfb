"""Datasette, serving one table."""

import sqlite3
from contextlib import closing

from agent import Agent
from app import INSTALLED, App

WORDS = ["Zürich", "東京", "الرياض", "Washington, D.C.", 'a "quoted" word']
ROWS = [(n, WORDS[n % 5], n % 90 - 40) for n in range(1, 1051)]


class Datasette(App):
    name = package = "datasette"

    def start(self) -> None:
        with closing(sqlite3.connect(self.folder / "data.db")) as database, database:
            database.execute("CREATE TABLE readings (id INTEGER PRIMARY KEY, place, degrees)")
            database.executemany("INSERT INTO readings VALUES (?, ?, ?)", ROWS)
        program = INSTALLED / "datasette/bin/datasette"
        self.serve([program, "data.db", "--port", str(self.port)], "/-/versions.json")

    def sign_in(self, agent: Agent) -> None:
        """The site has no accounts."""
