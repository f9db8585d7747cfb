"""Tasks in Roundcube."""

import re

from agent import Agent
from roundcube_app import SUBJECTS, Roundcube
from task import Task, expect

TEXT = "Hello Grace,\n\nthe figures are attached.\n\nAda"
FIGURES = b"month,total\nMay,1250\n"


def send_mail(agent: Agent, url: str) -> None:
    agent.goto(url)
    agent.click("button", "Compose")
    agent.fill_form(
        {
            agent.ref("combobox", after="To"): "grace@example.org",
            agent.ref("textbox", "Subject"): "Figures for May",
            agent.ref("textbox", "Message Body"): TEXT,
        }
    )
    agent.upload(agent.ref("button", "Attach a file"), "may.csv", FIGURES)
    agent.click("button", "Send")


def judge_mail(roundcube: Roundcube, _: None) -> None:
    sent = [(mail["To"], mail["Subject"]) for mail in roundcube.sent()]
    expect("sent", sent, [("grace@example.org", "Figures for May")])
    [text, attachment] = roundcube.sent()[0].iter_parts()
    expect("its text", text.get_content().strip(), TEXT)
    expect("its file", attachment.get_payload(decode=True), FIGURES)


def delete_mail(agent: Agent, url: str) -> None:
    agent.goto(url)
    agent.click("link", SUBJECTS[1])
    agent.click("button", "Delete")


def judge_trash(roundcube: Roundcube, _: None) -> None:
    expect("the trash", roundcube.subjects("Trash"), [SUBJECTS[1]])
    expect("the inbox", roundcube.subjects(), [SUBJECTS[0], SUBJECTS[2]])


def add_contact(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/?_task=addressbook")
    agent.click("button", "Create")
    fields = {
        agent.ref("textbox", "First Name"): "Zoë",
        agent.ref("textbox", "Last Name"): "O'Neill",
        agent.ref("textbox", re.compile("Email")): "zoe@example.com",
    }
    agent.fill_form(fields, submit=agent.ref("button", "Save"))


def judge_contact(roundcube: Roundcube, _: None) -> None:
    rows = roundcube.query("SELECT name, email FROM contacts WHERE surname != ''")
    expect("contacts", rows, [("Zoë O'Neill", "zoe@example.com")])


TASKS = [
    Task("send-mail", send_mail, judge_mail, changes=2),
    Task("delete-mail", delete_mail, judge_trash),
    Task("add-contact", add_contact, judge_contact),
]
