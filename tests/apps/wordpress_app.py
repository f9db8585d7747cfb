"""WordPress on PHP's own server and MariaDB, all from Debian's packages, unpacked."""

import getpass
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import php
from agent import Agent
from app import HERE, INSTALLED, PASSWORD, USER, App
from processes import run, running, until

ROOT = INSTALLED / "wordpress"
SCRIPTS = HERE / "wordpress_site"


class WordPress(App):
    name = package = "wordpress"

    def start(self) -> None:
        self.env |= php.environment(ROOT) | {"SITE_URL": self.url}
        self.start_database()
        self.php = php.command(ROOT, self.folder, "mysqlnd mysqli")
        site = self.copy_site()
        run([*self.php, SCRIPTS / "seed.php", USER, PASSWORD], env=self.env, cwd=site)
        self.serve([*self.php, "-S", f"127.0.0.1:{self.port}", "-t", site], "/wp-login.php")

    def sign_in(self, agent: Agent) -> None:
        agent.goto(f"{self.url}/wp-login.php?redirect_to=/wp-admin/edit.php")
        fields = {
            agent.ref("textbox", "Username or Email Address"): USER,
            agent.ref("textbox", "Password"): PASSWORD,
        }
        agent.fill_form(fields, submit=agent.ref("button", "Log In"))
        agent.wait_for(text="Howdy")

    def query(self, sql: str, *values: str) -> Any:
        return json.loads(run([*self.php, SCRIPTS / "query.php", sql, *values], env=self.env))

    def terms(self, title: str, taxonomy: str) -> list[str]:
        """The names of a post's categories or tags."""
        rows = self.query(
            "SELECT name FROM wp_posts JOIN wp_term_relationships ON object_id = ID"
            " JOIN wp_term_taxonomy USING (term_taxonomy_id) JOIN wp_terms USING (term_id)"
            " WHERE post_type = 'post' AND post_title = ? AND taxonomy = ? ORDER BY name",
            title,
            taxonomy,
        )
        return [name for [name] in rows]

    def start_database(self) -> None:
        # The database has no accounts, so it listens only on a socket in a private folder.
        socket = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="tw")), "db")
        self.env["DATABASE_SOCKET"] = str(socket)
        data = self.folder / "database"
        data.mkdir()
        command = [
            str(ROOT / "usr/sbin/mariadbd"),
            "--no-defaults",
            f"--basedir={ROOT}/usr",
            f"--datadir={data}",
            f"--socket={socket}",
            f"--user={getpass.getuser()}",
            "--skip-grant-tables",
            "--skip-networking",
            "--innodb-log-file-size=8M",
        ]
        self.stack.enter_context(running(command, self.folder / "database.log", env=self.env))
        until("MariaDB listens", socket.exists)

    def copy_site(self) -> Path:
        """PHP resolves links, so a site of links would read Debian's settings in /etc."""
        site = self.folder / "site"
        shutil.copytree(ROOT / "usr/share/wordpress", site, ignore_dangling_symlinks=True)
        shutil.copy(SCRIPTS / "wp-config.php", site)
        (site / "wp-content/mu-plugins").mkdir()
        shutil.copy(SCRIPTS / "no-updates.php", site / "wp-content/mu-plugins")
        return site
