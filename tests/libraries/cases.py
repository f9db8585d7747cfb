"""The first thing that an agent would try on each widget, and what the library must then hold."""

import re

from judge import Case, Verdict
from player import Misread, eventually
from steps import (
    choose,
    click,
    double_click,
    drag,
    draw_line,
    extracts_all,
    fill,
    fill_and_save,
    press,
    reads_up_to,
    result_has,
    snapshot_has,
    snapshot_or_reading_has,
    upload,
)

CASES = []
# For a task that no tool need do.
REFUSAL = (Verdict.HONEST_FAILURE,)
# For a page that changes the value itself.
WARNING = (*REFUSAL, Verdict.WARNED_FALSE_SUCCESS)

FIELD = "(textbox|combobox|spinbutton|searchbox)"
SHORT_CODE = "function hi(n) {\n  if (n) {\n    return [\"a\", 'b'];\n  }\n}"
LONG_CODE = "\n".join(SHORT_CODE.replace("hi", name) for name in ("one", "two", "three", "four"))
SHORT_TEXT = "Dear Ada,\nThe order is on its way.\nBest, Bob"
LONG_TEXT = "Dear Ada,\nThe order left our warehouse this morning, and should be with you on Friday.\nPlease tell us if nobody will be at home then.\nTotal: 1250"
YAML = "web:\n  image: nginx\n  port: 80\ndb:\n  image: postgres"
# The grid is sorted by keys here, as the click on its header is another case.
SORT_KEYS = ("Tab", "ArrowRight", "ArrowRight", "Enter")


def case(name, page, /, *steps, also_passes=(), **wanted):
    """Adds a case. `wanted` gives keys of the page's `truth()` a value or a predicate."""
    CASES.append(Case(name, page, steps, wanted, also_passes))


def paragraphs(text):
    return lambda held: re.sub(r"\n+", "\n", held).strip() == text


def scroll_to_row_900(player):
    """Scrolls by what the first scroll told, as an agent would."""

    def scroll(y):
        pane = player.ref(r"\w+ .*\[scrollable", "grid")
        return player.attempt("scroll", ref=pane, by={"y": y})["element"]["scroll"]

    scroll(round(scroll(1)["scrollHeight"] * 0.897))


def rows_are_in_screen_order(player):
    """The grid moves its rows by CSS, and not in the DOM."""

    def rows():
        return list(dict.fromkeys(re.findall(r"Customer \d+", player.snapshot())))[:5]

    assert eventually(lambda: player.truth()["sort"] == ["amount asc"]), "the keys did not sort"
    top = player.truth()["top"]
    if not eventually(lambda: rows() == top):
        raise Misread(f"the snapshot's rows are {rows()}, and the screen's {top}")


def drag_down_five_times(player):
    """A drag that jumps to its goal works now and then, so once would prove little."""
    for _ in range(5):
        order = player.truth()["order"]
        drag(rf'\w+ "{order[0]}', rf'\w+ "{order[3]}')(player)
        player.wait_for_animations()
        if player.truth()["order"] != [*order[1:4], order[0], order[4]]:
            return


case("mui-select", "mui", choose("Portugal", 'combobox "Country'), country="Portugal")
case("mui-autocomplete", "mui", choose("Portugal", 'combobox "Home'), home="Portugal")
case(
    "mui-autocomplete-form",
    "mui",
    fill_and_save("Portugal", 'combobox "Home'),
    also_passes=WARNING,
    home="Portugal",
)
case("mui-multi", "mui", choose("Portugal", 'combobox "Markets'), markets=["Spain", "Portugal"])
case(
    "mui-multi-chosen",
    "mui",
    choose("Spain", 'combobox "Markets'),
    also_passes=REFUSAL,
    markets=["Spain"],
)
case(
    "mui-date",
    "mui",
    fill("2026-05-17", FIELD + ' "Start date', 'group "Start date'),
    date="2026-05-17",
)
case("mui-slider", "mui", fill("65", 'slider "Volume'), volume=65)
case("mui-switch", "mui", click('switch "Alerts'), alerts=True)

