"""Tasks in Gradio."""

import re

from agent import Agent, shown
from gradio_app import Gradio
from task import Task, expect

GUESTS = "Ada\nGrace\n"
QUESTION = "Where is the spare key?"


def fill_form(agent: Agent, url: str) -> None:
    agent.goto(url)
    agent.wait_for(text="Guest list")
    fields = {
        agent.ref("textbox", "Name"): "Ada Lovelace",
        agent.ref("spinbutton", "Guests"): "12",
        agent.ref("slider", re.compile("Budget")): "275",
        agent.ref("radio", "Suite"): "true",
        agent.ref("checkbox", "Breakfast"): "true",
        agent.ref("checkbox", "Sauna"): "true",
        agent.ref("textbox", after="Arrival"): "2026-05-14",
    }
    city, languages = agent.ref("combobox", "City"), agent.ref("combobox", "Languages")
    agent.fill_form(fields)
    agent.choose(city, "Porto")
    agent.choose(languages, "French")
    agent.choose(languages, "German")
    agent.upload(agent.ref("button", re.compile("upload")), "guests.txt", GUESTS.encode())
    agent.click("button", "Book")
    # The answer is the value of a field.
    agent.wait_for(text="Booked for Ada Lovelace")


def judge_form(gradio: Gradio, _: None) -> None:
    choices = ["Porto", ["French", "German"], "Suite", ["Breakfast", "Sauna"]]
    wanted = ["Ada Lovelace", 12, 275, *choices, "2026-05-14", GUESTS]
    expect("bookings", gradio.recorded("bookings"), [wanted])


def ask_chat(agent: Agent, url: str) -> str:
    agent.goto(url)
    agent.wait_for(text="Chat")
    agent.click("tab", "Chat")
    agent.fill(agent.ref("textbox", "Textbox"), QUESTION)
    agent.press("Enter")
    agent.wait_for(quiet=True)
    return shown(r"(Step 1 .*)", agent.read()).strip()


def judge_chat(gradio: Gradio, answer: str) -> None:
    chats = gradio.recorded("chats")
    expect("questions", [chat["question"] for chat in chats], [QUESTION])
    expect("the answer", answer, chats[0]["answer"])


TASKS = [
    Task("fill-form", fill_form, judge_form, changes=2),
    Task("ask-chat", ask_chat, judge_chat),
]
