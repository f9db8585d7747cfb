"""Chores that a person shows once, and that a routine then repeats with other values."""

import csv
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from app import App
from datasette_app import ROWS, Datasette
from django_app import Django
from gitea_app import ISSUES, REPO, Gitea
from gradio_app import Gradio
from hand import Hand
from roundcube_app import Roundcube
from task import expect
from wordpress_app import WordPress


@dataclass(frozen=True)
class Chore:
    name: str
    path: str
    show: Callable[[Hand], None]
    #: A value that starts with `@` is the name of a file to upload.
    inputs: dict[str, str]
    #: Gets the application and the run's outputs, and raises Mismatch.
    judge: Callable[[Any, dict[str, Any]], None]
    #: Adds and reorders rows between the recording and the run.
    shuffle: Callable[[Any], object] = lambda _: None
    #: Whether the application refuses the same values a second time.
    works_once: bool = False


def rows(sql: str, wanted: list[Any]) -> Callable[[Any, dict[str, Any]], None]:
    return lambda app, _: expect(sql, [tuple(row) for row in app.query(sql)], wanted)


def in_shop(*statements: str) -> Callable[[Django], None]:
    def change(django: Django) -> None:
        with closing(sqlite3.connect(django.folder / "shop.db", timeout=30)) as database, database:
            database.executescript(";".join(statements))

    return change


def customers(*names: str) -> str:
    values = ", ".join(f"('{name}', 'x{n}@example.com', 'Bern')" for n, name in enumerate(names))
    return f"INSERT INTO shop_customer (name, email, city) VALUES {values}"


def add_customer(hand: Hand) -> None:
    hand.fill("#id_name", "Shown Person")
    hand.type("\tshown@example.com\tCork\n")
    hand.see("was added")


def move_customer(hand: Hand) -> None:
    hand.fill("#searchbar", "Customer 087\n")
    hand.see("1 result")
    hand.click("#result_list a", "Customer 087")
    hand.fill("#id_city", "Cork")
    hand.click("[name=_save]")
    hand.see("was changed")


def delete_customer(hand: Hand) -> None:
    hand.fill("#searchbar", "Customer 050\n")
    hand.see("1 result")
    hand.click(".action-select")
    hand.select("[name=action]", "Delete")
    hand.click("[name=index]")
    hand.click("#content [type=submit]", "sure")
    hand.see("Successfully deleted")


def set_price(hand: Hand) -> None:
    hand.fill("#id_form-2-price", "77.50")
    hand.click("[name=_save]")
    hand.see("was changed")


def add_order(hand: Hand) -> None:
    hand.fill("#id_reference", "B-200")
    hand.click(".select2-selection")
    hand.type("087")
    hand.click(".select2-results__option", "Customer 087")
    hand.fill("#id_due", "2026-05-14")
    hand.click(".add-row a")
    hand.select("#id_line_set-0-product", "Chisel")
    hand.fill("#id_line_set-0-quantity", "12")
    hand.click("[name=_save]")
    hand.see("was added")


def order_for_newcomer(hand: Hand) -> None:
    hand.fill("#id_reference", "C-300")
    hand.click("#add_id_customer")
    hand.fill("#id_name", "Popup Person")
    hand.type("\tpopup@example.com\tCork\n")
    hand.see("Popup Person")
    hand.fill("#id_due", "2026-07-02")
    hand.click("[name=_save]")
    hand.see("was added")


def file_issue(hand: Hand) -> None:
    hand.fill("#issue_title", "Shown issue")
    hand.fill("textarea[name=content]", "First line\nSecond line")
    hand.click(".dropzone button")
    hand.choose_file(hand.browser.files / "shown.txt")
    hand.see("Remove file")
    hand.click(".issue-sidebar-combo .dropdown", "Labels")
    hand.click(".menu .item", "bug")
    hand.click("#issue_title")
    hand.click("button", "Create Issue")
    hand.see("opened")


def judge_issue(gitea: Gitea, _: dict[str, Any]) -> None:
    found = [
        (
            it["body"].split(),
            [label["name"] for label in it["labels"]],
            [f["name"] for f in it["assets"]],
        )
        for it in gitea.repo("GET", "/issues")
        if it["title"] == "Checkout fails"
    ]
    expect("issues", found, [(["Press", "Pay"], ["urgent"], ["other.txt"])])


