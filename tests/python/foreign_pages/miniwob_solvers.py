"""One solver for each kind of MiniWoB++ task.

A solver gets the task's text and the tools, and nothing else: no scripts and no selectors.
"""

import calendar
import colorsys
import re
from math import dist

from agent import Lines

SOLVERS = {}


def solves(*tasks):
    def register(solver):
        SOLVERS.update(dict.fromkeys(tasks, solver))
        return solver

    return register


def parts(pattern, text):
    match = re.search(pattern, text)
    assert match, f"{text!r} does not match {pattern}"
    return match.groups()


def quoted(task):
    return re.findall(r'"([^"]*)"', task)


def ordinals(task):
    """Each 1st, 2nd and so on, counted from 0."""
    return [int(number) - 1 for number in re.findall(r"(\d+)(?:st|nd|rd|th)\b", task)]


def controls(lines):
    return Lines(line for line in lines if line.actionable)


def numbers(lines):
    """The lines that are a number, less those of the scoreboard."""
    return Lines(line for line in lines if re.fullmatch(r"-?\d+", line.name))


def delta(result):
    return Lines.parse(result.get("snapshotDelta", {}).get("tree", ""))


def submit(agent):
    agent.click(agent.find("the submit button"))


def answer(agent, value):
    agent.fill(agent.lines().all("textbox")[-1], str(value))
    submit(agent)


def box(agent, line):
    return agent.call("inspect", ref=line.ref)["box"]


def point(area, across=0.5, down=0.5):
    x, y = area["x"] + area["width"] * across, area["y"] + area["height"] * down
    return {"coords": {"x": x, "y": y}}


def drag(agent, source, destination):
    """Each end is a line or a point."""
    ends = [end if isinstance(end, dict) else {"ref": end.ref} for end in (source, destination)]
    return agent.act("drag", **{"from": ends[0], "to": ends[1]})


def background(agent, line):
    styles = agent.call("inspect", ref=line.ref, styles=["backgroundColor"])["styles"]
    return [int(number) for number in re.findall(r"\d+", styles["backgroundColor"])[:3]]


# Buttons, links and choices


@solves("click-button")
def click_button(agent, task):
    agent.click(agent.lines().first("button", quoted(task)[0]))


@solves("click-button-sequence")
def click_buttons_in_order(agent, task):
    for name in re.findall(r"button (\w+)", task):
        agent.click(agent.find(f"button {name}"))


@solves("click-link")
def click_link(agent, task):
    agent.click(controls(agent.lines()).first(name=quoted(task)[0]))


@solves("click-dialog", "click-dialog-2")
def click_in_dialog(agent, task):
    name = quoted(task)[0]
    agent.click(agent.find(f"the {'close' if name == 'x' else name} button"))


@solves("click-widget")
def click_widget(agent, task):
    kind = quoted(task)[0]
    found = agent.lines().all("textbox" if kind.startswith("text") else kind)
    if kind.startswith("text"):
        styles = [agent.call("inspect", ref=line.ref, styles=["resize"]) for line in found]
        is_area = [style["styles"]["resize"] != "none" for style in styles]
        found = found[is_area.index(kind == "textarea") :]
    agent.click(found[0])


@solves("click-checkboxes", "click-option")
def tick(agent, task):
    (names,) = parts(r"Select (.*) and click", task)
    lines = controls(agent.lines())
    for name in [] if names == "nothing" else names.split(", "):
        assert agent.click(lines.first(name=name))["element"]["checked"]
    submit(agent)


@solves("choose-list", "click-scroll-list")
def select(agent, task):
    (names,) = parts(r"Select (.*) from the", task)
    agent.act("select", controls(agent.lines())[0], values=names.split(", "))
    submit(agent)


@solves("focus-text-2")
def focus(agent, task):
    agent.click(agent.lines().all("textbox")[ordinals(task)[0]])


@solves("ascending-numbers")
def click_ascending(agent, _task):
    """The numbers are covered up after the first click, so it remembers their places."""
    ordered = sorted(numbers(agent.lines()), key=lambda line: int(line.name))
    for place in [point(box(agent, line)) for line in ordered]:
        agent.act("click", **place)


@solves("grid-coordinate")
def click_coordinate(agent, task):
    agent.click(agent.lines().first(hint=parts(r"(\(.*\))", task)[0]))


