"""A form and a chat. Each call is written to a file in the working folder, for the judges."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr


def record(name: str, entry: Any) -> None:
    with Path(f"{name}.jsonl").open("a") as log:
        print(json.dumps(entry), file=log)


def book(*values: Any) -> str:
    *plain, upload = values
    record("bookings", [*plain, upload and Path(upload).read_text()])
    return f"Booked for {values[0]}, number {time.time_ns() % 1_000_000}"


def answer(question: str, _history: Any) -> Iterator[str]:
    """Streams for about six seconds with one long pause, as a model does."""
    steps = " ".join(f"Step {n} is to check shelf {n * 7}." for n in range(1, 9))
    words = f"{steps} The code is {time.time_ns() % 1_000_000}.".split()
    record("chats", {"question": question, "answer": " ".join(words)})
    for count in range(1, len(words) + 1):
        time.sleep(0.8 if count == 30 else 0.08)
        yield " ".join(words[:count])


with gr.Blocks(title="Bookings") as site:
    with gr.Tab("Booking"):
        fields = [
            gr.Textbox(label="Name"),
            gr.Number(label="Guests", value=1),
            gr.Slider(0, 500, value=100, step=5, label="Budget"),
            gr.Dropdown(["Lisbon", "Oslo", "Porto", "Kyoto"], label="City"),
            gr.Dropdown(["English", "French", "German"], multiselect=True, label="Languages"),
            gr.Radio(["Single", "Double", "Suite"], label="Room"),
            gr.CheckboxGroup(["Breakfast", "Parking", "Sauna"], label="Extras"),
            gr.DateTime(label="Arrival", include_time=False, type="string"),
            gr.File(label="Guest list"),
        ]
        gr.Button("Book").click(book, fields, gr.Textbox(label="Confirmation"))
    with gr.Tab("Chat"):
        gr.ChatInterface(answer)

site.launch()
