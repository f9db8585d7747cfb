//! The text of a result, as the CLI and MCP print it.

use super::*;

async fn told(agent: &Agent, tool: &str, mut arguments: Value) -> String {
    arguments["brief"] = json!(true);
    let result = agent.act(tool, arguments.clone()).await;
    let text = tabwire_report::describe(tool, &arguments, &result);
    text.lines().collect::<Vec<_>>().join("\n")
}

fn menu(count: usize) -> String {
    let links: String = (0..count).map(|n| format!("<a href=/m{n}>Section {n}</a> ")).collect();
    format!("<nav>{links}</nav>")
}

#[tokio::test]
async fn a_new_page_has_its_messages_first_and_its_last_button_within_the_budget() {
    let rig = SharedRig::start().await;
    let prose: String =
        (0..200).map(|n| format!("<p>Clause {n} of the terms, which nobody reads")).collect();
    let url = rig.site.page(&format!(
        "{}<main><h1>Add order</h1><form>{prose}<div><p id=why>That number is taken.</p>
         <label>Number <input value=SO-1 aria-invalid=true aria-describedby=why></label></div>
         <button>Save</button></form></main><div role=alert>Nothing was saved.</div>",
        menu(60)
    ));
    let agent = Agent::new(&rig, "agent").await;
    let text = told(&agent, "navigate", json!({ "url": url })).await;
    let parts =
        ["Nothing was saved.", "Add order", "Clause 0 ", "…", "is taken.", "[invalid]", "\"Save\""];
    assert_in_order(&text, &parts);
    assert!(text.chars().count() <= 2400 && !text.contains("Section"), "{text}");
    let plain = agent.act("reload", json!({})).await;
    assert_has(plain["snapshotDelta"]["tree"].as_str().unwrap(), &["is taken.", "] actionable"]);
    assert_eq!(told(&agent, "reload", json!({ "mode": "none" })).await, "ok: reload");
}

#[tokio::test]
async fn an_error_far_down_a_long_form_is_not_cut() {
    let rig = SharedRig::start().await;
    let section = |name: &str, error: &str| {
        format!(
            "<section aria-label='{name} of the article'><button>Fold the section {name} away</button>
             <div>{error}<input aria-label='{name}'></div></section>"
        )
    };
    let valid: String = (0..30).map(|n| section(&format!("Part {n}"), "")).collect();
    let invalid = section("Code", "<p class=field-error>It must look like ABC-123.</p>");
    let url = rig.site.page(&format!("<main><form>{valid}{invalid}</form></main>"));
    let agent = Agent::new(&rig, "agent").await;
    let text = told(&agent, "navigate", json!({ "url": url })).await;
    assert_in_order(&text, &["textbox \"Part 0\"", "ABC-123", "textbox \"Code\""]);
}

#[tokio::test]
async fn a_message_after_a_redirect_comes_with_a_short_outline() {
    let rig = SharedRig::start().await;
    let orders: String = (0..80).map(|n| format!("<p><a href=/{n}>Order {n}</a>")).collect();
    let list = rig.site.page(&format!("<h1>Orders</h1>{orders}<p role=status>Saved.</p>"));
    let saving = rig.site.serve("main.test", &[("location", &list)], "");
    let form = rig
        .site
        .page(&format!("<a id=save href={saving}>Save</a> <a id=list href={list}>List</a>"));
    let agent = Agent::new(&rig, "agent").await;
    for (arguments, is_short) in [
        (at("#save"), true),
        (at("#list"), false),
        (json!({ "selector": "#save", "maxResultTokens": 600 }), false),
    ] {
        agent.goto(&form).await;
        let text = told(&agent, "click", arguments).await;
        assert_in_order(&text, &["(cut short)", "Saved.", "Orders", "Order 0"]);
        assert_eq!(!text.contains("Order 40"), is_short, "{text}");
    }
}

