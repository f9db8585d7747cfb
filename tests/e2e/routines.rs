//! Routines: recorded with the real keyboard, saved by a model, and run with other values.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::{get, post};
use tokio::net::TcpListener;

use crate::agent::server::Scripted;
use crate::agent::{done, step};
use crate::policy::Popup;
use crate::prelude::*;

const ROUTINE: &str = r##"version = 1
inputs = [{ name = "item" }]
steps = [
  { action = "navigate", url = "URL" },
  { action = "fill", target = { role = "textbox", name = "Item name" }, value = "{item}" },
  { action = "click", target = { role = "button", name = "Order" } },
  { action = "handle_dialog", asks = "Order {item}?", accept = true, sends = ["POST URLorder 200"] },
  { action = "read", target = { selector = "#notice" }, output = "notice" },
]"##;

/// A site that takes orders. It refuses those for a `bad` item, those for a `void` one with HTTP 200,
/// and never answers for a `slow` one.
#[derive(Clone, Default)]
pub struct Desk {
    pub url: String,
    script: Arc<Mutex<String>>,
    orders: Arc<Mutex<Vec<String>>>,
}

impl Desk {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let desk =
            Self { url: format!("http://{}/", listener.local_addr().unwrap()), ..Self::default() };
        let (script, orders) = (Arc::clone(&desk.script), Arc::clone(&desk.orders));
        let page = std::fs::read_to_string(fixture("fixtures/order-desk.html")).unwrap();
        let show = async move || Html(format!("{page}<script>{}</script>", script.lock().unwrap()));
        let order = async move |body: String| {
            orders.lock().unwrap().push(body.clone());
            if body.starts_with("slow") {
                std::future::pending::<()>().await;
            }
            let status =
                if body.starts_with("bad") { StatusCode::CONFLICT } else { StatusCode::OK };
            (status, json!({ "success": !body.starts_with("void") }).to_string())
        };
        let router = Router::new().route("/", get(show)).route("/{any}", post(order));
        tokio::spawn(async { axum::serve(listener, router).await });
        desk
    }

    /// Gives a home the routine `order`.
    pub async fn with_routine(home: &Home) -> Self {
        let desk = Self::start().await;
        home.write("data/routines/order.toml", ROUTINE.replace("URL", &desk.url));
        desk
    }

    pub fn take_orders(&self) -> Vec<String> {
        std::mem::take(&mut self.orders.lock().unwrap())
    }
}

