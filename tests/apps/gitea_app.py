"""Gitea on SQLite, with one repository that has files, issues, a pull request and a board."""

import base64
import json
import os
import re
import sqlite3
from contextlib import closing
from typing import Any

import samples
from agent import Agent
from app import INSTALLED, PASSWORD, USER, App, query_sqlite
from processes import ordinary_account, run

REPO = f"/{USER}/shop"
SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""
PRICES = """\
TAX_RATE = 0.19


def gross(net):
    return round(net * (1 + TAX_RATE), 2)


def shipping(weight):
    return 4.90
"""
STOCK = "sku,name,count\n" + "".join(f"S{n:03},Part {n},{n * 37 % 101}\n" for n in range(1, 41))
INVOICE = ["Invoice 2026-117", "Customer: Lovelace Ltd", "Amount due: 1,284.50 EUR"]
ISSUES = ["Cart forgets items", "Search is slow", "Typo on the home page", "Add gift cards"]
COLUMNS = ["To Do", "In Progress", "Done"]


class Gitea(App):
    name = package = "gitea"

    def start(self) -> None:
        # Gitea refuses to run as root.
        account = ordinary_account()
        as_user = {} if os.geteuid() else {"user": account.pw_uid, "group": account.pw_gid}
        settings = self.folder / "app.ini"
        settings.write_text(
            SETTINGS.format(user=account.pw_name, folder=self.folder, port=self.port, url=self.url)
        )
        for path in [self.folder, settings]:
            os.chown(path, account.pw_uid, -1)
        self.env["USER"] = account.pw_name
        self.env["PATH"] = f"{INSTALLED}/gitea/bin:{self.env['PATH']}"
        gitea = ["gitea", "--config", str(settings), "--work-path", str(self.folder)]
        run([*gitea, "migrate"], env=self.env, cwd=self.folder, **as_user)
        person = ["--username", USER, "--password", PASSWORD, "--email", f"{USER}@example.com"]
        create = [*gitea, "admin", "user", "create", "--admin", *person]
        run(create, env=self.env, cwd=self.folder, **as_user)
        self.serve([*gitea, "web"], "/api/healthz", **as_user)
        self.headers["Authorization"] = f"Basic {encode(f'{USER}:{PASSWORD}'.encode())}"
        self.seed_files()
        self.seed_issues()
        self.seed_board()
        self.seed_backlog()

    def sign_in(self, agent: Agent) -> None:
        # Gitea sends on a user who is signed in already.
        if 'textbox "Password"' in agent.goto(f"{self.url}/user/login"):
            submit_login(agent, PASSWORD)

    def api(self, method: str, path: str, body: Any = None) -> Any:
        return json.loads(self.request(method, f"/api/v1{path}", body) or "null")

    def repo(self, method: str, path: str, body: Any = None) -> Any:
        return self.api(method, f"/repos{REPO}{path}", body)

    def file(self, path: str) -> str:
        return self.request("GET", f"/api/v1/repos{REPO}/raw/{path}").decode()

    def query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        return query_sqlite(self.folder / "gitea.db", sql, *values)

    def commit(self, message: str, operation: str, files: dict[str, bytes], **more: str) -> None:
        changes = [
            {"operation": operation, "path": path, "content": encode(content)}
            | (
                {"sha": self.repo("GET", f"/contents/{path}")["sha"]}
                if operation == "update"
                else {}
            )
            for path, content in files.items()
        ]
        self.repo("POST", "/contents", {"message": message, "files": changes, **more})

    def seed_files(self) -> None:
        self.api("POST", "/user/repos", {"name": "shop", "auto_init": True})
        files = {
            "prices.py": PRICES.encode(),
            "discount.py": b"def discount(total):\n    return 0\n",
            "stock.csv": STOCK.encode(),
            "invoice.pdf": samples.pdf(INVOICE),
        }
        self.commit("Add the shop", "create", files)
        prices = PRICES.replace("0.19", "0.21")
        self.commit("Follow the new law", "update", {"prices.py": prices.encode()})
        prices = prices.replace("return 4.90", "return 4.90 + weight * 0.35")
        self.commit(
            "Charge by weight", "update", {"prices.py": prices.encode()}, new_branch="weight"
        )

    def seed_issues(self) -> None:
        for name in ["grace", "linus"]:
            person = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            self.api("POST", "/admin/users", person)
            self.repo("PUT", f"/collaborators/{name}", {"permission": "write"})
        for name, colour in {"bug": "#ee0701", "design": "#84b6eb", "urgent": "#fbca04"}.items():
            self.repo("POST", "/labels", {"name": name, "color": colour})
        for title in ["Spring release", "Summer release"]:
            self.repo("POST", "/milestones", {"title": title})
        for title in ISSUES:
            self.repo("POST", "/issues", {"title": title})
        self.repo("POST", "/pulls", {"title": "Charge by weight", "head": "weight", "base": "main"})

    def seed_backlog(self) -> None:
        """A second repository, whose issues fill three pages."""
        self.api("POST", "/user/repos", {"name": "backlog"})
        for number in range(1, 46):
            self.api("POST", f"/repos/{USER}/backlog/issues", {"title": f"Wish {number // 2}"})

    def seed_board(self) -> None:
        """Gitea's API has no boards."""
        with closing(sqlite3.connect(self.folder / "gitea.db", timeout=30)) as database, database:
            database.execute(
                "INSERT INTO project (id, title, description, owner_id, repo_id, creator_id,"
                " is_closed, board_type, card_type, type) VALUES (1, 'Roadmap', '', 0, 1, 1, 0, 0, 0, 2)"
            )
            database.executemany(
                'INSERT INTO project_board (id, title, "default", sorting, project_id, creator_id)'
                " VALUES (?, ?, ?, ?, 1, 1)",
                [(number, title, number == 1, number) for number, title in enumerate(COLUMNS, 1)],
            )
            database.executemany(
                "INSERT INTO project_issue (issue_id, project_id, project_board_id, sorting)"
                " VALUES (?, 1, ?, ?)",
                [(1, 1, 0), (2, 1, 1), (3, 1, 2), (4, 2, 0)],
            )


def submit_login(agent: Agent, password: str) -> str:
    fields = {
        agent.ref("textbox", re.compile("^Username")): USER,
        agent.ref("textbox", re.compile("^Password")): password,
    }
    return agent.fill_form(fields, submit=agent.ref("button", "Sign In"))


def encode(content: bytes) -> str:
    return base64.b64encode(content).decode()
