"""Tasks in WordPress."""

import re

import samples
from agent import Agent
from task import Task, expect
from wordpress_app import WordPress

# The editor gives its blocks the role `document`.
BLOCK = "textbox|document"
TITLE = "Three days by the lake"
INTRO = "We walked 42 km. Total: 1250 photos (or so)."


def publish_post(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/wp-admin/post-new.php")
    agent.wait_for(text="Add title")
    agent.fill(agent.ref("textbox", "Add title"), TITLE)
    file_post(agent)
    set_time(agent)
    write_blocks(agent)
    agent.click("button", "Publish")
    agent.wait_for(text="Are you ready to publish?")
    # The first button of this name is in the top bar, and this one in the panel that it opens.
    agent.click("button", "Publish", hint="focused")
    agent.wait_for(text="is now live")


def file_post(agent: Agent) -> None:
    agent.click("button", "Categories")
    agent.wait_for(text="Travel")
    agent.click("checkbox", "Travel")
    agent.click("button", "Tags")
    agent.wait_for(text="Add New Tag")
    agent.fill(agent.ref("combobox|textbox", "Add New Tag"), "camping, high lakes")


def set_time(agent: Agent) -> None:
    agent.click("button", re.compile("^Change date"))
    fields = {
        agent.ref("spinbutton", "Year"): "2024",
        agent.ref("combobox", "Month"): "May",
        agent.ref("spinbutton", "Day"): "14",
        agent.ref("spinbutton", "Hours"): "09",
        agent.ref("spinbutton", "Minutes"): "30",
    }
    morning, close = agent.ref("button", "AM"), agent.ref("button", "Close")
    agent.fill_form(fields)
    agent.call("click", ref=morning)
    agent.call("click", ref=close)


def write_blocks(agent: Agent) -> None:
    agent.click("button", "Add default block")
    agent.fill(agent.ref(BLOCK, re.compile("^Empty block")), INTRO)
    insert_block(agent, "Heading")
    agent.fill(agent.ref(BLOCK, "Block: Heading"), "What to pack")
    insert_block(agent, "Image")
    agent.upload(agent.ref("button", "Upload"), "lake.png", samples.png())
    agent.wait_for(quiet=True)
    insert_block(agent, "List")
    agent.fill(agent.ref(BLOCK, "List text"), "Tent")
    agent.press("Enter")
    agent.call("type", text="Stove")


def insert_block(agent: Agent, kind: str) -> None:
    """The list of blocks closes once the new block is used."""
    agent.click("button", "Toggle block inserter")
    agent.click("option", kind)


def judge_post(wordpress: WordPress, _: None) -> None:
    posts = wordpress.query(
        "SELECT post_status, post_date, post_content FROM wp_posts"
        " WHERE post_type = 'post' AND post_title = ?",
        TITLE,
    )
    expect("posts with that title", len(posts), 1)
    status, date, content = posts[0]
    # The editor has no field for seconds.
    expect("status and time", (status, date[:16]), ("publish", "2024-05-14 09:30"))
    wanted = [("p", INTRO), ("h2", "What to pack"), ("li", "Tent"), ("li", "Stove")]
    expect("text", re.findall(r"<(p|h2|li)>(.*?)</\1>", content), wanted)
    expect("images", re.findall(r'<img src="http[^"]*/([^"/]*)"', content), ["lake.png"])
    expect("categories", wordpress.terms(TITLE, "category"), ["Travel"])
    expect("tags", wordpress.terms(TITLE, "post_tag"), ["camping", "high lakes"])


def make_bold(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/wp-admin/edit.php")
    agent.click("link", re.compile("^“Harbour walk”"))
    agent.wait_for(text="The ferry leaves")
    paragraph = agent.ref(BLOCK, re.compile("Paragraph"))
    agent.call("select_text", ref=paragraph, text="noon sharp")
    agent.press("Control+B")
    agent.click("button", "Update")
    agent.wait_for(text="Post updated")


def judge_bold(wordpress: WordPress, _: None) -> None:
    [[content]] = wordpress.query(
        "SELECT post_content FROM wp_posts WHERE post_type = 'post' AND post_title = 'Harbour walk'"
    )
    wanted = "The ferry leaves at <strong>noon sharp</strong> every day."
    expect("paragraphs", re.findall(r"<p>(.*?)</p>", content), [wanted])


def bulk_edit(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/wp-admin/edit.php")
    agent.click("checkbox", "Select Old bridge")
    agent.click("checkbox", "Select Night train")
    agent.select(agent.ref("combobox", "Select bulk action"), "Edit")
    agent.click("button", "Apply")
    fields = {
        agent.ref("checkbox", "Archive"): "true",
        agent.ref("combobox|textbox", "Tags"): "old, to review",
        agent.ref("combobox", "Status"): "Draft",
    }
    agent.fill_form(fields, submit=agent.ref("button", "Update"))


def judge_bulk(wordpress: WordPress, _: None) -> None:
    drafts = wordpress.query(
        "SELECT post_title FROM wp_posts WHERE post_type = 'post' AND post_status = 'draft'"
        " AND post_title != ? AND post_title != '' ORDER BY ID",
        TITLE,
    )
    expect("drafts", drafts, [["Old bridge"], ["Night train"]])
    for [title] in drafts:
        expect("categories", wordpress.terms(title, "category"), ["Archive", "Uncategorized"])
        expect("tags", wordpress.terms(title, "post_tag"), ["old", "to review"])


def trash_post(agent: Agent, url: str) -> None:
    agent.goto(f"{url}/wp-admin/edit.php")
    # A row's actions show only while the pointer is on it.
    agent.call("hover", ref=agent.ref("link", re.compile("^“Spare notes”")))
    agent.click("link", "Move “Spare notes” to the Trash")


def judge_trash(wordpress: WordPress, _: None) -> None:
    trash = wordpress.query("SELECT post_title FROM wp_posts WHERE post_status = 'trash'")
    expect("the trash", trash, [["Spare notes"]])


TASKS = [
    Task("publish-post", publish_post, judge_post, changes=2),
    Task("make-bold", make_bold, judge_bold),
    Task("bulk-edit", bulk_edit, judge_bulk),
    Task("trash-post", trash_post, judge_trash),
]