def close_issue(hand: Hand) -> None:
    hand.fill("input[name=q]", f"{ISSUES[1]}\n")
    hand.see("1 Open")
    hand.click("a.issue-title, a.list-item-large-title", ISSUES[1])
    hand.fill("#comment-form textarea", "Shown remark")
    hand.click("#status-button")
    hand.see("closed this issue")


def more_issues(gitea: Gitea) -> None:
    for title in [f"{ISSUES[3]} for teams", f"Do not {ISSUES[3]}"]:
        gitea.repo("POST", "/issues", {"title": title})


def add_category(hand: Hand) -> None:
    hand.fill("#tag-name", "Shown category")
    hand.select("#parent", "Travel")
    hand.click("#submit")
    hand.see("Category added")


def delete_category(hand: Hand) -> None:
    hand.fill("#tag-search-input", "Archive\n")
    hand.see("Search results")
    hand.point("a.row-title", "Archive")
    hand.click("a.delete-tag")
    hand.answer_dialog()
    hand.press("shift")


def trash_post(hand: Hand) -> None:
    hand.fill("#post-search-input", "Spare notes\n")
    hand.see("Search results")
    hand.point("a.row-title", "Spare notes")
    hand.click("a.submitdelete")
    hand.see("moved to the Trash")


def more_posts(wordpress: WordPress) -> None:
    wordpress.query(
        "INSERT INTO wp_posts (post_title, post_content, post_excerpt, to_ping, pinged,"
        " post_content_filtered, post_author, post_date) VALUES"
        " ('Old bridge again', '', '', '', '', '', 1, NOW()) RETURNING ID"
    )


def add_contact(hand: Hand) -> None:
    hand.click("a.create")
    hand.fill("#ff_firstname", "Shown")
    hand.fill("#ff_surname", "Person")
    hand.fill("input.ff_email", "shown@example.com")
    hand.click("button", "Save")
    hand.see("Shown Person")


def book(hand: Hand) -> None:
    hand.fill("[data-testid=textbox]", "Shown Person")
    hand.click("input[aria-label=City]")
    hand.click("[role=option]", "Porto")
    hand.click("label", "Suite")
    hand.click("label", "Sauna")
    hand.click("button.lg", "Book")
    hand.point("textarea", "Booked for")


def judge_booking(gradio: Gradio, _: dict[str, Any]) -> None:
    found = [(it[0], it[3], it[5], it[6]) for it in gradio.recorded("bookings")[1:]]
    expect("bookings", found, [("Ada Lovelace", "Kyoto", "Double", ["Sauna"])])


def export_readings(hand: Hand) -> None:
    hand.select("[name=_filter_column]", "place")
    hand.fill("[name=_filter_value]", "Washington, D.C.\n")
    hand.see("where place")
    hand.click("[name=_dl]")
    hand.click("[name=_stream]")
    hand.click("[type=submit]", "Export CSV")
    hand.press("shift", "shift")


def judge_export(_: Datasette, outputs: dict[str, Any]) -> None:
    expect("outputs", list(outputs), ["download"])
    with open(outputs["download"], encoding="utf-8", newline="") as file:
        found = [int(row["id"]) for row in csv.DictReader(file)]
    expect("readings", found, [number for number, place, _ in ROWS if place == "Zürich"])


ORDERS = "SELECT name, due FROM shop_order JOIN shop_customer c ON c.id = customer_id"
CATEGORIES = "SELECT name FROM wp_terms JOIN wp_term_taxonomy USING (term_id)"