@solves("click-shades")
def click_shades(agent, task):
    wanted = ["red", "green", "blue"].index(parts(r"shades of (\w+)", task)[0])
    for line in controls(agent.lines()).all("generic"):
        hue = colorsys.rgb_to_hsv(*background(agent, line))[0]
        if round(hue * 3) % 3 == wanted:
            agent.click(line)
    submit(agent)


@solves("odd-or-even")
def odd_or_even(agent, _task):
    lines = agent.lines()
    for number, odd, even in zip(numbers(lines), lines.all(name="Odd"), lines.all(name="Even")):
        agent.click(odd if int(number.name) % 2 else even)
    submit(agent)


@solves("find-greatest")
def pick_greatest_card(agent, _task):
    cards = agent.lines().all(hint="card")
    values = [int(numbers(delta(agent.click(card)))[0].name) for card in cards]
    if max(values) != values[-1]:
        agent.click(cards[values.index(max(values))])
    submit(agent)


# Text fields and forms


@solves("enter-text", "enter-text-2")
def enter_text(agent, task):
    text = quoted(task)[0]
    answer(agent, text.upper() if "upper" in task else text.lower() if "lower" in task else text)


@solves("enter-password", "login-user")
def log_in(agent, task):
    lines = agent.lines()
    values = quoted(task)
    fields = zip(lines.all("textbox"), [values[0], values[-1]])
    agent.act(
        "fill_form",
        fields=[{"ref": line.ref, "value": value} for line, value in fields],
        submit={"ref": lines.first("button").ref},
    )


@solves("login-user-popup")
def log_in_despite_popup(agent, task):
    lines = agent.lines()
    for line, value in zip(lines.all("textbox"), quoted(task)):
        for cancel in delta(agent.click(line)).all("button", "Cancel"):
            agent.click(cancel)
        agent.fill(line, value)
    agent.click(lines.first("button"))


@solves("enter-date")
def enter_date(agent, task):
    month, day, year = parts(r"(\d+)/(\d+)/(\d+)", task)
    answer(agent, f"{year}-{month}-{day}")


@solves("enter-time")
def enter_time(agent, task):
    hour, minute, half = parts(r"(\d+):(\d+) ([AP])M", task)
    answer(agent, f"{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}")


@solves("multi-layouts", "multi-orderings")
def search_movies(agent, task):
    values = parts(r"for (.*) movies directed by (.*) from year (\d+)", task)
    page = " ".join(agent.lines().names[1:]).lower()
    for label, value in zip(["genre", "director", "year" if "year" in page else "date"], values):
        agent.fill(agent.find(f"the {label} field"), value)
    agent.click(controls(agent.lines())[-1])


@solves("form-sequence-2")
def radio_and_textbox(agent, task):
    lines = agent.lines()
    radio, textbox = ordinals(task)
    agent.click(lines.all("radio")[radio])
    agent.fill(lines.all("textbox")[textbox], quoted(task)[0])
    submit(agent)


@solves("form-sequence-3")
def custom_dropdown(agent, task):
    lines = agent.lines()
    agent.act("choose_option", controls(lines)[0], option=parts(r"Choose (.*) from", task)[0])
    agent.click(lines.first("button", quoted(task)[0]))


@solves("copy-paste", "copy-paste-2")
def copy_and_paste(agent, task):
    fields = agent.lines().all("textbox")
    agent.press("Control+A", fields[(ordinals(task) or [0])[0]])
    agent.press("Control+C")
    agent.press("Control+V", fields[-1])
    submit(agent)


@solves("use-autocomplete")
def autocomplete(agent, task):
    start, end = [*quoted(task), ""][:2]
    offers = delta(agent.fill(agent.find("the tags field"), start))
    fits = (line for line in offers if line.name.startswith(start) and line.name.endswith(end))
    agent.click(next(fits))
    submit(agent)


@solves("use-spinner")
def spin(agent, task):
    wanted = int(parts(r"(-?\d+)", task)[0])
    up, down = agent.lines().all("button")[:2]
    for _ in range(abs(wanted)):
        agent.click(up if wanted > 0 else down)
    submit(agent)


