//! The scenarios that every SDK goes through, in a real browser.

use std::fs;
use std::path::Path;

use rustix::process::Signal;

use super::driver::{Driver, INSTALLED, Sdk, bridge, python};
use crate::policy::Popup;
use crate::prelude::*;
use crate::routines::Desk;

struct Scenario {
    sdk: Sdk,
    driver: Driver,
    tab: Value,
    rig: SharedRig,
}

pub async fn tab_helpers_work(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    let late = "<script>onload = () => document.body.append(document.createElement('hr'))</script>";
    let url = test.show(&format!("<title>Prices 😀</title><p id='a\"b'>Tea</p>{late}")).await;
    assert_eq!(test.evaluate("[document.querySelectorAll('hr').length]").await, json!([1]));
    assert_eq!(test.evaluate("Promise.resolve({ a: null })").await, json!({ "a": null }));
    for (helper, expected) in [("title", "Prices 😀"), ("url", &url), ("domSnapshot", "Tea")] {
        assert_eq!(test.driver.ok(json!(["tab", test.tab, helper])).await, expected);
    }
    let quoted = json!(["innerText", test.tab, r#"[id='a"b']"#, 30_000]);
    assert_eq!(test.driver.ok(quoted).await, "Tea");
    let waiting = test.driver.start(json!(["innerText", test.tab, "h1", 30_000])).await;
    test.evaluate("document.body.innerHTML = '<h1>Later</h1>'").await;
    assert_eq!(test.driver.result(waiting).await, "Later");

    let second = test.driver.ok(json!(["newTab"])).await;
    test.driver.ok(json!(["tab", second, "close"])).await;
    assert_eq!(test.rig.chrome_tab(tab_id(&second)).await, Value::Null);
    test.end().await;
}

pub async fn errors_have_their_kind(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    let tab = &test.tab;
    let command = json!({ "expression": "new Promise(() => {})", "awaitPromise": true });
    let hang = json!({
        "target": { "tabId": tab }, "method": "Runtime.evaluate", "commandParams": command,
        "timeoutMs": 200,
    });
    for (operation, kind, words) in [
        (json!(["request", "nothing", {}]), "method_not_found", "the methods are"),
        (
            bridge("attach", &[("tabId", json!(test.rig.users_tab))]),
            "not_in_session",
            "not part of",
        ),
        (json!(["request", "executeCdp", hang]), "timeout", "CDP command"),
        (json!(["innerText", tab, "#none", 500]), "timeout", "#none"),
        (json!(["tab", tab, "evaluate", "throw new Error('boom')"]), "script", "boom"),
        (json!(["page", tab, "click", { "ref": "six" }]), "invalid_params", "such as e6"),
        (
            json!(["tab", tab, "goto", "http://nowhere.invalid/"]),
            "navigation",
            "ERR_NAME_NOT_RESOLVED",
        ),
    ] {
        test.driver.fails(operation, kind, words).await;
    }
    test.end().await;
}

pub async fn page_tools_work(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    let url = test.rig.site.page(
        "<label>Name <input></label><button disabled>Never</button><p></p>
        <button onclick=\"document.querySelector('p').append('Hello ' + document.querySelector('input').value)\">Greet</button>
        <table><tr><th>Item<th>Sum<tr><td>Tea<td>007</table>",
    );
    let loaded = test.tool("navigate", json!({ "url": url })).await;
    assert_eq!((&loaded["ok"], &loaded["navigation"]["to"]), (&json!(true), &json!(url)));
    let snapshot = test.tool("snapshot", json!({ "interactive": true })).await;
    assert!(snapshot["text"].as_str().unwrap().contains(r#"button "Greet" [ref=e"#), "{snapshot}");

    let found = test.tool("find", json!({ "query": "the name field", "maxCandidates": 1 })).await;
    let field = &found["candidates"][0];
    assert_eq!((&field["role"], &field["actionable"]), (&json!("textbox"), &json!(true)));
    let filled = test.tool("fill", json!({ "ref": field["ref"], "value": "Ada" })).await;
    assert_eq!(filled["element"]["value"], "Ada");
    let calls = json!([
        { "tool": "click", "args": { "selector": "text=Greet" } },
        { "tool": "verify_text", "args": { "selector": "p", "text": "Hello Ada" } },
    ]);
    let batch = test.tool("batch", json!({ "calls": calls })).await;
    assert_eq!((&batch["ok"], &batch["completed"]), (&json!(true), &json!(2)), "{batch}");
    assert_eq!(test.evaluate("document.querySelector('p').innerText").await, "Hello Ada");

    let refused = test.tool("click", json!({ "selector": "[disabled]", "timeoutMs": 500 })).await;
    assert_eq!((&refused["ok"], &refused["failure"]["kind"]), (&json!(false), &json!("disabled")));
    let in_current_tab = json!(["page", null, "evaluate", { "expression": "location.href" }]);
    assert_eq!(test.driver.ok(in_current_tab).await["value"], url);

    assert_eq!(
        test.tool("extract", json!({ "maxRows": 1 })).await["rows"],
        json!([["Tea", "007"]])
    );
    let request =
        json!({ "url": "/echo", "method": "POST", "headers": { "x-tag": "a" }, "body": "b" });
    let echo = test.tool("fetch", request).await;
    assert!(echo["body"].as_str().unwrap().contains("x-tag: a"), "{echo}");
    let id = test.tool("network_read", json!({ "limit": 1 })).await["requests"][0]["id"].take();
    assert_eq!(test.tool("network_request", json!({ "id": id })).await["requestBody"], "b");
    assert_eq!(test.tool("list_page_tools", json!({})).await["tools"], json!([]));

    let popup = Popup::open(&test.rig).await;
    let asking =
        test.driver.ok(json!(["page", test.tab, "ask_user", { "message": "Please sign in" }]));
    assert_eq!(popup.answer(asking, "Please sign in", "Continue").await["ok"], true);
    popup.close().await;
    test.end().await;
}

pub async fn files_go_up_and_down(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    let link = test.rig.site.download("prices.csv", "1,2,3");
    test.show(&format!("<input type=file><a href={link}>Prices</a>")).await;
    let by_hand = Browser::from(test.rig.client("s").await).tab(tab_id(&test.tab));

    click(&by_hand, "input").await;
    let mut chooser = test.in_tab("waitForFileChooser", &[]).await;
    let files = json!([test.rig.home.write("upload.txt", "up")]);
    let answer = [("fileChooserId", chooser["fileChooserId"].take()), ("files", files)];
    test.driver.ok(bridge("setFileChooserFiles", &answer)).await;
    assert_eq!(test.evaluate("document.querySelector('input').files[0].text()").await, "up");

    click(&by_hand, "a").await;
    let id = test.in_tab("waitForDownload", &[]).await["downloadId"].take();
    let saved = test.driver.ok(bridge("downloadPath", &[("downloadId", id.clone())])).await;
    assert_eq!(fs::read_to_string(saved["path"].as_str().unwrap()).unwrap(), "1,2,3");
    let change = test.driver.next(|line| line["params"]["status"] == "complete").await;
    assert_eq!((&change["method"], &change["params"]["id"]), (&json!("onDownloadChange"), &id));
    test.end().await;
}

pub async fn the_other_bridge_methods_work(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    test.show("<p>A page</p>").await;
    assert_eq!(test.driver.ok(bridge("ping", &[])).await, "pong");
    assert_eq!(test.driver.ok(bridge("getInfo", &[])).await["type"], "extension");
    assert_eq!(test.driver.ok(bridge("getTabs", &[])).await[0]["id"], test.tab);
    assert_eq!(test.driver.ok(bridge("getUserTabs", &[])).await.as_array().unwrap().len(), 2);
    let search =
        json!({ "query": "The user's page", "limit": 1, "from": "2001-01-01", "to": "2999-01-01" });
    let history = test.driver.ok(json!(["bridge", "getUserHistory", [], search])).await;
    assert_eq!(history[0]["title"], "The user's page");

    test.in_tab("moveMouse", &[("x", json!(5.5)), ("y", json!(6))]).await;
    test.in_tab("writeClipboardText", &[("text", json!("first"))]).await;
    assert_eq!(test.in_tab("readClipboard", &[]).await["items"][0]["entries"][0]["text"], "first");
    let items = json!([{ "entries": [{ "mime_type": "text/plain", "text": "second" }] }]);
    test.in_tab("writeClipboard", &[("items", items)]).await;
    assert_eq!(test.in_tab("readClipboardText", &[]).await["text"], "second");

    test.in_tab("detach", &[]).await;
    assert!(!test.rig.is_attached(tab_id(&test.tab)).await);
    test.in_tab("attach", &[]).await;
    assert!(test.rig.is_attached(tab_id(&test.tab)).await);
    test.driver.ok(bridge("turnEnded", &[])).await;
    assert!(!test.rig.is_attached(tab_id(&test.tab)).await);
    test.end().await;
}

pub async fn a_new_host_gets_the_sessions_state(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    test.show("<p>A page</p>").await;
    let secrets = json!([{ "name": "pin", "value": "k9w-Zq7", "origins": [test.rig.site.host("main.test")] }]);
    test.driver.ok(bridge("setSecrets", &[("secrets", secrets)])).await;
    let settings = json!({ "userAgent": "Probe/1" });
    test.driver.ok(bridge("configureSession", &[("settings", settings)])).await;
    test.driver.ok(json!(["request", "restrictSession", { "bind": true }])).await;
    let enable = [("method", json!("Runtime.enable")), ("commandParams", json!({}))];
    test.in_tab("executeCdp", &enable).await;
    let script =
        "window.runs = (window.runs ?? 0) + 1; console.log('running'); new Promise(() => {})";
    let in_flight = test.driver.start(json!(["tab", test.tab, "evaluate", script])).await;
    test.until_logged("running").await;
    signal(test.rig.host_pid(), Signal::KILL);
    test.driver.failure(in_flight, "outcome_unknown", "outcome unknown").await;
    test.driver.next(|line| line["method"] == "onReconnected").await;
    assert_eq!(test.evaluate("console.log('again'); runs").await, 1);
    test.until_logged("again").await;
    assert_eq!(test.evaluate("'k9w' + '-Zq7'").await, "<secret>pin</secret>");
    let elsewhere = json!(["request", "getTabs", { "session_id": "other" }]);
    test.driver.fails(elsewhere, "blocked", "cannot leave its session").await;
    // Only a host that knows the settings gives them to a new attachment.
    test.in_tab("detach", &[]).await;
    assert_eq!(test.evaluate("navigator.userAgent").await, "Probe/1");
    test.end().await;
}

pub async fn a_task_ends_with_only_its_handoffs(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    let users = test.rig.user_opens("Mine").await;
    test.driver.ok(bridge("claimUserTab", &[("tabId", json!(users))])).await;
    let keep = json!([{ "tabId": test.tab, "status": "handoff" }]);
    test.driver.ok(bridge("finalizeTabs", &[("keep", keep)])).await;
    // Rust has no asynchronous clean-up. Elsewhere it closes all but what was handed off.
    if sdk != Sdk::Rust {
        test.driver.ok(bridge("createTab", &[])).await;
        test.driver.ok(json!(["finish"])).await;
    }
    let mut open: Vec<_> = test.rig.strip().await.iter().map(|tab| tab_id(&tab["id"])).collect();
    open.sort();
    assert_eq!(open, [test.rig.users_tab, tab_id(&test.tab), users]);
    test.end().await;
}

pub async fn a_routine_runs_and_says_whether_it_may_have_sent(sdk: Sdk) {
    let mut test = Scenario::start(sdk).await;
    let desk = Desk::with_routine(&test.rig.home).await;
    let order = |item: &str, is_dry: bool| json!(["routine", "order", { "item": item }, is_dry]);
    let dry = test.driver.ok(order("Bell", true)).await;
    assert_eq!(dry["wouldSend"][0]["method"], "POST", "{dry:#}");
    test.driver.fails(json!(["routine", "order", {}, false]), "other", "item").await;
    assert!(desk.take_orders().is_empty());
    assert_eq!(test.driver.ok(order("-ä=1", false)).await["outputs"]["notice"], "Ordered -ä=1");
    test.driver.fails(order("bad", false), "outcome_unknown", "HTTP 409").await;
    assert_eq!(desk.take_orders(), ["-ä=1  false", "bad  false"]);
    test.end().await;
}

impl Scenario {
    async fn start(sdk: Sdk) -> Self {
        let rig = SharedRig::start_exclusive().await;
        let options = json!({ "sessionId": rig.home.session_id("s") });
        let mut driver = Driver::connected(sdk, &rig.home, options).await;
        driver.ok(json!(["subscribe"])).await;
        driver.ok(bridge("nameSession", &[("name", json!("Größe ✓"))])).await;
        let tab = driver.ok(json!(["newTab"])).await;
        assert_eq!(rig.group_of(tab_id(&tab)).await, "Größe ✓/blue");
        Self { sdk, driver, tab, rig }
    }

    /// Checks that the driver can exit, and that the user was left alone.
    async fn end(mut self) {
        // An open connection keeps Node running.
        if self.sdk == Sdk::TypeScript {
            self.driver.ok(json!(["close"])).await;
        }
        self.driver.assert_exits().await;
        self.rig.assert_user_was_left_alone().await;
    }

    async fn show(&mut self, html: &str) -> String {
        let url = self.rig.site.page(html);
        self.driver.ok(json!(["tab", self.tab, "goto", url])).await;
        url
    }

    async fn evaluate(&mut self, script: &str) -> Value {
        self.driver.ok(json!(["tab", self.tab, "evaluate", script])).await
    }

    async fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.driver.ok(json!(["page", self.tab, name, arguments])).await
    }

    async fn in_tab(&mut self, method: &str, more: &[(&str, Value)]) -> Value {
        self.driver.ok(bridge(method, &[&[("tabId", self.tab.clone())], more].concat())).await
    }

    async fn until_logged(&mut self, text: &str) {
        let event =
            self.driver.next(|line| line["params"]["params"]["args"][0]["value"] == text).await;
        assert_eq!(
            (&event["method"], &event["params"]["source"]["tabId"]),
            (&json!("onCDPEvent"), &self.tab)
        );
    }
}

fn tab_id(id: &Value) -> TabId {
    serde_json::from_value(id.clone()).unwrap()
}

#[tokio::test]
async fn scripts_for_open_browser_use_need_only_another_import() {
    let rig = SharedRig::start_exclusive().await;
    let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("python/existing_scripts.py");
    let script =
        fs::read_to_string(original).unwrap().replace("from open_browser_use ", "from tabwire ");
    let link = rig.site.download("issues.csv", "1,2,3");
    let style = "<style>input, a { display: block; height: 40px }</style>";
    let html = format!(
        "<title>Issues</title>{style}<input type=file><a href={link}>Three open issues</a>"
    );
    let mut command = python(&rig.home);
    command.args(["-c", &script, &rig.site.page(&html)]).arg(rig.home.write("upload.txt", "up"));
    assert_eq!(Run::of(&mut command).await.ok(), "high level\nlow level\nfiles\n");

    let (url, socket) = (rig.site.page(&html), rig.home.active().unwrap().socket_path);
    let mut node = rig.home.command("node");
    node.arg(INSTALLED.join("js/existing_script.js"));
    for mut script in [node, rig.home.command(INSTALLED.join("go-existing-script"))] {
        let printed = Run::of(script.arg(&url).arg(&socket)).await.ok();
        assert_eq!(printed, format!("Issues\n{url}\n"));
    }
    assert_eq!(rig.strip().await.len(), 1);
}