CHORES: dict[type[App], list[Chore]] = {
    Django: [
        Chore(
            "add-customer",
            "/shop/customer/add/",
            add_customer,
            {"name": "Zoë O'Neill", "email": "zoe@example.com", "city": "Åre"},
            rows(
                "SELECT name, city FROM shop_customer WHERE email LIKE 'zoe%'",
                [("Zoë O'Neill", "Åre")],
            ),
        ),
        Chore(
            "move-customer",
            "/shop/customer/",
            move_customer,
            {"search": "Customer 012", "city": "Graz"},
            rows("SELECT name FROM shop_customer WHERE city = 'Graz'", [("Customer 012",)]),
            in_shop(customers("A Customer 012 Ltd", "Customer 0120")),
        ),
        Chore(
            "delete-customer",
            "/shop/customer/",
            delete_customer,
            {"search": "Customer 051", "action": "Delete selected customers"},
            rows(
                "SELECT name FROM shop_customer WHERE name LIKE '%051%'", [("A Customer 051 Ltd",)]
            ),
            in_shop(customers("A Customer 051 Ltd")),
        ),
        Chore(
            "set-price",
            "/shop/product/",
            set_price,
            {"price": "91.25"},
            rows("SELECT name FROM shop_product WHERE price = 91.25", [("Chisel",)]),
            in_shop(
                "INSERT INTO shop_product (name, price, stock, active) VALUES ('Adze', 5, 5, 1)"
            ),
        ),
        Chore(
            "add-order",
            "/shop/order/add/",
            add_order,
            {
                "reference": "B-201",
                "customer": "Customer 033",
                "due": "2026-06-01",
                "product": "Easel",
                "quantity": "7",
            },
            rows(
                "SELECT c.name, due, p.name, quantity FROM shop_order o, shop_customer c, shop_line,"
                " shop_product p WHERE reference = 'B-201' AND c.id = customer_id"
                " AND o.id = order_id AND p.id = product_id",
                [("Customer 033", "2026-06-01", "Easel", 7)],
            ),
            works_once=True,
        ),
        Chore(
            "order-for-newcomer",
            "/shop/order/add/",
            order_for_newcomer,
            {
                "reference": "C-301",
                "name": "Noor",
                "email": "noor@example.com",
                "city": "Fes",
                "due": "2026-08-03",
            },
            rows(f"{ORDERS} WHERE reference = 'C-301'", [("Noor", "2026-08-03")]),
        ),
    ],
    Gitea: [
        Chore(
            "file-issue",
            f"{REPO}/issues/new",
            file_issue,
            {
                "title": "Checkout fails",
                "leave_a_comment": "Press\nPay",
                "drop_files_or_click_here_to_upload": "@other.txt",
                "labels": "urgent",
            },
            judge_issue,
        ),
        Chore(
            "close-issue",
            f"{REPO}/issues",
            close_issue,
            {"search": ISSUES[3], "leave_a_comment": "Shipped"},
            rows(
                "SELECT name, is_closed FROM issue JOIN comment ON issue.id = issue_id WHERE comment.content = 'Shipped'",
                [(ISSUES[3], 1)],
            ),
            more_issues,
        ),
    ],
    WordPress: [
        Chore(
            "add-category",
            "/wp-admin/edit-tags.php?taxonomy=category",
            add_category,
            {"name": "Soups", "parent_category": "Recipes"},
            rows(
                f"{CATEGORIES} WHERE parent = (SELECT term_id FROM wp_terms WHERE name = 'Recipes')",
                [("Soups",)],
            ),
            works_once=True,
        ),
        Chore(
            "delete-category",
            "/wp-admin/edit-tags.php?taxonomy=category",
            delete_category,
            {"search_categories": "Travel"},
            rows(f"{CATEGORIES} WHERE name IN ('Archive', 'Travel', 'Recipes')", [("Recipes",)]),
        ),
        Chore(
            "trash-post",
            "/wp-admin/edit.php",
            trash_post,
            {"search_posts": "Old bridge"},
            rows(
                "SELECT post_title FROM wp_posts WHERE post_status = 'trash' ORDER BY ID",
                [("Old bridge",), ("Spare notes",)],
            ),
            more_posts,
        ),
    ],
    Roundcube: [
        Chore(
            "add-contact",
            "/?_task=addressbook",
            add_contact,
            {"first_name": "Zoë", "last_name": "O'Neill", "email": "zoe@example.com"},
            rows(
                "SELECT firstname, surname FROM contacts WHERE email LIKE 'zoe%'",
                [("Zoë", "O'Neill")],
            ),
        ),
    ],
    Gradio: [
        Chore(
            "book",
            "/",
            book,
            {"name": "Ada Lovelace", "city": "Kyoto", "room": "Double"},
            judge_booking,
        ),
    ],
    Datasette: [
        Chore(
            "export-readings",
            "/data/readings",
            export_readings,
            {"filter_column": "place", "filter_value": "Zürich"},
            judge_export,
        ),
    ],
}
