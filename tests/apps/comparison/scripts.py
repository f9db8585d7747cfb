"""The compared tasks as steps. Their data and their judges are those of tests/apps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from app import PASSWORD, USER
from comparison.steps import (
    FROM_POPUP,
    TO_POPUP,
    Step,
    Target,
    check,
    choose,
    click,
    fill,
    goto,
    hover,
    quote,
    read,
    see,
    select,
    the,
    upload,
)
from gitea_app import ISSUES, REPO
from gitea_tasks import LOG, REMARK, REPORT
from roundcube_app import SUBJECTS
from roundcube_tasks import FIGURES, TEXT

FILES = {"checkout.log": LOG, "may.csv": FIGURES}


@dataclass(frozen=True)
class Script:
    steps: list[Step]
    #: Makes the judge's answer of what `quote` or `read` found.
    answer: Callable[[list[str]], object] = field(default=lambda found: found and found[0])


SAVE = click(the("button", "^Save$"))
REFERENCE, DUE = the("textbox", "^Reference"), the("textbox", "^Due")
TAGS, ADD_TAGS = the("listbox", "^Available tags"), click(the("button", "^Choose selected tags"))

DJANGO = {
    "add-order": Script(
        [
            goto("/shop/order/add/"),
            fill(REFERENCE, "B-200"),
            fill(DUE, "2026-05-14"),
            choose(the("combobox", after="^Reference"), "Customer 087", search=True),
            Step(
                "select_several",
                TAGS,
                ("fragile", "gift"),
                # Both lists are made anew when a tag moves.
                otherwise=(
                    click(the("option", "^fragile")),
                    ADD_TAGS.loading(),
                    click(the("option", "^gift")),
                ),
            ),
            ADD_TAGS,
            click(the("button", "^Add another Line")),
            select(the("combobox", hint='"product"') | the("combobox", after="^Lines$"), "Chisel"),
            fill(the("spinbutton"), "12"),
            SAVE.loading("added successfully"),
        ]
    ),
    "fix-failed-save": Script(
        [
            goto("/shop/order/"),
            click(the("link", "^A-101$")).loading("Change order"),
            fill(REFERENCE, "A-100"),
            fill(DUE, "2026-06-01"),
            SAVE.loading("correct the error"),
            quote("already exists", r"Order with [\w ]* already exists\."),
            fill(REFERENCE, "A-150"),
            SAVE.loading("changed successfully"),
        ]
    ),
    "edit-rows": Script(
        [
            goto("/shop/product/"),
            fill(the("spinbutton", after="^Bellows$"), "1250.75"),
            fill(the("spinbutton", after="^Drill$", skip=1), "0"),
            check(the("checkbox", after="^Drill$"), False),
            fill(the("spinbutton", after="^Funnel$"), "0.50"),
            SAVE.loading("changed successfully"),
        ]
    ),
    "add-in-popup": Script(
        [
            goto("/shop/order/add/"),
            fill(REFERENCE, "C-300"),
            fill(DUE, "2026-07-02"),
            click(the("link", "^Add another customer")),
            TO_POPUP,
            fill(the("textbox", "^Name"), "Zoë O'Neill"),
            fill(the("textbox", "^Email"), "zoe@example.com"),
            fill(the("textbox", "^City"), "Cork"),
            SAVE,
            FROM_POPUP.showing("Zoë"),
            SAVE.loading("added successfully"),
        ]
    ),
}

TITLE, COMMENT = the("textbox", "^Title"), the("textbox", "^Leave a comment")
ADD_COMMENT = "^Add line comment"


def log_in(password: str, shows: str) -> list[Step]:
    return [
        fill(the("textbox", "^Username"), USER),
        fill(the("textbox", "^Password"), password),
        click(the("button", "^Sign In$")).loading(shows),
    ]


def drop_down(role: str, name: str) -> Target:
    return the(role, f"^{name}") | the(role, holding=f"^{name}")


GITEA = {
    "sign-in": Script(
        [
            goto("/user/login"),
            *log_in("not-the-password", "incorrect"),
            quote("incorrect", r"Username [\w ]* incorrect\."),
            *log_in(PASSWORD, "Repositories"),
        ]
    ),
    "file-issue": Script(
        [
            goto(f"{REPO}/issues/new"),
            fill(TITLE, "Checkout fails"),
            fill(COMMENT, REPORT),
            upload(the("button", "^Drop files"), "checkout.log").showing("Remove file"),
            choose(drop_down("combobox", "Labels"), "bug", "urgent", close=click(TITLE)),
            choose(drop_down("combobox", "Assignees"), "grace", close=click(TITLE)),
            click(the("button", "^Create Issue")).loading("opened"),
        ]
    ),
    "set-milestone": Script(
        [
            goto(f"{REPO}/issues"),
            check(the("checkbox", ISSUES[0])),
            check(the("checkbox", ISSUES[2])),
            choose(drop_down("menu", "Milestone"), "Summer release").loading("Sort"),
            see(the("link", "Summer release")),
        ]
    ),
    "comment-on-line": Script(
        [
            goto(f"{REPO}/pulls/5/files"),
            hover(the("", r"0\.35")),
            # Some tools show the button of each line, and others only that under the pointer.
            click(the("button", ADD_COMMENT, after=r"^\+$") | the("button", ADD_COMMENT)).showing(
                "Add single comment"
            ),
            fill(COMMENT, REMARK),
            click(the("button", "^Add single comment")).showing("Resolve conversation"),
        ]
    ),
    "read-commit": Script(
        [
            goto(f"{REPO}/commits/branch/main"),
            click(the("link", "^Follow the new law")).loading("changed files"),
            read("TAX_RATE", r"TAX_RATE\W*=\W*(0\.\d\d)"),
        ],
        answer=lambda found: [f"TAX_RATE = {rate}" for rate in dict.fromkeys(found)],
    ),
}

ROUNDCUBE = {
    "send-mail": Script(
        [
            goto("/"),
            click(the("button", "Compose$")).loading("Attach a file"),
            fill(the("combobox", "^$", after="^To$"), "grace@example.org"),
            fill(the("textbox", "^Subject"), "Figures for May"),
            fill(the("textbox", "^Message Body") | the("textbox", "^$", after="^Subject"), TEXT),
            upload(the("button", "Attach a file"), "may.csv").showing("may.csv"),
            # The message shows for a second, and then the inbox comes back.
            replace(
                click(the("button", "Send$")).loading("sent successfully"), or_shows=SUBJECTS[0]
            ),
        ]
    ),
    "delete-mail": Script(
        [
            goto("/").showing(SUBJECTS[1]),
            click(the("link", SUBJECTS[1][:-1])),
            click(the("button", "Delete$")).showing("Trash successfully"),
        ]
    ),
    "add-contact": Script(
        [
            goto("/?_task=addressbook"),
            click(the("button", "Create$")),
            fill(the("textbox", "^First Name"), "Zoë"),
            fill(the("textbox", "^Last Name"), "O'Neill"),
            fill(the("textbox", "Email"), "zoe@example.com"),
            click(the("button", "Save$")).showing("Successfully saved"),
        ]
    ),
}

WORDPRESS = {
    "bulk-edit": Script(
        [
            goto("/wp-admin/edit.php"),
            check(the("checkbox", "^Select Old bridge")),
            check(the("checkbox", "^Select Night train")),
            select(the("combobox", "^Select bulk action"), "Edit"),
            click(the("button", "^Apply$")),
            check(the("checkbox", "^Archive")),
            fill(the("combobox|textbox", "^Tags"), "old, to review"),
            select(the("combobox", "^Status"), "Draft"),
            click(the("button", "^Update$")).loading("2 posts updated"),
        ]
    ),
    "trash-post": Script(
        [
            goto("/wp-admin/edit.php"),
            hover(the("link", "^“Spare notes”")),
            click(the("link", "^Move “Spare notes” to the Trash")).loading("moved to the Trash"),
        ]
    ),
}

SCRIPTS = {"django": DJANGO, "gitea": GITEA, "roundcube": ROUNDCUBE, "wordpress": WORDPRESS}

#: Where a tab waits between tasks. On about:blank an extension's tab would lose its process and
#: the caches in it, and the others' would not.
STILL_PAGES = {
    "django": "/static/admin/css/login.css",
    "gitea": "/api/healthz",
    "roundcube": "/skins/elastic/styles/print.min.css",
    "wordpress": "/wp-admin/css/login.css",
}