#[tokio::test]
async fn lines_that_only_repeat_a_neighbour_are_left_out() {
    let rig = SharedRig::start().await;
    let url = rig.site.page(
        "<ul role=menu><li role=menuitem><button disabled>Reply</button>
         <li role=menuitem aria-expanded=true><button>More</button></ul>
         <input type=checkbox aria-label=Gift><input type=checkbox aria-label=Urgent checked>
         <select><option>Small<option>Large</select>",
    );
    let agent = Agent::new(&rig, "agent").await;
    let text = told(&agent, "navigate", json!({ "url": url })).await;
    assert_in_order(
        &text,
        &[r#"button "Reply""#, "[disabled]", r#"menuitem "More""#, "[checked=true]"],
    );
    assert!(text.matches("Reply").count() == 1 && !text.contains("=false"), "{text}");
    let text = told(&agent, "select", json!({ "selector": "select", "values": ["Large"] })).await;
    assert!(!text.contains("option"), "{text}");
}

#[tokio::test]
async fn a_menu_comes_last_and_only_once() {
    let rig = SharedRig::start().await;
    let page = |title: &str, more: &str| {
        rig.site.page(&format!("{}{more}<main><h1>{title}</h1></main>", menu(3)))
    };
    let agent = Agent::new(&rig, "agent").await;
    let first = told(&agent, "navigate", json!({ "url": page("Orders", "") })).await;
    assert_in_order(&first, &["Orders", "Section 0"]);
    let url = page("Users", "<nav><a href=/new>New user</a></nav>");
    let second = told(&agent, "navigate", json!({ "url": url })).await;
    assert_in_order(&second, &["Users", "New user"]);
    assert!(!second.contains("Section"), "{second}");
}

#[tokio::test]
async fn a_new_view_holds_the_text_that_the_old_one_had_too() {
    let rig = SharedRig::start().await;
    for moving in ["history.pushState(0, '', '/next')", ""] {
        let agent = Agent::on(&rig, &format!("{}<main id=m><h1>Order 1</h1><p>Status: open<p>Total: 10 €</main>
            <button onclick=\"{moving}; m.innerHTML = '<h1>Refund 2</h1><p>Status: open<p>Total: 20 €'\">Next</button>", menu(3))).await;
        let text = told(&agent, "click", at("button")).await;
        assert_in_order(&text, &["page:", "Refund 2", "Status: open", "Total: 20 €"]);
        assert!(!text.contains("Section") && !text.contains("Order 1"), "{text}");
    }
}

#[tokio::test]
async fn a_row_is_one_line_and_a_changed_value_names_its_row() {
    let rig = SharedRig::start().await;
    let url = rig.site.page(
        "<table><tr><th>Name<th aria-sort=ascending>Debit<th>Credit<th>Count<th>State
        <tr><td><a href=/ada>Ada</a><td><td><del>9</del> a|b<td><input value=3><td id=s>Open
        <tr><td>Bo<td>5<td><td><td><img alt=Paid width=9 height=9></table>
        <button onclick=\"s.textContent = 'Late'\">Age</button>",
    );
    let agent = Agent::new(&rig, "agent").await;
    assert_in_order(
        &told(&agent, "navigate", json!({ "url": url })).await,
        &[
            r#"row "Name | Debit (sort ascending) | Credit | Count | State""#,
            r#"row "Ada |  | ~~9~~ a\\|b |  | Open""#,
            r#"link "Ada""#,
            r#"[column="Count"] [value="3"]"#,
            r#"row "Bo | 5 |  |  | Paid""#,
        ],
    );
    assert_in_order(&told(&agent, "click", at("button")).await, &[r#""Late""#, r#"[row="Ada"]"#]);
}

#[tokio::test]
async fn what_went_is_a_count_unless_it_is_a_dialog_or_a_message() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<div id=box><p role=alert>Card declined</p><a href=/a>Help</a> <a href=/b>Terms</a>
        <dialog open aria-label=Pay><p>Try again?</dialog></div><button onclick=box.remove()>Close</button>").await;
    let text = told(&agent, "click", at("button")).await;
    assert_in_order(&text, &["gone: dialog \"Pay\", text \"Card declined\", 4 more lines"]);
    assert!(!text.contains("Help"), "{text}");
}

#[tokio::test]
async fn a_wait_and_a_switch_show_what_has_come() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<h1>Inbox</h1>").await;
    agent
        .evaluate(
            "document.body.insertAdjacentHTML('beforeend', '<p>Ready</p><button>Open</button>')",
        )
        .await;
    assert_has(&told(&agent, "wait_for", json!({ "text": "Ready" })).await, &["button \"Open\""]);
    let tab = tabwire_sdk::Browser::from(agent.client.clone()).new_tab().await.unwrap();
    tab.goto(&rig.site.page("<button>Approve</button>"), LoadState::Load).await.unwrap();
    assert_has(
        &told(&agent, "switch_tab", json!({ "tabId": tab.id() })).await,
        &["button \"Approve\""],
    );
}

#[tokio::test]
async fn the_script_of_a_worker_is_not_waited_for() {
    let rig = SharedRig::start().await;
    let script = rig.site.serve("main.test", &[("content-type", "text/javascript")], "");
    let url = rig
        .site
        .page(&format!("<script>new SharedWorker('{script}'); new Worker('{script}')</script>"));
    assert_quiet(&Agent::new(&rig, "agent").await.goto(&url).await);
}
