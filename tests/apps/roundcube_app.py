"""Roundcube on PHP's own server, with Dovecot for the mailbox and aiosmtpd for what is sent."""

import email
import email.policy
import grp
import imaplib
import os
import socket
import tempfile
from email.message import EmailMessage
from pathlib import Path
from string import Template
from typing import Any

import php
from agent import Agent
from app import HERE, INSTALLED, PASSWORD, USER, App, query_sqlite
from processes import free_port, ordinary_account, running, until

ROOT = INSTALLED / "roundcube"
SITE = HERE / "roundcube_site"
SUBJECTS = ["Invoice 1041", "Lunch on Friday?", "Your parcel is late"]


class Roundcube(App):
    name = package = "roundcube"

    def start(self) -> None:
        self.imap_port, smtp_port = free_port(), free_port()
        self.env |= php.environment(ROOT)
        self.start_dovecot()
        self.start_smtp(smtp_port)
        for subject in SUBJECTS:
            self.deliver(subject, "Hello Ada")
        self.env |= {
            "IMAP_PORT": str(self.imap_port),
            "SMTP_PORT": str(smtp_port),
            "RCUBE_CONFIG_PATH": f"{SITE}:{ROOT}/etc/roundcube",
        }
        command = php.command(
            ROOT,
            self.folder,
            "intl pdo pdo_sqlite",
            f"include_path={ROOT}/usr/share/php",
        )
        public = ROOT / "var/lib/roundcube/public_html"
        self.serve([*command, "-S", f"127.0.0.1:{self.port}", "-t", public], "/")

    def sign_in(self, agent: Agent) -> None:
        agent.goto(self.url)
        fields = {
            agent.ref("textbox", "Username"): USER,
            agent.ref("textbox", "Password"): PASSWORD,
        }
        agent.fill_form(fields, submit=agent.ref("button", "Login"))
        agent.wait_for(text=SUBJECTS[0])

    def query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        return query_sqlite(self.folder / "roundcube.db", sql, *values)

    def deliver(self, subject: str, text: str) -> int:
        """Puts a message in the inbox, and returns its UID."""
        message = EmailMessage()
        message["From"], message["To"] = "grace@example.org", f"{USER}@example.com"
        message["Subject"] = subject
        message.set_content(text)
        with self.imap() as imap:
            _, [answer] = imap.append("INBOX", "", "", bytes(message))
        return int(answer.partition(b"]")[0].split()[-1])

    def subjects(self, folder: str = "INBOX") -> list[str]:
        with self.imap() as imap:
            if imap.select(folder, readonly=True)[1] == [b"0"]:
                return []
            _, parts = imap.fetch("1:*", "(BODY.PEEK[HEADER])")
        return [parse(part[1])["Subject"] for part in parts if isinstance(part, tuple)]

    def sent(self) -> list[EmailMessage]:
        """What the mail server was given to send."""
        return [parse(file.read_bytes()) for file in sorted(self.folder.glob("sent/new/*"))]

    def imap(self) -> imaplib.IMAP4:
        imap = imaplib.IMAP4("127.0.0.1", self.imap_port, timeout=60)
        imap.login(USER, PASSWORD)
        return imap

    def start_dovecot(self) -> None:
        # Dovecot reads no mail as root. Its sockets need a short path.
        account = ordinary_account()
        run = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="tw")))

        (run / "base").mkdir()
        (run / "base/modules").symlink_to(ROOT / "usr/lib/dovecot/modules")
        for folder in [run, run / "base"]:
            os.chown(folder, account.pw_uid, account.pw_gid)
        settings = run / "dovecot.conf"
        settings.write_text(
            Template((SITE / settings.name).read_text()).substitute(
                root=ROOT,
                run=run,
                maildir=run / "mail",
                account=account.pw_name,
                group=grp.getgrgid(account.pw_gid).gr_name,
                password=PASSWORD,
                port=self.imap_port,
            )
        )
        own = ROOT / "usr/lib/dovecot"
        libraries = f"{own}:{own}/modules/old-stats:{self.env['LD_LIBRARY_PATH']}"
        # By itself, dovecot would look for doveconf in /usr/bin.
        command = [
            *(ROOT / "usr/bin/doveconf", "-f", "service=master", "-c", settings, "-m", "master"),
            *("-e", ROOT / "usr/sbin/dovecot", "-F", "-c", settings),
        ]
        options = {"user": account.pw_uid, "group": account.pw_gid, "cwd": run}
        env = self.env | {"LD_LIBRARY_PATH": libraries}
        self.stack.enter_context(running(command, self.folder / "dovecot.log", env=env, **options))
        until("Dovecot answers", lambda: self.imap().logout(), seconds=30)

    def start_smtp(self, port: int) -> None:
        handler = ["--class", "aiosmtpd.handlers.Mailbox", str(self.folder / "sent")]
        command = [
            "python3",
            "-m",
            "aiosmtpd",
            "--nosetuid",
            f"--listen=127.0.0.1:{port}",
            *handler,
        ]
        env = self.env | {"PYTHONPATH": str(ROOT / "usr/lib/python3/dist-packages")}
        self.stack.enter_context(running(command, self.folder / "smtp.log", env=env))
        until("SMTP listens", lambda: socket.create_connection(("127.0.0.1", port)).close() is None)


def parse(raw: bytes) -> EmailMessage:
    return email.message_from_bytes(raw, policy=email.policy.default)
