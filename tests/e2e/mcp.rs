//! `tabwire mcp`, with the official client and line by line.

use std::path::Path;
use std::rc::Rc;

use rustix::process::Signal;

use crate::prelude::*;
use crate::verbs::FORM;

fn tool_call(id: u32, tool: &str, arguments: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
}

#[tokio::test]
async fn the_official_client_uses_old_and_new_tools() {
    let rig = Rig::start().await;
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    rig.home.tabwire(&["policy", "model", "claim", "history", "user.test"]).await.ok();
    std::fs::create_dir(rig.home.path("work")).unwrap();
    for handshake in ["legacy", "auto"] {
        let mut script = rig.home.command(tests.join("../target/python/bin/python"));
        script
            .current_dir(rig.home.path("work"))
            .arg(tests.join("python/mcp_client.py"))
            .arg(Home::binary())
            .args([&rig.site.page(FORM), handshake]);
        assert_eq!(Run::of(&mut script).await.ok(), "done\n");
        assert_eq!(rig.strip().await.len(), 1, "the session was finalized on exit");
    }
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn tools_go_on_in_the_opener_of_a_popup_that_their_click_closed() {
    let rig = SharedRig::start_exclusive().await;
    let popup = rig.site.page_on("localhost", "<button onclick=window.close()>Done</button>");
    let html =
        format!("<button onclick=\"window.open('{popup}', '', 'width=400')\">Opener</button>");
    let (mut mcp, click) = (Mcp::start(&rig.home, &[]), json!({ "selector": "button" }));
    mcp.call("navigate", json!({ "url": rig.site.page_on("localhost", &html) })).await;
    mcp.call("click", click.clone()).await;
    let tab = rig.strip().await.iter().filter_map(|tab| tab["id"].as_i64()).max();
    mcp.call("switch_tab", json!({ "tabId": tab })).await;
    for (tool, arguments, words) in
        [("click", click, "go on in tab"), ("snapshot", json!({}), "Opener")]
    {
        let said = mcp.call(tool, arguments).await.to_string();
        assert!(said.contains(words), "{said}");
    }
    mcp.end().await;
}

#[tokio::test]
async fn it_starts_with_no_browser_and_connects_when_one_appears() {
    let home = Rc::new(Home::default());
    let flags = ["--profile", "", "--browser", "", "--timeout", "1s", "--timeout", "10s"];
    let mut mcp = Mcp::start(&home, &flags);
    mcp.write("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}\n").await;
    let list = mcp.read_line().await;
    assert!(list.contains("open_tab") && list.len() <= 16_000, "{}", list.len());
    let alias = home.path("obu");
    std::os::unix::fs::symlink(Home::binary(), &alias).unwrap();
    let mut old = Mcp::spawn(home.command(alias).arg("mcp"));
    old.write("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}\n").await;
    let listed = r#""name":"page_info""#;
    assert!(old.read_line().await.contains(listed) && !list.contains(listed));
    old.end().await;
    let early = mcp.call("ping", Value::Null).await;
    assert!(early["isError"] == true && early.to_string().contains("No browser"), "{early}");

    let mut rig = Rig::start_in(home, Config::default()).await;
    assert_eq!(mcp.call("open_tab", json!({})).await["isError"], false);
    rig.quit().await;
    assert_eq!(mcp.call("tabs", json!({})).await["isError"], true);
    rig.reopen().await;
    let mut opened = mcp.call("open_tab", json!({})).await;
    let first = opened["structuredContent"]["result"]["tab"]["id"].take();
    let long = mcp.call("evaluate", json!({ "expression": "window.mark = 'x'.repeat(1e6)" })).await;
    assert!(long.to_string().len() < 51_000 && long.to_string().contains("(cut: "));

    // The browser tools follow a batch to its tab, and take no other when that has gone.
    mcp.call("open_tab", json!({})).await;
    let switch = json!({ "tool": "switch_tab", "args": { "tab_id": first } });
    mcp.call("batch", json!({ "calls": [switch] })).await;
    let mark = json!({ "method": "Runtime.evaluate", "params": { "expression": "mark.length" } });
    assert_eq!(
        mcp.call("cdp", mark).await["structuredContent"]["result"]["result"]["value"],
        1_000_000
    );
    assert_eq!(mcp.call("close_tab", json!({})).await["isError"], false);
    for _ in 0..2 {
        assert_eq!(mcp.call("page_info", json!({})).await["isError"], true);
    }
    mcp.end().await;
}

#[tokio::test]
async fn only_its_own_session_is_finalized_and_handoffs_stay() {
    let rig = Rig::start().await;
    let open = async |mcp: &mut Mcp| {
        mcp.call("open_tab", json!({})).await["structuredContent"]["result"]["tab"]["id"].take()
    };
    let (mut named, mut first, mut second) = (
        Mcp::start(&rig.home, &["--session-id", "mine"]),
        Mcp::start(&rig.home, &[]),
        Mcp::start(&rig.home, &[]),
    );
    let (kept, handed_off) = (open(&mut named).await, open(&mut first).await);
    first
        .call("finalize_tabs", json!({ "keep": [{ "tabId": handed_off, "status": "handoff" }] }))
        .await;
    open(&mut first).await;
    open(&mut second).await;
    assert_eq!(rig.client("probe").await.list_sessions().await.unwrap().len(), 3);

    named.end().await;
    first.end().await;
    // A client that is in a hurry sends a signal, in the middle of a wait.
    second.write(&format!("{}\n", tool_call(2, "wait_file_chooser", json!({})))).await;
    signal(second.process.id().unwrap(), Signal::TERM);
    second.end().await;
    let mut left: Vec<_> = rig.strip().await.iter().map(|tab| tab["id"].clone()).collect();
    left.sort_by_key(Value::as_i64);
    assert_eq!(left, [json!(rig.users_tab), kept, handed_off]);
}

#[tokio::test]
async fn a_script_that_pipes_its_calls_in_gets_every_answer_in_order() {
    let rig = SharedRig::start_exclusive().await;
    let mut mcp = Mcp::start(&rig.home, &[]);
    let slow = json!({ "expression": "new Promise(done => setTimeout(done, 6000, 42))", "awaitPromise": true });
    mcp.write("{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2024-11-05\"}}\n").await;
    let greeting = mcp.read().await["result"].take();
    assert_eq!(greeting["protocolVersion"], "2024-11-05");
    assert_eq!(greeting["capabilities"]["tools"]["listChanged"], false);
    for (line, code) in [
        ("{", -32700),
        ("7", -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"fly"}"#, -32601),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#, -32602),
    ] {
        mcp.write(&format!("\r\n{line}\r\n")).await;
        let error = mcp.read().await["error"].take();
        assert_eq!(error["code"], code, "{line}");
        assert_eq!(error["message"] == "Method not found", code == -32601, "{error}");
    }
    let batch = json!([
        tool_call(1, "open_tab", json!({ "url": rig.site.page(FORM) })),
        tool_call(2, "wait_load", json!({}))
    ]);
    mcp.write(&format!(
        "{batch}\n{}",
        tool_call(3, "cdp", json!({ "method": "Runtime.evaluate", "params": slow }))
    ))
    .await;
    drop(mcp.process.stdin.take());
    for id in 1..=3 {
        let reply = mcp.read().await;
        assert!(reply["id"] == id && reply["result"]["isError"] == false, "{reply}");
    }
    mcp.end().await;
}

#[tokio::test]
async fn progress_counts_the_rows_that_extract_has_read() {
    let rig = SharedRig::start().await;
    let mut mcp = Mcp::start(&rig.home, &[]);
    let table =
        |row: &str| format!("<p>2 results</p><table><tr><th>A<th>B<tr><td>{row}<td>1</table>");
    let second = rig.site.page(&table("b"));
    let slowly = format!("fetch('/after/3000').then(() => location = '{second}')");
    let first = rig.site.page(&format!("{}<button onclick=\"{slowly}\">Next</button>", table("a")));
    mcp.call("navigate", json!({ "url": first })).await;

    let mut asking = tool_call(100, "extract", json!({ "all": true }));
    asking["params"]["_meta"] = json!({ "progressToken": "rows" });
    mcp.write(&format!("{asking}\n")).await;
    let mut told = Vec::new();
    let reply = loop {
        match mcp.read().await {
            reply if reply["id"] == 100 => break reply,
            progress => told.push(progress["params"]["message"].clone()),
        }
    };
    assert!(told.contains(&json!("Read 1 of 2 rows")), "{told:?}");
    assert!(reply.to_string().contains("complete: 2 of 2 rows"), "{reply}");
    mcp.end().await;
}

#[tokio::test]
async fn a_long_wait_blocks_nothing_and_no_step_runs_that_nobody_waits_for() {
    let rig = SharedRig::start_exclusive().await;
    let mut mcp = Mcp::start(&rig.home, &["--reply-within=3s"]);
    let page = rig.site.page("<button onclick=\"this.append(' pressed')\">Pay</button>");
    let says = |result: &Value, words: &str| result.to_string().contains(words);
    let finish = async |mcp: &mut Mcp, tool: &str, arguments: Value| loop {
        let result = mcp.call(tool, arguments.clone()).await;
        if !says(&result, "NOT FINISHED") {
            break result;
        }
    };
    finish(&mut mcp, "navigate", json!({ "url": page })).await;

    let wait = json!({ "text": "Ready", "timeoutMs": 60_000 });
    let mut asking = tool_call(100, "wait_for", wait.clone());
    asking["params"]["_meta"] = json!({ "progressToken": "w" });
    mcp.write(&format!("{asking}\n")).await;
    assert_eq!(mcp.read().await["params"]["progressToken"], "w");
    let unfinished = mcp.read().await["result"].take();
    assert!(unfinished["isError"] == true && says(&unfinished, "NOT FINISHED"), "{unfinished}");

    // The plan holds the turn. Neither its own click nor one behind it may come later.
    let plan = json!({ "script": "wait-for --text Later --timeout 60s\nclick button" });
    let click = json!({ "selector": "button" });
    let calls = [("run_action_plan", plan), ("click", click.clone()), ("click", click)];
    let calls: Vec<_> =
        (101..).zip(calls).map(|(id, (tool, arguments))| tool_call(id, tool, arguments)).collect();
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 103 } });
    mcp.write(&format!("{}\n{cancel}\n", json!(calls))).await;
    for (id, words) in [(102, "NOT RUN"), (101, "NOT FINISHED")] {
        let reply = mcp.read().await;
        assert!(reply["id"] == id && says(&reply, words), "{reply}");
    }
    let add = |text: &str| json!({ "expression": format!("document.body.append('{text}')") });
    let added = finish(&mut mcp, "evaluate", add("Later")).await;
    assert!(says(&added, "run_action_plan has ended: it failed"), "{added}");

    let show = json!({ "expression": "void setTimeout(() => document.body.append('Ready'), 200)" });
    finish(&mut mcp, "evaluate", show).await;
    assert_eq!(finish(&mut mcp, "wait_for", wait).await["isError"], false);
    let shown = finish(&mut mcp, "read", json!({ "full": true })).await;
    assert!(says(&shown, "Later") && !says(&shown, "pressed"), "{shown}");
    mcp.end().await;
}