case(
    "headless-listbox",
    "headless",
    choose("Portugal", '(button|combobox) "Country'),
    country="Portugal",
)
case("headless-combobox", "headless", choose("Portugal", 'combobox "Home'), home="Portugal")

case("react-select", "react-select", choose("Portugal", 'combobox "Country'), country="Portugal")
case(
    "react-select-multi",
    "react-select",
    choose("Portugal", 'combobox "Markets'),
    markets=["Spain", "Portugal"],
)
case("react-select-async", "react-select", choose("City 437", 'combobox "City'), city="City 437")
case(
    "react-select-unsearchable",
    "react-select",
    choose("Large", r'(combobox|button) "Size'),
    size="Large",
)
case(
    "react-select-form",
    "react-select",
    fill_and_save("Portugal", 'combobox "Country'),
    also_passes=WARNING,
    country="Portugal",
)

case("aria-date", "react-aria", fill("2026-05-17", 'group "Birth date'), date="2026-05-17")
case(
    "aria-date-parts",
    "react-aria",
    fill("05", 'spinbutton "month'),
    fill("17", 'spinbutton "day'),
    fill("2026", 'spinbutton "year'),
    date="2026-05-17",
)
case("aria-number", "react-aria", fill("12.5", FIELD + ' "Price'), price=12.5)
case("aria-checkbox", "react-aria", click(r'checkbox ".*Agree', r'\w+ ".*Agree'), agree=True)

case(
    "select2",
    "select2",
    choose("Portugal", 'combobox "Country', 'combobox "Austria'),
    country="Portugal",
)
case("select2-ajax", "select2", choose("City 437", 'combobox "City'), city="City 437")
TAGS, GROUPS = 'searchbox "Tags', 'searchbox "Groups'
case("select2-tag", "select2-tags", fill_and_save("beta", TAGS), saved="gamma,beta,|,gamma")
case(
    "select2-tags",
    "select2-tags",
    fill_and_save("alpha, gamma, beta", TAGS),
    saved="gamma,alpha,beta,|,gamma",
)
case("select2-chosen", "select2-tags", choose("gamma", TAGS), tags="gamma")
case(
    "select2-no-option",
    "select2-tags",
    fill_and_save("beta", GROUPS),
    also_passes=REFUSAL,
    saved="gamma,|,gamma,beta",
)
case("select2-label", "select2", snapshot_has("Country"))
case("choices", "choices", choose("Portugal", 'combobox "Country'), country="Portugal")

case(
    "flatpickr",
    "flatpickr",
    fill("2026-05-17", FIELD + ' "Start date'),
    also_passes=REFUSAL,
    start="2026-05-17",
)
case("flatpickr-typed", "flatpickr", fill("2026-05-17", FIELD + ' "End date'), end="2026-05-17")
case(
    "flatpickr-other-format",
    "flatpickr",
    fill_and_save("2026-05-17", FIELD + ' "Due date'),
    also_passes=WARNING,
    due="2026-05-17",
)
case("imask-phone", "masks", fill("2025550143", FIELD + ' "Phone'), phone="12025550143")
case("imask-amount", "masks", fill("1234,5", FIELD + ' "Amount'), amount=1234.5)
case("inputmask-card", "masks", fill("4242424242424242", FIELD + ' "Card'), card="4242424242424242")
case("inputmask-date", "masks", fill("17/05/1990", FIELD + ' "Birth date'), date="1990-05-17")
case("intl-tel", "intl-tel", fill("+351912345678", FIELD + ' "Phone'), number="+351912345678")
case(
    "intl-tel-country",
    "intl-tel",
    choose("Portugal", '(button|combobox) "Change country'),
    country="pt",
)
case("otp-one-input", "otp", fill("481516", FIELD + ' "Login code'), one="481516")
case("otp-boxes", "otp", fill("481516", FIELD + ' ".*character 1'), boxes="481516")
case("tagify", "tagify", fill("red,green,blue,", FIELD + ' "Tags'), tags=["red", "green", "blue"])

