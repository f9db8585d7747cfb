"""Compares the snapshot's controls with those of Chrome's own accessibility tree.

Usage: chrome_tree.py URL, where URL serves the Rust toolchain's documentation.
"""

import sys
from collections import Counter

from agent import Agent

PAGES = (
    "index.html",
    "book/ch03-02-data-types.html",
    "book/ch10-02-traits.html",
    "reference/items/functions.html",
    "std/index.html",
    "std/collections/index.html",
    "std/fs/struct.OpenOptions.html",
    "std/cmp/enum.Ordering.html",
)
CONTROLS = {
    *("button", "link", "textbox", "searchbox", "combobox", "listbox", "option", "checkbox"),
    *("radio", "switch", "slider", "spinbutton", "tab", "treeitem"),
    *("menuitem", "menuitemcheckbox", "menuitemradio"),
}
OUR_WORDS = {"DisclosureTriangle": "button", "doc-noteref": "link", "doc-backlink": "link"}
# A snapshot cuts longer names short.
NAME_LENGTH = 199
LEAST_AGREEMENT = 0.98


def control(role, name):
    return role, " ".join(name.replace("\u200b", "").split())[:NAME_LENGTH]


def chromes_controls(agent, tab):
    # Chrome reads `assert_<wbr>eq` as two words. A person sees one, and so does the snapshot.
    script = "document.querySelectorAll('wbr').forEach(node => node.remove())"
    agent.act("evaluate", expression=script)
    controls = Counter()
    for node in agent.cdp(tab, "Accessibility.getFullAXTree")["nodes"]:
        role = node.get("role", {}).get("value")
        role = OUR_WORDS.get(role, role)
        if role in CONTROLS and not node["ignored"]:
            controls[control(role, node["name"]["value"])] += 1
    return controls


def main(base):
    shared = in_ours = in_chromes = 0
    with Agent("chrome-tree") as agent:
        for page in PAGES:
            loaded = agent.act("navigate", url=f"{base}/{page}")
            assert loaded["navigation"]["status"] == 200, loaded
            lines = agent.lines()
            ours = Counter(control(line.role, line.name) for line in lines if line.role in CONTROLS)
            chromes = chromes_controls(agent, loaded["tabId"])
            assert chromes.total() > 10, f"{page} has hardly any controls"
            shared += (ours & chromes).total()
            in_ours += ours.total()
            in_chromes += chromes.total()
            for side, extra in (("ours", ours - chromes), ("Chrome's", chromes - ours)):
                if extra:
                    print(f"{page}: only in {side}: {extra.most_common(8)}", file=sys.stderr)
    print(
        f"Accessibility tree: {shared / in_chromes:.2%} of Chrome's {in_chromes} controls and"
        f" {shared / in_ours:.2%} of our {in_ours} agree in role and name, on {len(PAGES)} pages"
    )
    return 0 if shared >= LEAST_AGREEMENT * max(in_ours, in_chromes) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
