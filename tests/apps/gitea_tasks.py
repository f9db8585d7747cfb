"""Tasks in Gitea."""

import re

from agent import Agent, shown
from app import PASSWORD, USER
from gitea_app import INVOICE, ISSUES, REPO, STOCK, Gitea, submit_login
from task import Task, expect

REPORT = "Steps:\n\n- Add 2 items\n- Press (Pay)\n\nTotal: 1250"
LOG = b"12:00 checkout failed\n"
DISCOUNT = '''\
def discount(total):
    """Large orders get 5% off."""
    if total > 1250:
        return round(total * 0.05, 2)
    return 0


LIMITS = {"small": [0, 100], "large": (1250, None)}
'''
REMARK = "Is 0.35 per kilogram?"


def sign_in(agent: Agent, url: str) -> str:
    agent.goto(f"{url}/user/login")
    submit_login(agent, "not-the-password")
    refusal = agent.node("", re.compile("incorrect")).name
    submit_login(agent, PASSWORD)
    return refusal


def judge_sign_in(gitea: Gitea, refusal: str) -> None:
    expect("signed in", gitea.query("SELECT last_login_unix > 0 FROM user WHERE id = 1"), [(1,)])
    expect("the refusal", refusal, "Username or password is incorrect.")


def file_issue(agent: Agent, url: str) -> None:
    agent.goto(f"{url}{REPO}/issues/new")
    title, body = agent.ref("textbox", "Title"), agent.ref("textbox", "Leave a comment")
    labels = agent.ref("combobox", holding="Labels")
    assignees = agent.ref("combobox", holding="Assignees")
    agent.fill_form({title: "Checkout fails", body: REPORT})
    agent.upload(agent.ref("button", re.compile("^Drop files")), "checkout.log", LOG)
    agent.choose(labels, "bug")
    agent.choose(labels, "urgent")
    agent.choose(assignees, "grace")
    agent.click("button", "Create Issue")


def judge_issue(gitea: Gitea, _: None) -> None:
    issues = [each for each in gitea.repo("GET", "/issues") if each["title"] == "Checkout fails"]
    expect("new issues", len(issues), 1)
    issue = issues[0]
    expect("text", issue["body"].replace("\r\n", "\n"), REPORT)
    expect("labels", sorted(label["name"] for label in issue["labels"]), ["bug", "urgent"])
    expect("assignees", [user["login"] for user in issue["assignees"] or []], ["grace"])
    files = [(file["name"], file["size"]) for file in issue["assets"]]
    expect("attachments", files, [("checkout.log", len(LOG))])


def edit_file(agent: Agent, url: str) -> None:
    agent.goto(f"{url}{REPO}/_edit/main/discount.py")
    agent.wait_for(text="def discount")
    agent.fill(agent.ref("textbox", re.compile("^Editor content")), DISCOUNT)
    agent.fill(agent.ref("textbox", "Update discount.py"), "Give a discount")
    agent.click("button", "Commit Changes")


def judge_file(gitea: Gitea, _: None) -> None:
    expect("discount.py", gitea.file("discount.py"), DISCOUNT)
    message = gitea.repo("GET", "/branches/main")["commit"]["message"]
    expect("the commit's message", message.strip(), "Give a discount")


def set_milestone(agent: Agent, url: str) -> None:
    agent.goto(f"{url}{REPO}/issues")
    for title in [ISSUES[0], ISSUES[2]]:
        agent.click("checkbox", re.compile(title))
    agent.choose(agent.ref("menu", "Milestone"), "Summer release")


def judge_milestone(gitea: Gitea, _: None) -> None:
    rows = gitea.query(
        "SELECT issue.name, milestone.name FROM issue"
        " JOIN milestone ON milestone.id = milestone_id ORDER BY issue.id"
    )
    expect("milestones", rows, [(ISSUES[0], "Summer release"), (ISSUES[2], "Summer release")])


def comment_on_line(agent: Agent, url: str) -> None:
    agent.goto(f"{url}{REPO}/pulls/5/files")
    row = agent.ref("row", holding=re.compile(r"weight \* 0.35"))
    agent.call("hover", ref=row)
    agent.click("button", "Add line comment")
    agent.fill(agent.ref("textbox", "Leave a comment"), REMARK)
    agent.click("button", "Add single comment")


def judge_comment(gitea: Gitea, _: None) -> None:
    rows = gitea.query("SELECT tree_path, line, content FROM comment WHERE line != 0")
    expect("comments on lines", rows, [("prices.py", 9, REMARK)])


def drag_card(agent: Agent, url: str) -> None:
    agent.goto(f"{url}{REPO}/projects/1")
    card = agent.ref("generic", hint="card", holding=ISSUES[1])
    column = agent.ref("generic", after="Done")
    agent.call("drag", **{"from": {"ref": card}, "to": {"ref": column}})


def judge_board(gitea: Gitea, _: None) -> None:
    rows = gitea.query("SELECT issue_id, project_board_id FROM project_issue WHERE issue_id < 5")
    expect("each card's column", dict(rows), {1: 1, 2: 3, 3: 1, 4: 2})


def read_commit(agent: Agent, url: str) -> list[str]:
    agent.goto(f"{url}{REPO}/commits/branch/main")
    agent.click("link", "Follow the new law")
    text = agent.read()
    # A line's sign stands before it, in the same cell or in one of its own.
    return [shown(rf"\{sign}[ |`]*(TAX_RATE = [\d.]+)", text) for sign in "-+"]


def judge_commit(_: Gitea, change: list[str]) -> None:
    expect("the line before and after", change, ["TAX_RATE = 0.19", "TAX_RATE = 0.21"])


def read_pdf(agent: Agent, url: str) -> str:
    agent.goto(f"{url}{REPO}/raw/branch/main/invoice.pdf")
    return shown(r"(Amount due: .*EUR)", agent.read())


def judge_pdf(_: Gitea, line: str) -> None:
    expect("the amount", line, INVOICE[-1])


def read_download(agent: Agent, url: str) -> list[str]:
    agent.goto(f"{url}{REPO}/src/branch/main/stock.csv")
    result = agent.click("link", re.compile("Download"))
    text = agent.read(downloadId=shown(r"(?m)^download (\S+)", result))
    return re.findall(r"(?m)^S\d+,.*", text)


def judge_download(_: Gitea, rows: list[str]) -> None:
    expect("rows", rows, STOCK.splitlines()[1:])


def extract_issues(agent: Agent, url: str) -> list[tuple[str, ...]]:
    agent.goto(f"{url}/{USER}/backlog/issues")
    return agent.extract("issues.csv", "title", "title link")


def judge_issues(gitea: Gitea, rows: list[tuple[str, ...]]) -> None:
    issues = gitea.api("GET", f"/repos/{USER}/backlog/issues?limit=50")
    expect("issues", rows, [(issue["title"], issue["html_url"]) for issue in issues])


TASKS = [
    Task("sign-in", sign_in, judge_sign_in, signed_in=False),
    Task("file-issue", file_issue, judge_issue, changes=2),
    Task("edit-file", edit_file, judge_file),
    Task("set-milestone", set_milestone, judge_milestone),
    Task("comment-on-line", comment_on_line, judge_comment),
    Task("drag-card", drag_card, judge_board),
    Task("read-commit", read_commit, judge_commit, reading=True),
    Task("read-pdf", read_pdf, judge_pdf, reading=True),
    Task("read-download", read_download, judge_download, reading=True),
    Task("extract-issues", extract_issues, judge_issues, reading=True),
]