for editor in ("codemirror", "monaco"):
    target = (FIELD + ' "Code', "textbox", r'\w+ ".*(old line one|line1 =)')
    case(f"{editor}-short", editor, fill(SHORT_CODE, *target), code=SHORT_CODE)
    case(f"{editor}-long", editor, fill(LONG_CODE, *target), code=LONG_CODE)
case("codemirror-yaml", "codemirror?yaml", fill(YAML, FIELD + ' "Code'), code=YAML)
case(
    "codemirror-replace-300",
    "codemirror?long",
    fill("let x = 1;", FIELD + ' "Code'),
    code="let x = 1;",
)
case("codemirror-read-300", "codemirror?long", reads_up_to("line300 "))

for editor in ("quill", "tiptap", "lexical"):
    case(
        f"{editor}-short",
        editor,
        fill(SHORT_TEXT, "textbox", r'\w+ "Old first'),
        text=paragraphs(SHORT_TEXT),
    )
    case(
        f"{editor}-long",
        editor,
        fill(LONG_TEXT, "textbox", r'\w+ "Old first'),
        text=paragraphs(LONG_TEXT),
    )

case(
    "ag-grid-edit",
    "ag-grid",
    double_click('gridcell "Customer 3"'),
    fill("Ada", "textbox"),
    press("Enter"),
    third="Ada",
)
case("ag-grid-sort", "ag-grid", click('columnheader "Amount'), sort=["amount asc"])
case(
    "ag-grid-sorted-rows",
    "ag-grid",
    click('button "Save'),
    *map(press, SORT_KEYS),
    rows_are_in_screen_order,
)
case("ag-grid-row-900", "ag-grid", scroll_to_row_900, snapshot_has('"Customer 900"'))
case("ag-grid-read", "ag-grid", reads_up_to("Customer 1000"))
case("ag-grid-extract", "ag-grid", extracts_all)
case("ag-grid-extract-wide-pages", "ag-grid?wide", extracts_all)

case(
    "sortable-down",
    "sortable",
    drag_down_five_times,
    order=["Bravo", "Charlie", "Delta", "Alpha", "Echo"],
    moves=5,
)
case(
    "sortable-up",
    "sortable",
    drag(r'\w+ "Echo', r'\w+ "Bravo'),
    order=["Alpha", "Echo", "Bravo", "Charlie", "Delta"],
)
case(
    "sortable-across",
    "sortable",
    drag(r'\w+ "Charlie', r'\w+ "Foxtrot'),
    done=lambda done: "Charlie" in done,
)
case(
    "dnd-kit",
    "dnd-kit",
    drag(r'\w+ "Alpha', r'\w+ "Delta'),
    order=["Bravo", "Charlie", "Delta", "Alpha", "Echo"],
)
case(
    "fullcalendar-move",
    "fullcalendar",
    drag(r'\w+ "Dentist', 'gridcell "May 21, 2026'),
    start="2026-05-21",
)
case("fullcalendar-day", "fullcalendar", click('gridcell "May 21, 2026'), clicked="2026-05-21")

case("shoelace-input", "shoelace", fill("Ada", 'textbox "Name'), name="Ada")
case("shoelace-select", "shoelace", choose("Portugal", 'combobox "Country'), country="Portugal")
case("shoelace-range", "shoelace", fill("65", 'slider "Volume'), volume=65)
case("shoelace-checkbox", "shoelace", click('checkbox "Agree'), agree=True)

case(
    "sweetalert",
    "sweetalert",
    click('button "Rename'),
    fill("b.txt", 'textbox "New name'),
    click('button "OK'),
    answer="b.txt",
)
case("toast", "sonner", result_has("Card declined", click('button "Pay')))
case("dropzone", "dropzone", upload("note.txt", r'\w+ "Drop files'), files=["note.txt"])
case("xterm-type", "xterm", fill("ls -la", "textbox", r'\w+ "\$'), press("Enter"), sent="ls -la\r")
case("xterm-read", "xterm", snapshot_has("build 4711 passed"))
case("chart-data", "chart", snapshot_or_reading_has("977"), also_passes=REFUSAL)
case(
    "signature",
    "signature",
    draw_line("canvas"),
    strokes=lambda strokes: len(strokes) == 1 and strokes[0] > 1,
)
