"""Tasks in Django's admin site."""

import csv
import io
import re

from agent import Agent, shown
from django_app import Django
from task import Task, expect

ORDER = (
    "SELECT name, due FROM shop_order JOIN shop_customer ON shop_customer.id = customer_id"
    " WHERE reference = ?"
)


def add_order(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/shop/order/add/")
    customer = agent.ref("combobox", hint="Customer:")
    agent.fill_form(
        {agent.ref("textbox", "Reference:"): "B-200", agent.ref("textbox", "Due:"): "2026-05-14"}
    )
    # The list loads 20 customers at a time, so only its search box leads to this one.
    agent.choose(customer, "Customer 087")
    agent.select(agent.ref("listbox", re.compile("^Available tags")), "fragile", "gift")
    agent.click("button", "Choose selected tags")
    agent.click("button", "Add another Line")
    product, quantity = agent.ref("combobox", hint="product"), agent.ref("spinbutton")
    agent.select(product, "Chisel")
    agent.fill(quantity, "12")
    agent.click("button", "Save")


def judge_order(django: Django, _: None) -> None:
    expect("the order", django.query(ORDER, "B-200"), [("Customer 087", "2026-05-14")])
    tags = "SELECT name FROM shop_order_tags JOIN shop_tag ON shop_tag.id = tag_id ORDER BY name"
    expect("its tags", django.query(tags), [("fragile",), ("gift",)])
    lines = "SELECT name, quantity FROM shop_line JOIN shop_product ON shop_product.id = product_id"
    expect("its lines", django.query(lines), [("Chisel", 12)])


def fix_failed_save(agent: Agent, url: str) -> str:
    agent.goto(f"{url}/shop/order/")
    agent.click("link", "A-101")
    fields = {
        agent.ref("textbox", "Reference:"): "A-100",
        agent.ref("textbox", "Due:"): "2026-06-01",
    }
    agent.fill_form(fields, submit=agent.ref("button", "Save"))
    reason = agent.node("", re.compile("already exists")).name
    agent.fill_form({agent.ref("textbox", "Reference:"): "A-150"}, agent.ref("button", "Save"))
    return reason


def judge_fix(django: Django, reason: str) -> None:
    expect("the order", django.query(ORDER, "A-150"), [("Customer 001", "2026-06-01")])
    expect("the order under its old reference", django.query(ORDER, "A-101"), [])
    expect("the reason", reason, "Order with this Reference already exists.")


def edit_rows(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/shop/product/")
    fields = {
        agent.ref("spinbutton", hint="price", after="Bellows"): "1250.75",
        agent.ref("spinbutton", hint="stock", after="Drill"): "0",
        agent.ref("checkbox", hint="active", after="Drill"): "false",
        agent.ref("spinbutton", hint="price", after="Funnel"): "0.50",
    }
    agent.fill_form(fields, submit=agent.ref("button", "Save"))


def judge_rows(django: Django, _: None) -> None:
    rows = django.query("SELECT price, stock, active FROM shop_product ORDER BY name")
    wanted = [(10, 1, 1), (1250.75, 2, 1), (30, 3, 1), (40, 0, 0), (50, 5, 1), (0.5, 6, 1)]
    expect("products", rows, wanted)


def add_in_popup(agent: Agent, url: str) -> None:
    form = shown(r"\(tab (\d+)\)", agent.goto(f"{url}/shop/order/add/"))
    order = {
        agent.ref("textbox", "Reference:"): "C-300",
        agent.ref("textbox", "Due:"): "2026-07-02",
    }
    save = agent.ref("button", "Save")
    popup = shown(r"(?m)^new tab (\d+)", agent.click("link", "Add another customer"))
    agent.call("switch_tab", tabId=int(popup))
    fields = {
        agent.ref("textbox", "Name:"): "Zoë O'Neill",
        agent.ref("textbox", "Email:"): "zoe@example.com",
        agent.ref("textbox", "City:"): "Cork",
    }
    agent.fill_form(fields, submit=agent.ref("button", "Save"))
    agent.call("switch_tab", tabId=int(form))
    agent.fill_form(order, submit=save)


def judge_popup(django: Django, _: None) -> None:
    expect("the order", django.query(ORDER, "C-300"), [("Zoë O'Neill", "2026-07-02")])
    rows = django.query("SELECT email, city FROM shop_customer WHERE id > 120")
    expect("new customers", rows, [("zoe@example.com", "Cork")])


def read_table(agent: Agent, url: str) -> str:
    agent.call("navigate", url=f"{url}/shop/customer/", mode="none")
    table = io.StringIO()
    for page in range(1, 6):
        if page > 1:
            agent.call("click", selector=f'find=the "{page}" link', mode="none")
        for row in re.findall(r"(?m)^\|.*?\| \[(.*?)\]\S* \| (\S+@\S+) \| (.*?) \|$", agent.read()):
            csv.writer(table).writerow(row)
    return table.getvalue()


def judge_table(django: Django, table: str) -> None:
    wanted = django.query("SELECT name, email, city FROM shop_customer ORDER BY name")
    rows = [tuple(row) for row in csv.reader(table.splitlines())]
    expect("the number of rows", len(rows), len(wanted))
    for row, wanted_row in zip(rows, wanted, strict=True):
        expect("a row", row, wanted_row)


def extract_payments(agent: Agent, url: str) -> list[tuple[str, ...]]:
    agent.goto(f"{url}/shop/payment/")
    return agent.extract("payments.csv", "Name", "Amount")


def judge_payments(django: Django, rows: list[tuple[str, ...]]) -> None:
    wanted = django.query("SELECT name, CAST(amount AS TEXT) FROM shop_payment ORDER BY name")
    expect("the number of rows", len(rows), len(wanted))
    for row, wanted_row in zip(rows, wanted, strict=True):
        expect("a row", row, wanted_row)


TASKS = [
    Task("add-order", add_order, judge_order),
    Task("fix-failed-save", fix_failed_save, judge_fix, changes=2),
    Task("edit-rows", edit_rows, judge_rows),
    Task("add-in-popup", add_in_popup, judge_popup, changes=2),
    Task("read-table", read_table, judge_table, reading=True),
    Task("extract-payments", extract_payments, judge_payments, reading=True),
]
