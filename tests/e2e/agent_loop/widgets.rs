//! Widgets whose parts say different things.

use super::*;

#[tokio::test]
async fn a_widget_is_judged_by_the_state_that_it_keeps() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"
        <div onclick="event.preventDefault(); live.ariaChecked = live.ariaChecked != 'true'"><input id=live type=checkbox aria-checked=false></div>
        <input id=stale type=checkbox aria-checked=false>
        <input id=count type=number aria-valuemax=10 value=1>
        <input id=place readonly onclick="menu.hidden = false">
        <div id=menu role=menu hidden><div role=menuitem aria-haspopup=true>Europe</div></div>
        <input id=owner role=combobox aria-controls=people oninput="people.hidden = false">
        <div id=people role=listbox hidden><div role=option>Bob</div></div>"#).await;
    for (selector, value) in [("#live", "true"), ("#live", "false"), ("#stale", "true")] {
        agent.act("fill", put(selector, value)).await;
    }
    agent.refused("fill", put("#count", "50"), "bad_value").await;
    let state = agent.evaluate("[live.ariaChecked, stale.checked, count.value]").await;
    assert_eq!(state, json!(["false", true, "1"]));
    let branch = json!({ "selector": "#place", "option": "Europe" });
    agent.refused("choose_option", branch, "rejected").await;
    assert_warns(&agent.act("fill", put("#owner", "Bob")).await, "not chosen");
}

#[tokio::test]
async fn a_label_leads_to_what_a_person_would_use() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<label for=area>Body</label><textarea id=area hidden></textarea>
        <div><iframe id=frame srcdoc="<body contenteditable>Old"></iframe></div>
        <label for=note>Note</label><x-note id=note role=textbox contenteditable style="display:block">.</x-note>
        <script>customElements.define('x-note', class extends HTMLElement { static formAssociated = true })</script>
        <table><tr><th>File<td><input id=file type=file></table>
        <p style="position:relative"><button>Pick a photo</button><input id=photo type=file style="position:absolute;inset:0;opacity:0"></p>
        <h2>Kind</h2><a href=#kind>Kind</a><select id=kind aria-label=Kind><option>News<option>Blog</select>
        <svg><g onclick="window.opened = true"><rect width=99 height=30 fill=tan /><text y=20 pointer-events=none>Step</text></g></svg>
        <div role=tree><div role=treeitem tabindex=0 aria-expanded=false>Docs</div></div>"#).await;
    agent.act("fill", put("find=Body", "One")).await;
    agent.act("fill", put("find=Note", "Two")).await;
    let path = fixture("run.sh");
    agent.act("upload_file", json!({ "selector": "th", "path": path })).await;
    agent.act("upload_file", json!({ "selector": "text=Pick a photo", "path": path })).await;
    agent.refused("click", at("find=Kind"), "ambiguous").await;
    agent.act("fill", put("find=Kind", "Blog")).await;
    assert_eq!(agent.evaluate("[photo.files.length, kind.value]").await, json!([1, "Blog"]));
    agent.act("click", at("text=Step")).await;
    let state = "[frame.contentDocument.body.innerText, note.innerText, file.files.length, opened]";
    assert_eq!(agent.evaluate(state).await, json!(["One", "Two", 1, true]));
    agent.refused("click", at("find=expand Docs"), "not_found").await;
}

#[tokio::test]
async fn a_drag_that_ends_in_a_list_on_its_way_fails() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(
        &rig,
        r#"<style>ul { float: left; width: 99px; height: 99px; user-select: none }</style>
        <ul><li id=card>Card<li>Other</ul><ul id=middle><li>Busy</ul><ul><li id=goal>Locked</ul>
        <script>middle.onmousemove = event => event.buttons && middle.append(card)</script>"#,
    )
    .await;
    agent.refused("drag", json!({ "from": at("#card"), "to": at("#goal") }), "rejected").await;
}

#[tokio::test]
async fn a_grid_of_several_tables_is_one_and_an_editor_says_that_it_is_partial() {
    let rig = SharedRig::start().await;
    let head = "<thead><tr role=row aria-rowindex=1><th role=columnheader aria-colindex=1>Item<th role=columnheader aria-colindex=2>Qty</thead>";
    let lines = "<div>let x</div>".repeat(6);
    let agent = Agent::on(&rig, &format!("<div role=grid><table role=presentation>{head}
        <tr role=row aria-rowindex=2><td role=gridcell aria-colindex=1>Nail<td role=gridcell aria-colindex=2 tabindex=0>7</table>
        <table role=presentation>{head}</table></div>
        <div style='position:relative;height:90px;overflow:hidden;font:15px/15px monospace'>
        <textarea style='position:absolute;opacity:0;width:1px;height:1px'></textarea>{lines}
        <div style='position:absolute;top:0;right:0;height:90px;width:20px;overflow-y:scroll'><div style='height:900px'></div></div></div>")).await;
    let text = agent.call("read", json!({})).await["text"].to_string();
    assert_has(&text, &["warning: partial", r"| Item | Qty |\n|-|-|\n| Nail | 7 |\n\n"]);
    assert_eq!(agent.find("Qty of Nail").await["name"], "7");
}

#[tokio::test]
async fn choosing_cancels_nothing_and_unchooses_nothing() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, r#"<input id=kind oninput="kinds.hidden = false"><div id=kinds hidden><a href=#>Image</a></div>
        <div id=tags tabindex=0><span id=chip>Chile</span></div>
        <div id=list hidden><div class=option--selected onclick=chip.remove()>Chile</div></div>
        <button id=land aria-haspopup=dialog onclick="ask.hidden = false">Country</button>
        <div id=ask role=dialog hidden><div role=radio tabindex=0 aria-checked=false onclick="this.ariaChecked = true">Peru</div>
        <button>Cancel</button><button>OK</button></div>
        <script>tags.onclick = () => list.hidden = !list.hidden</script>"#).await;
    let choice = |selector, option| json!({ "selector": selector, "option": option });
    agent
        .evaluate("addEventListener('keydown', e => e.key == 'Escape' && (window.escaped = true))")
        .await;
    agent.refused("choose_option", choice("#kind", "Text"), "no_option").await;
    agent.refused("choose_option", choice("#land", "Peru"), "unconfirmed").await;
    assert_eq!(agent.evaluate("window.escaped ?? 'never'").await, "never");
    agent.act("choose_option", choice("#tags", "Chile")).await;
    assert_eq!(agent.evaluate("tags.innerText").await, "Chile");
}

#[tokio::test]
async fn a_numbered_name_is_not_a_number_in_another_row() {
    let rig = SharedRig::start().await;
    let row = |name, count| format!("<tr><td>Item {name}<td>{count}<td><button>Delete</button>");
    let agent =
        Agent::on(&rig, &format!("<table>{}{}{}</table>", row(1, 5), row(3, 2), row(4, 3))).await;
    assert_eq!(agent.find("Delete for Item 3").await["context"]["rowKey"], "Item 3");
    agent.refused("click", at("find=Delete for Item 2"), "not_found").await;
    let cards = "<table><tr><td><a href=/1>Task one</a><td><a href=/2>Task two</a></table>";
    agent.goto(&rig.site.page(cards)).await;
    for name in ["Task one", "Task two"] {
        assert_eq!(agent.find(name).await["name"], name);
    }
}