@solves("sign-agreement")
def sign_agreement(agent, task):
    lines = agent.lines()
    if not quoted(task):
        agent.click(lines.first("button", "Cancel"))
        return
    name, button = quoted(task)
    agent.act("scroll", lines.first("textbox"), to="bottom")
    agent.fill(lines.first("textbox", "Name"), name)
    agent.click(lines.first("button", button))


@solves("guess-number")
def guess_number(agent, _task):
    lines = agent.lines()
    left = range(10)
    while True:
        guess = left[len(left) // 2]
        agent.fill(lines.first("spinbutton"), str(guess))
        feedback = " ".join(delta(agent.click(lines.first("button"))).names)
        if "higher" in feedback:
            left = range(guess + 1, left.stop)
        elif "lower" in feedback:
            left = range(left.start, guess)
        else:
            return


# Reading


@solves("read-table")
def read_table(agent, task):
    cells = agent.lines().all("cell")
    label = cells.first(name=parts(r"value of (.*) into", task)[0])
    answer(agent, cells.after(label)[0].name)


@solves("read-table-2")
def read_table_into_form(agent, _task):
    lines = agent.lines()
    for field in lines.all("textbox"):
        label = lines.first("cell", lines.before(field)[-1].name.rstrip(":"))
        agent.fill(field, lines.after(label)[0].name)
    submit(agent)


@solves("find-word")
def find_word(agent, task):
    words = re.findall(r"\w+", agent.lines().all("text")[1].name)
    answer(agent, words[(ordinals(task) or [-1 if "last" in task else 0])[0]])


@solves("scroll-text")
def last_word(agent, _task):
    text = agent.call("read", scope=agent.lines().first("textbox").ref)["text"]
    answer(agent, re.findall(r"\w+", text)[-1])


@solves("scroll-text-2")
def scroll_text(agent, task):
    edge = "bottom" if "bottom" in task else "top"
    result = agent.act("scroll", agent.lines().first("textbox"), to=edge)
    assert result["element"]["scroll"][f"at{edge.title()}"]
    submit(agent)


@solves("text-transform")
def copy_distorted_text(agent, _task):
    lines = agent.lines()
    answer(agent, "".join(lines.before(lines.first("textbox")).names[1:]))


@solves("simple-arithmetic")
def calculate(agent, _task):
    left, sign, right = parts(r"(-?\d+) (\S) (-?\d+) =", agent.call("read")["text"])
    left, right = int(left), int(right)
    answer(agent, {"+": left + right, "-": left - right, "x": left * right}[sign])


# Tabs, sections, menus, trees and pages


@solves("click-tab")
def click_tab(agent, task):
    agent.click(agent.lines().first("link", parts(r"(Tab #\d+)", task)[0]))


@solves("click-tab-2", "click-collapsible-2")
def click_link_in_some_panel(agent, task):
    for tab in agent.lines().all("tab"):
        agent.click(tab)
        if links := controls(agent.lines()).all(name=quoted(task)[0]):
            agent.click(links[0])
            return


@solves("click-collapsible")
def expand_and_submit(agent, _task):
    assert delta(agent.click(agent.lines().first("tab"))).all("tabpanel")
    submit(agent)


@solves("click-menu")
def walk_menu(agent, task):
    *parents, last = task.removeprefix("Select ").split(">")
    lines = agent.lines()
    for name in parents:
        lines = delta(agent.act("hover", lines.first("menuitem", name)))
    agent.click(lines.first("menuitem", last))


@solves("navigate-tree")
def open_folders(agent, task):
    opened = set()
    while not (found := (lines := agent.lines()).all(name=quoted(task)[0])):
        folders = [line for line in lines.all("listitem") if line.children]
        folder = next(line for line in folders if line.ref not in opened)
        opened.add(folder.ref)
        agent.click(folder.children[0])
    agent.click(found[0])


@solves("search-engine")
def search(agent, task):
    agent.fill(agent.lines().first("textbox"), quoted(task)[0])
    agent.click(agent.find("the search button"))
    page, place = divmod(ordinals(task)[0], 3)
    if page:
        agent.click(agent.lines().first("link", str(page + 1)))
    agent.click(agent.lines().all("link")[place])


@solves("phone-book")
def phone_book(agent, task):
    name, detail = parts(r"Find (\w+) .* their (\w+)", task)
    while not (lines := agent.lines()).all("heading", name):
        agent.click(lines.first("link", ">"))
    agent.click(lines.after(lines.first(name=f"{detail.title()}:"))[0])


# Sliders and drags


def slide(agent, index, wanted):
    """Clicks the middle of the track, and then goes by keys."""

    def handle_and_value():
        lines = agent.lines()
        handle = [line for line in lines.all(hint="slider-handle") if not line.children][index]
        return lines.before(handle)[-1], handle, int(numbers(lines.after(handle))[0].name)

    _, handle, value = handle_and_value()
    if abs(wanted - value) > 4:
        agent.press("Home", handle)
        track, _, least = handle_and_value()
        agent.press("End", handle)
        share = (wanted - least) / (handle_and_value()[2] - least)
        area = box(agent, track)
        is_upright = area["height"] > area["width"]
        drag(agent, handle, point(area, down=1 - share) if is_upright else point(area, share))
        value = handle_and_value()[2]
    for _ in range(abs(wanted - value)):
        agent.press("ArrowRight" if wanted > value else "ArrowLeft", handle)


@solves("use-slider", "use-slider-2")
def set_sliders(agent, task):
    for index, wanted in enumerate(re.findall(r"-?\d+", task)):
        slide(agent, index, int(wanted))
    submit(agent)


@solves("form-sequence")
def slider_and_checkbox(agent, task):
    slide(agent, 0, int(parts(r"(-?\d+)", task)[0]))
    agent.click(agent.lines().all("checkbox")[ordinals(task)[0]])
    submit(agent)


@solves("drag-box")
def drag_box(agent, _task):
    lines = agent.lines()
    drag(agent, lines.first(name="s"), lines.first(name="L"))
    submit(agent)


@solves("drag-circle")
def drag_circle(agent, task):
    circle = agent.lines().first(hint="circle")
    way = parts(r"\b(left|right|up|down)\b", task)[0]
    across, down = {"left": (-1, 0.5), "right": (2, 0.5), "up": (0.5, -1), "down": (0.5, 2)}[way]
    drag(agent, circle, point(box(agent, circle), across, down))
    submit(agent)


def rows(agent):
    return Lines(agent.lines().first("list").children)


@solves("drag-items")
def drag_item(agent, task):
    items = rows(agent)
    item = items.first(name=task.split()[1])
    at = items.index(item)
    places = {"top": 0, "bottom": -1, "up": at - 1, "down": at + 1}
    place = ordinals(task) or [places[parts(r"\b(top|bottom|up|down)\b", task)[0]]]
    drag(agent, item, items[place[0]])


@solves("drag-sort-numbers")
def sort_by_dragging(agent, _task):
    items = rows(agent)
    for place, wanted in enumerate(sorted(items, key=lambda line: int(line.name))):
        if items[place].name != wanted.name:
            drag(agent, wanted, items[place])
            items = rows(agent)
    submit(agent)


@solves("resize-textarea")
def resize(agent, task):
    area = box(agent, agent.lines().first("textbox"))
    x, y = area["x"] + area["width"] - 4, area["y"] + area["height"] - 4
    by = 15 if "larger" in task else -15
    to = {"x": x + by, "y": y} if "width" in task else {"x": x, "y": y + by}
    drag(agent, {"coords": {"x": x, "y": y}}, {"coords": to})
    submit(agent)


@solves("highlight-text")
def highlight(agent, _task):
    agent.click(agent.lines().all("text")[1], clickCount=3)
    submit(agent)


# Small applications


def pick_date(agent, task):
    month, day, year = map(int, parts(r"(\d+)/(\d+)/(\d+)", task))
    lines = delta(agent.click(agent.lines().first("textbox", hint="datepicker")))
    shown, shown_year = parts(
        rf"({'|'.join(calendar.month_name[1:])})\s(\d+)", " ".join(lines.names)
    )
    months = (year - int(shown_year)) * 12 + month - list(calendar.month_name).index(shown)
    for _ in range(abs(months)):
        agent.click(agent.find("next" if months > 0 else "prev"))
    agent.click(agent.lines().first("link", str(day)))


@solves("choose-date")
def choose_date(agent, task):
    pick_date(agent, task)
    submit(agent)


def book(agent, task):
    lines = agent.lines()
    offers = [line for line in lines.all("button") if "$" in line.name]

    def price(offer):
        return int(parts(r"\$(\d+)", offer.name)[0])

    def duration(offer):
        hours, minutes = re.findall(r"(\d+)h (\d+)m", " ".join(lines.before(offer).names))[-1]
        return int(hours) * 60 + int(minutes)

    choose = max if re.search("longest|most expensive", task) else min
    agent.click(choose(offers, key=duration if re.search("shortest|longest", task) else price))


solves("buy-ticket")(book)


@solves("book-flight")
def book_flight(agent, task):
    for label, place in zip(["From:", "To:"], parts(r"from: (.*) to: (.*) on", task)):
        offers = delta(agent.fill(agent.lines().first("textbox", label), place))
        agent.click(next(line for line in offers if place in line.name))
    pick_date(agent, task)
    agent.click(agent.find("the search button"))
    book(agent, task)


def icon_after(lines, line, icon):
    return next(other for other in lines.after(line).all(hint=icon) if not other.children)


@solves(*(f"email-inbox-{kind}" for kind in ("delete", "important", "reply", "forward")))
def handle_email(agent, task):
    lines = agent.lines()
    sender = lines.first(name=parts(r"email by (\w+)", task)[0])
    if icon := re.search(r"(trash|star) icon", task):
        agent.click(icon_after(lines, sender, {"trash": "delete", "star": "star"}[icon[1]]))
        return
    agent.click(sender)
    agent.click(agent.find("reply" if quoted(task) else "forward"))
    text = quoted(task) or parts(r"to (\w+)\.$", task)
    agent.fill(agent.lines().first("textbox"), text[0])
    agent.click(agent.find("send"))


@solves("social-media", "social-media-all", "social-media-some")
def handle_posts(agent, task):
    (user,), action = parts(r"(@\w+)", task), quoted(task)[0]
    lines = agent.lines()
    posts = [line for line in lines[1:] if user in line.name.split()]
    count = re.search(r"on (\d+) post", task)
    for post in posts if "all posts" in task else posts[: int(count[1]) if count else 1]:
        if action in ("Reply", "Retweet", "Like", "Share"):
            agent.click(icon_after(lines, post, action.lower()))
        else:
            menu = delta(agent.click(icon_after(lines, post, "more")))
            agent.click(next(line for line in menu if line.name.startswith(action)))
    if "Submit" in task:
        submit(agent)


@solves("order-food")
def order_food(agent, task):
    lines = agent.lines()
    if "each item" in task:
        wanted = [lines.first(name=name) for name in task.split(": ")[1].split(", ")]
    else:
        count, kind = parts(r"Order (\d+) items that (?:are|have|contain) ([\w-]+)", task)
        wanted = [lines.first("img", kind)] * int(count)
    for line in wanted:
        agent.click(lines.after(line).first(name="+"))
    agent.click(lines.all("button")[-1])


@solves("terminal")
def delete_file(agent, task):
    def run(command):
        agent.fill(agent.lines().first("textbox"), command)
        return delta(agent.press("Enter")).all("text").names

    ending = re.search(r"\.\w+$", task)
    listing = next(text for text in run("ls") if not text.startswith("user$"))
    names = listing.split()
    run("rm " + next(n for n in names if (n.endswith(ending[0]) if ending else "." not in n)))


COLORS = {
    "red": (255, 0, 0),
    "orange": (255, 165, 0),
    "yellow": (255, 255, 0),
    "green": (0, 128, 0),
    "blue": (0, 0, 255),
    "purple": (128, 0, 128),
}


@solves("text-editor")
def style_text(agent, task):
    lines = agent.lines()
    editor = lines.first("textbox")
    if "everything" in task:
        agent.press("Control+A", editor)
    else:
        (word,) = parts(r"give the text (\S+) the", task)
        agent.press("Control+Home", editor)
        start = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", editor.notes["value"]).start()
        for key in ["ArrowRight"] * start + ["Shift+ArrowRight"] * len(word):
            agent.press(key)
    kind, style = parts(r"the (style|color) (\w+)", task)
    if kind == "style":
        agent.click(lines.first("button", hint=style[:4]))
    else:
        swatches = delta(agent.click(lines.first(hint="picker"))).all(hint="picker-item")
        agent.click(min(swatches, key=lambda line: dist(background(agent, line), COLORS[style])))
    submit(agent)