#[tokio::test]
async fn a_chore_that_is_shown_once_runs_with_other_values_and_keeps_no_password() {
    let (rig, desk) = (Rig::start().await, Desk::start().await);
    let popup = Popup::open(&rig).await;
    let mut recorder = rig.home.command(Home::binary());
    recorder.args(["routine", "record", "order", "--url", &desk.url]).stdout(Stdio::null());
    let mut recorder = recorder.stderr(Stdio::null()).spawn().unwrap();
    until("the page is in front", async || rig.display.focused_title().await.starts_with("Orders"))
        .await;
    let page = rig.attach_to(&desk.url).await;
    rig.cdp(Some(&page), "Page.enable", json!({})).await;
    until("the page has the focus", async || {
        rig.display.click(400.0, 500.0).await;
        rig.evaluate_in(&page, "document.hasFocus() && 'send' in window").await == true
    })
    .await;
    rig.display.type_text("\tAnvil\thunter2\t \t\n").await;
    // Chrome drops a key in a dialog's first moments, and a second one might reach the page.
    until("the dialog is answered", async || {
        let mut pipe = rig.pipe().lock().await;
        pipe.call(Some(&page), "Page.handleJavaScriptDialog", json!({ "accept": true }))
            .await
            .is_ok()
    })
    .await;
    // The recorder's own timer for the message is the shorter one.
    let has_told = "notice.textContent && new Promise((end) => setTimeout(end, 300, true))";
    until("the page tells of the order", async || rig.evaluate_in(&page, has_told).await == true)
        .await;
    popup.press("Recording order", "Stop").await;
    assert!(recorder.wait().await.unwrap().success());
    assert_eq!(desk.take_orders(), ["Anvil hunter2 true"]);
    let file = rig.home.tabwire(&["routine", "show", "order"]).await.ok();
    assert!(!file.contains("hunter2") && !file.contains("Anvil"), "{file}");

    let run = ["routine", "run", "order", "--set", "item_name=Bell"];
    assert!(rig.home.tabwire(&run).await.stderr.contains("the secret pin"), "{file}");
    rig.home.write("pin.json", r#"{"pin": "4711-x"}"#);
    rig.home.tabwire(&[&run[..], &["--secrets-file", "pin.json"]].concat()).await.ok();
    assert_eq!(desk.take_orders(), ["Bell 4711-x true"], "{file}");
    assert!(file.contains(r#"shows = "Ordered {item_name}""#), "{file}");
}

#[tokio::test]
async fn a_run_stops_at_a_difference_and_sends_only_what_was_shown() {
    let rig = SharedRig::start().await;
    let desk = Desk::with_routine(&rig.home).await;
    for (script, flag, code, words, sent) in [
        ("", "--set=item=Bell", 0, "notice: \"Ordered Bell\"", 1),
        ("", "--set=thing=Bell", 1, "it has no input \"thing\"", 0),
        ("", "--set=item=bad", 1, "was answered with HTTP 409", 1),
        ("", "--set=item=void", 1, "failed with the answer", 1),
        ("notice.role = 'alert'", "--set=item=Bell", 1, "which is not in the recording", 1),
        ("question = () => 'Order all?'", "--set=item=Bell", 1, "asks \"Order all?\"", 0),
        ("send = () => post('/delete')", "--set=item=Bell", 1, "/delete, which was not shown", 0),
        (
            "send = () => { post('/order'); post('/order') }",
            "--set=item=Bell",
            1,
            "more often than was shown",
            1,
        ),
        ("order.after(order.cloneNode(true))", "--set=item=Bell", 1, "2 elements fit", 0),
    ] {
        *desk.script.lock().unwrap() = script.to_owned();
        let run = rig.home.tabwire(&["routine", "run", "order", flag]).await;
        let is_told = format!("{}{}", run.stdout, run.stderr).contains(words);
        assert!(
            run.code == code && is_told && desk.take_orders().len() == sent,
            "{script}: {run:?}"
        );
    }
    desk.script.lock().unwrap().clear();
    let reader = rig.client("reader").await;
    reader.request("restrictSession", json!({ "writes": "deny" })).await.unwrap();
    let session = format!("--session-id={}", reader.session_id());
    let refused = rig.home.tabwire(&["routine", "run", "order", "--set=item=Bell", &session]).await;
    let is_told =
        ["read only", "Nothing was sent."].iter().all(|words| refused.stderr.contains(words));
    assert!(is_told && desk.take_orders().is_empty(), "{refused:?}");
    let dry =
        rig.home.tabwire(&["routine", "run", "order", "--set=item=Bell", "--dry-run"]).await.ok();
    assert!(
        dry.contains("would send: POST") && dry.contains("Bell") && desk.take_orders().is_empty(),
        "{dry}"
    );
}

#[tokio::test]
async fn after_a_kill_no_row_is_sent_again_and_the_one_in_doubt_is_reported() {
    let rig = SharedRig::start().await;
    let desk = Desk::with_routine(&rig.home).await;
    rig.home.write("rows.csv", "\u{feff}Item\r\nBell\r\nslow\r\n=Cap\r\n");
    let each = ["routine", "run", "order", "--each", "rows.csv"];
    let mut runner =
        rig.home.command(Home::binary()).args(each).stderr(Stdio::null()).spawn().unwrap();
    until("the second row is sent", async || desk.orders.lock().unwrap().len() == 2).await;
    runner.kill().await.unwrap();
    assert!(rig.home.tabwire(&each).await.stderr.contains("has been run before"));
    let resumed = rig.home.tabwire(&[&each[..], &["--resume"]].concat()).await;
    assert!(resumed.code == 1 && resumed.stderr.contains("Outcome unknown: row 3"), "{resumed:?}");
    assert_eq!(desk.take_orders(), ["Bell  false", "slow  false", "=Cap  false"]);
    let results = std::fs::read_to_string(rig.home.path("rows.results.csv")).unwrap();
    for line in ["2,done,yes,,Bell,Ordered Bell", "3,unknown,maybe,", "4,done,yes,,'=Cap,"] {
        assert!(results.contains(line), "{results}");
    }
}

#[tokio::test]
async fn an_mcp_session_saves_what_it_did_and_a_routine_has_only_its_callers_rights() {
    let (rig, desk) = (SharedRig::start().await, Desk::start().await);
    let post_as = |action: &str| {
        let body = format!("new URLSearchParams({{ action: '{action}', item: item.value }})");
        *desk.script.lock().unwrap() =
            format!("post = (path) => fetch(path, {{ method: 'POST', body: {body} }})");
    };
    post_as("add");
    let mut mcp = Mcp::start(&rig.home, &[]);
    let fields = json!([{ "selector": "#item", "value": "Anvil" }]);
    let save =
        json!({ "method": "save_routine", "params": { "name": "order", "description": "Orders" } });
    for (tool, arguments) in [
        ("navigate", json!({ "url": desk.url })),
        ("fill_form", json!({ "fields": fields, "submit": { "selector": "#order" } })),
        ("handle_dialog", json!({ "accept": true })),
        ("call", save),
        ("routine_order", json!({ "item_name": "Bell" })),
        ("fill", json!({ "selector": "#item", "value": "Cap" })),
        ("evaluate", json!({ "expression": "send()" })),
    ] {
        let result = mcp.call(tool, arguments).await;
        assert!(result["isError"] != true, "{tool}: {result}");
    }
    assert_eq!(
        desk.take_orders(),
        ["Anvil", "Bell", "Cap"].map(|item| format!("action=add&item={item}"))
    );
    let file = rig.home.tabwire(&["routine", "show", "order"]).await.ok();
    assert!(
        file.contains(r#"/order action=add 200"]"#) && file.contains("Ordered {item_name}"),
        "{file}"
    );
    post_as("delete");
    let other = mcp.call("routine_order", json!({ "item_name": "Drum" })).await;
    assert!(other["isError"] == true && desk.take_orders().is_empty(), "{other}");
    mcp.end().await;
    post_as("add");
    let mut reader = Mcp::start(&rig.home, &["--read-only"]);
    let refused = reader.call("routine_order", json!({ "item_name": "Drum" })).await;
    assert!(refused["isError"] == true && desk.take_orders().is_empty(), "{refused}");
    reader.end().await;
}

#[tokio::test]
async fn an_agents_history_becomes_a_routine_that_an_agent_can_run() {
    let (rig, desk) = (SharedRig::start().await, Desk::start().await);
    let agent = async |actions: Vec<Value>| {
        let turns = actions.into_iter().chain([done("Ordered")]).map(|action| step([action]));
        let model = Scripted::start(turns).await;
        let flags = [
            "--no-vision",
            "--url",
            &desk.url,
            "--save-history",
            "run.json",
            "--save-report",
            "run.html",
        ];
        Run::of(&mut crate::agent::command::command(&rig.home, &model, &flags)).await.ok();
        model.calls().last().unwrap().text()
    };
    agent(vec![
        json!({ "input_text": { "index": "@Item name", "text": "Anvil" } }),
        json!({ "click_element_by_index": { "index": "@Order />" } }),
        json!({ "handle_dialog": { "accept": true } }),
    ])
    .await;
    rig.home.tabwire(&["routine", "save", "order", "--from", "run.json"]).await.ok();
    let told = agent(vec![
        json!({ "run_routine": { "name": "order", "inputs_json": r#"{"item_name":"Bell"}"# } }),
    ])
    .await;
    assert_eq!(desk.take_orders(), ["Anvil  false", "Bell  false"]);
    assert!(told.contains("It sent POST") && told.contains("reload yours"), "{told}");
    let report = std::fs::read_to_string(rig.home.path("run.html")).unwrap();
    assert!(
        ["Ran the routine order", "Bell", "answered with HTTP 200"]
            .iter()
            .all(|words| report.contains(words))
    );
    assert!(rig.home.tabwire(&["routine", "list"]).await.ok().starts_with("order(item_name)"));
    rig.home.tabwire(&["routine", "remove", "order"]).await.ok();
    assert_eq!(rig.home.tabwire(&["routine", "list"]).await.ok(), "");
}
