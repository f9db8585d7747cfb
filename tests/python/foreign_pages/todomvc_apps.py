"""Uses the same to-do list as written in several frameworks.

Usage: todomvc_apps.py URL [APP...], where URL serves the package's `examples` folder.
"""

import sys
import time

from agent import Agent, Lines

APPS = ("react", "vue", "angularjs", "emberjs", "backbone", "knockoutjs", "mithril", "vanillajs")
MILK, DOG, RENT, CAT = TITLES = ("Buy milk", "Walk the dog", "Pay the rent", "Füttere die 猫")


def names(result, *kinds):
    return [node.get("name", "") for kind in kinds for node in result["structure"][kind]]


def titles(texts):
    return [text for text in texts if text in TITLES]


def expect(agent, shown, left):
    """`shown` maps each title, in order, to whether it is ticked."""
    lines = agent.lines()
    found = [
        (line.name, lines.before(line).all("checkbox")[-1].notes["checked"] != "false")
        for line in lines
        if line.name in TITLES and line.role != "checkbox"
    ]
    assert found == list(shown.items()), found
    assert f"{left} item{'s' * (left != 1)} left" in lines.names


def add(agent):
    field = agent.find("the what needs to be done field")
    for title in (MILK, DOG, RENT):
        assert agent.fill(field, title)["element"]["value"] == title
        result = agent.press("Enter")
        assert title in names(result, "appeared"), result
        assert not result["element"].get("value"), result
        assert not titles(names(result, "removed")), result
    expect(agent, {MILK: False, DOG: False, RENT: False}, 3)


def toggle(agent):
    result = agent.click(agent.find(f"the checkbox in the row for {MILK}"))
    if result["element"]["stillAttached"]:
        assert result["element"]["checked"], result
    else:
        successor = Lines.parse(result["snapshotDelta"]["tree"]).first("checkbox")
        assert successor.notes["checked"] == "true", result
    assert "2 items left" in names(result, "appeared", "changed"), result
    expect(agent, {MILK: True, DOG: False, RENT: False}, 2)


def edit(agent):
    result = agent.click(agent.lines().first(name=DOG), clickCount=2)
    editor = Lines.parse(result["snapshotDelta"]["tree"]).first("textbox", hint=DOG)
    assert editor.notes.get("focused"), result
    assert agent.fill(editor, CAT)["element"]["value"] == CAT
    result = agent.press("Enter")
    assert CAT in names(result, "appeared", "changed"), result
    assert editor.ref in [node["ref"] for node in result["structure"]["removed"]], result
    expect(agent, {MILK: True, CAT: False, RENT: False}, 2)


def filter_by_state(agent):
    for link, came, went, shown in (
        ("Active", [], [MILK], {CAT: False, RENT: False}),
        ("Completed", [MILK], [CAT, RENT], {MILK: True}),
        ("All", [CAT, RENT], [], {MILK: True, CAT: False, RENT: False}),
    ):
        result = agent.click(agent.find(f"the {link} link"))
        assert result["navigation"]["kind"] == "hash", result
        assert set(came) <= set(names(result, "appeared", "changed")), result
        assert set(went) <= set(names(result, "removed")), result
        expect(agent, shown, 2)


def delete(agent):
    agent.act("hover", agent.find("the todos heading"))
    lines = agent.lines()
    assert not lines.all("button", hint="destroy"), "the button shows only under the pointer"
    result = agent.act("hover", lines.first(name=RENT))
    (button,) = Lines.parse(result["snapshotDelta"]["tree"]).all("button")
    result = agent.click(button)
    assert titles(names(result, "removed")) == [RENT], result
    assert not result["element"]["stillAttached"], result
    expect(agent, {MILK: True, CAT: False}, 1)

    again = agent.call("click", ref=button.ref, timeoutMs=200)
    assert not again["ok"] and again["failure"]["kind"] == "stale", again


def clear_completed(agent):
    result = agent.click(agent.find("clear completed"))
    assert MILK in names(result, "removed"), result
    expect(agent, {CAT: False}, 1)


def main(base, *apps):
    apps, start = apps or APPS, time.monotonic()
    with Agent("todomvc") as agent:
        for app in apps:
            agent.act("navigate", url=f"{base}/{app}/index.html")
            for step in (add, toggle, edit, filter_by_state, delete, clear_completed):
                try:
                    step(agent)
                except Exception:
                    print(f"FAILED {app}, {step.__name__}:\n{agent.text()}", file=sys.stderr)
                    raise
    print(f"TodoMVC: {len(apps)} apps used in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
