//! The gate's questions, each way in which one can end, and the user's own writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::Signal;

use super::models::{fails, succeeds, user_opens};
use super::set_policy;
use crate::agent_loop::helpers::at;
use crate::prelude::*;

/// The method and the verdict of each write that an action caused.
pub fn verdicts(result: &Value) -> Vec<String> {
    let writes = result["writes"].as_array().into_iter().flatten();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let caused = writes.filter(|write| write["background"].is_null());
    caused.map(|write| word(&write["method"]) + " " + &word(&write["verdict"])).collect()
}

/// A server that accepts WebSockets, and counts them.
pub struct Sockets {
    pub url: String,
    count: Arc<AtomicUsize>,
}

impl Sockets {
    pub async fn listen() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let sockets = Self {
            url: format!("ws://{}/", listener.local_addr().unwrap()),
            count: Arc::default(),
        };
        let count = Arc::clone(&sockets.count);
        tokio::spawn(async move {
            let mut open = Vec::new();
            while let Ok((stream, _)) = listener.accept().await {
                count.fetch_add(1, Ordering::Relaxed);
                open.push(tokio_tungstenite::accept_async(stream).await);
            }
        });
        sockets
    }

    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }
}

/// The user, who hears and answers the worker as the popup does.
struct User<'a> {
    rig: &'a Rig,
    session: String,
}

impl<'a> User<'a> {
    async fn at(rig: &'a Rig) -> Self {
        let user = Self { rig, session: rig.open_popup().await };
        let connect = "(function connect() { globalThis.shown = null; globalThis.port = chrome.runtime.connect();
            port.onMessage.addListener(status => { if (status.questions) shown = status });
            port.onDisconnect.addListener(connect); return true })()";
        until("the popup has loaded", async || {
            rig.evaluate_in(&user.session, "!!globalThis.chrome?.runtime").await == true
        })
        .await;
        rig.evaluate_in(&user.session, connect).await;
        user
    }

    async fn shown(&self, path: &str) -> Value {
        let script = format!("shown?.{path} ?? null");
        eventually(path, async || {
            Some(self.rig.evaluate_in(&self.session, &script).await).filter(|it| !it.is_null())
        })
        .await
    }

    async fn says(&self, request: Value) {
        self.rig.evaluate_in(&self.session, &format!("port.postMessage({request})")).await;
    }

    async fn until_no_question(&self) {
        until("no question is left", async || self.shown("questions.length").await == 0).await;
    }

    /// Returns what the question was about.
    async fn answers(&self, answer: &str) -> Value {
        let question = self.shown("questions[0]?.[0]").await;
        self.says(json!({ "Answer": [question["id"], answer] })).await;
        self.until_no_question().await;
        question["subject"]["Write"][1].clone()
    }
}

fn sender(url: &str) -> String {
    format!(
        "<button id=send onclick=\"fetch('{url}', {{method: 'POST', body: 'mail'}})\">Send</button>"
    )
}

#[tokio::test]
async fn a_yes_sends_that_one_request_as_the_page_made_it() {
    let rig = Rig::start().await;
    rig.home.tabwire(&["policy", "writes", "ask", "main.test"]).await.ok();
    let (echo, sink) = (rig.site.echo_on("main.test"), rig.site.page("Sent"));
    let html = format!(
        "<form method=post action={echo} enctype=multipart/form-data aria-label='New message'><input name=to>
           <input name=file type=file><button id=mail>Send</button>
           <button id=blank formtarget=_blank formaction={sink}?action=preview>Preview</button></form>{}",
        sender(&sink)
    );
    let page = rig.site.serve(
        "main.test",
        &[("content-type", "text/html"), ("set-cookie", "id=1; SameSite=Strict")],
        html,
    );
    let (agent, user) = (Agent::new(&rig, "s").await, User::at(&rig).await);
    let secret = json!([{ "name": "key", "value": "Zq7-k9w-4711", "origins": [echo.trim_end_matches("/echo")] }]);
    agent.client.set_secrets(serde_json::from_value(secret).unwrap()).await.unwrap();
    agent.goto(&page).await;
    agent
        .act("fill", json!({ "selector": "[name=to]", "value": "Ada <secret>key</secret>" }))
        .await;
    let file = rig.home.write("report.txt", "Figures");
    agent.act("upload_file", json!({ "selector": "[name=file]", "paths": [file] })).await;
    let waiting = |selector: &str| json!({ "selector": selector, "timeoutMs": 30_000 });

    let (_, asked) =
        tokio::join!(agent.refused("click", waiting("#mail"), "declined"), user.answers("No"));
    assert_eq!(
        (&asked["action"], &asked["url"]),
        (&json!(r#"click "Send" in "New message""#), &json!(echo))
    );
    let fields = json!([{ "name": "to", "value": "Ada <secret>key</secret>" }, { "name": "file", "value": "report.txt", "file": true }]);
    assert_eq!(asked["fields"], fields);
    let (sent, _) = tokio::join!(agent.act("click", at("#mail")), user.answers("Once"));
    assert_eq!(
        (verdicts(&sent), &sent["writes"][0]["status"]),
        (vec!["POST sent".to_owned()], &json!(200))
    );
    let got = agent.evaluate("document.body.innerText").await;
    let origin = format!("origin: {}\n", echo.trim_end_matches("/echo"));
    for part in [&origin, &format!("referer: {page}\n"), "cookie: id=1\n", "Figures"] {
        assert!(got.as_str().unwrap().contains(part), "{part} is not in {got}");
    }

    agent.goto(&page).await;
    let script = format!("fetch('{echo}', {{method: 'POST'}}).then(it => it.text())");
    let (got, _) = tokio::join!(agent.evaluate(&script), user.answers("Once"));
    assert!(got.as_str().unwrap().contains("cookie: id=1\n"), "{got}");

    // The page sees no redirect but the server's own.
    let moved = rig.site.serve("main.test", &[("location", &page)], "");
    for (url, redirect, seen) in [
        (&echo, "follow", "basic false"),
        (&echo, "error", "basic false"),
        (&moved, "follow", "basic true"),
        (&moved, "manual", "opaqueredirect false"),
    ] {
        let script = format!(
            "fetch('{url}', {{method: 'POST', redirect: '{redirect}'}}).then(it => it.type + ' ' + it.redirected)"
        );
        assert_eq!(tokio::join!(agent.evaluate(&script), user.answers("Once")).0, seen);
    }

    // A late yes still sends it, and a second try is no second request.
    let hasty = json!({ "selector": "#send", "timeoutMs": 1500 });
    assert_eq!(verdicts(&agent.refused("click", hasty.clone(), "unanswered").await), ["POST held"]);
    assert_eq!(verdicts(&agent.refused("click", hasty, "unanswered").await), ["POST stopped"]);
    assert!(rig.site.requests(&sink).is_empty());
    user.answers("Always").await;
    until("it has come", async || rig.site.requests(&sink) == ["mail"]).await;
    user.shown("policy.Ok.endpoints?.[0]").await;
    assert_eq!(verdicts(&agent.act("click", at("#send")).await), ["POST sent", "POST sent"]);
    let (_, asked) = tokio::join!(agent.act("click", at("#blank")), user.answers("Once"));
    assert!(asked["action"].as_str().unwrap().contains("Preview"), "{asked}");
    until("the form has come", async || rig.site.requests(&sink).len() == 3).await;
    rig.assert_user_was_left_alone().await;

    let log = async || rig.home.tabwire(&["audit", "--json"]).await.ok();
    until("the verdicts are in the log", async || {
        let log = log().await;
        let has = |verdict| {
            log.lines().any(|line| line.contains("policy.write") && line.contains(verdict))
        };
        ["declined", "approved", "allowed", "blocked"].into_iter().all(has)
    })
    .await;
    assert!(!log().await.contains("Ada"));
}

#[tokio::test]
async fn a_held_write_is_never_sent_without_a_yes() {
    let rig = Rig::start().await;
    set_policy(&rig, "writes = 'ask'");
    let sink = rig.site.page("Sent");
    let page = rig.site.page(&format!(
        "{}<form method=post action={sink}><button id=form>Go</button></form>",
        sender(&sink)
    ));
    let (agent, user) = (Agent::new(&rig, "s").await, User::at(&rig).await);
    for way in ["detach", "lose", "pause", "kill", "stop worker", "leave", "close"] {
        agent.goto(&page).await;
        let tab = tab_ids(&agent.client).await[0];
        for selector in ["#send", "#form"] {
            let click = format!("document.querySelector('{selector}').click()");
            Browser::from(agent.client.clone()).tab(tab).evaluate(&click).await.unwrap();
        }
        user.shown("questions[1]").await;
        let host = rig.host_pid();
        match way {
            "detach" => {
                drop(agent.client.request("detach", json!({ "tabId": tab })).await.unwrap())
            }
            // Cancel on the debugging bar does the same to Chrome: the worker has no say in it.
            "lose" => drop(rig.worker(&format!("chrome.debugger.detach({{tabId: {tab}}})")).await),
            "pause" => user.says(json!({ "PauseAll": true })).await,
            "kill" => signal(host, Signal::KILL),
            "stop worker" => rig.stop_worker().await,
            "leave" => drop(agent.goto(&rig.site.page("Elsewhere")).await),
            _ => drop(rig.user(&format!("chrome.tabs.remove({tab})")).await),
        }
        if matches!(way, "kill" | "stop worker") {
            rig.until_new_host(host).await;
        }
        if way == "lose" {
            agent.goto(&page).await;
        }
        user.until_no_question().await;
        user.says(json!({ "PauseAll": false })).await;
        until("it can go on", async || agent.client.get_tabs().await.is_ok()).await;
        assert_eq!(rig.site.requests(&sink), [""; 0], "{way}");
    }
    agent.goto(&page).await;
    tokio::join!(agent.act("click", at("#send")), user.answers("Once"));
    assert_eq!(rig.site.requests(&sink), ["mail"]);
}

#[tokio::test]
async fn a_write_that_only_a_stopped_worker_heard_of_is_not_sent() {
    let rig = Rig::start().await;
    set_policy(&rig, "writes = 'deny'");
    let (sink, page, agent) =
        (rig.site.page("Sent"), rig.site.page(""), Agent::new(&rig, "s").await);
    agent.goto(&page).await;
    let (direct, host) = (rig.attach_to(&page).await, rig.host_pid());
    let worker = rig.attach_to(&format!("{}/worker.js", tabwire_protocol::EXTENSION_ID)).await;
    rig.cdp(Some(&worker), "Debugger.enable", json!({})).await;
    rig.cdp(Some(&worker), "Debugger.pause", json!({})).await;
    // Images pass the gate, and this one is behind the write.
    let post = format!(
        "fetch('{sink}', {{method: 'POST'}}).catch(() => {{}});
         new Promise(end => Object.assign(new Image(), {{onerror: () => end(), src: '{page}?image'}}))"
    );
    rig.evaluate_in(&direct, &post).await;
    rig.stop_worker().await;
    let detach = json!({ "sessionId": worker });
    let _ = rig.pipe().lock().await.call(None, "Target.detachFromTarget", detach).await;
    rig.until_new_host(host).await;
    until("it can go on", async || agent.client.get_tabs().await.is_ok()).await;
    agent.client.finalize_tabs(&[]).await.unwrap();
    agent.goto(&page).await;
    assert_eq!(rig.site.requests(&sink), [""; 0]);
}

#[tokio::test]
async fn a_script_that_ends_the_debugging_gets_no_write_through() {
    let rig = Rig::start().await;
    set_policy(&rig, "writes = 'ask'");
    let (echo, sink) = (rig.site.echo_on("main.test"), rig.site.page("Sent"));
    let html = format!(
        "<form method=post action={echo}><button id=form>Go</button></form>
         <button id=popup onclick=\"const inner = window.open().document;
           inner.write('<form method=post action={sink} target=f></form><iframe name=f></iframe>');
           inner.forms[0].submit()\">Open</button>"
    );
    let page =
        rig.site.serve("main.test", &[("content-type", "text/html"), ("set-cookie", "id=1")], html);
    let (user, mut mcp) = (User::at(&rig).await, Mcp::start(&rig.home, &[]));
    let go = json!({ "url": page, "timeoutMs": 30_000 });
    let script = |expression: String| json!({ "expression": expression, "timeoutMs": 30_000 });
    succeeds(&mut mcp, "navigate", go.clone()).await;

    // What the user allows arrives whole, though the rule is there from the first script on.
    let post = format!("fetch('{echo}', {{method: 'POST', body: 'mail'}}).then(it => it.text())");
    let (got, _) = tokio::join!(succeeds(&mut mcp, "evaluate", script(post)), user.answers("Once"));
    assert!(got.contains("cookie: id=1") && got.contains("mail"), "{got}");
    let submit = json!({ "selector": "#form", "timeoutMs": 30_000 });
    tokio::join!(succeeds(&mut mcp, "click", submit), user.answers("Once"));
    let shown = script("location.hash + '|' + document.body.innerText".to_owned());
    let got = succeeds(&mut mcp, "evaluate", shown).await;
    assert!(got.contains("\"|") && got.contains("cookie: id=1"), "{got}");

    succeeds(&mut mcp, "navigate", go).await;
    // Chrome detaches at another extension's frame, with the last of these on their way to the gate.
    let flood = format!(
        "for (let n = 0; n < 60; n++) fetch('{sink}', {{method: 'POST', body: n, keepalive: true}}).catch(() => {{}});
         document.body.append(Object.assign(document.createElement('iframe'), {{src: 'chrome-extension://{}/'}}));
         new Promise(() => {{}})",
        "a".repeat(32)
    );
    let _ = mcp.call("evaluate", json!({ "expression": flood, "timeoutMs": 3000 })).await;
    user.until_no_question().await;
    succeeds(&mut mcp, "navigate", json!({ "url": page, "timeoutMs": 30_000 })).await;
    assert_eq!(rig.site.requests(&sink), [""; 0]);

    mcp.end().await;

    // A request rule stops what a popup sends before the gate is in it.
    let agent = Agent::new(&rig, "s").await;
    agent.client.request("restrictSession", json!({ "writes": "deny" })).await.unwrap();
    let opener = agent.goto(&page).await["tabId"].take();
    let mut told = agent.call("click", json!({ "selector": "#popup", "timeoutMs": 30_000 })).await;
    until("a result has told of it", async || {
        let writes = told["writes"].as_array().cloned().unwrap_or_default();
        told = agent.call("evaluate", json!({ "expression": "0", "tabId": opener })).await;
        writes.iter().any(|write| write["method"] == "POST" && write["verdict"] == "stopped")
    })
    .await;
    assert_eq!(rig.site.requests(&sink), [""; 0]);
}

#[tokio::test]
async fn what_no_action_caused_asks_nothing_but_a_login_and_a_socket_do() {
    let rig = Rig::start().await;
    set_policy(&rig, "site_writes = { 'main.test' = 'ask' }");
    let (poll, login, sockets) = (rig.site.page(""), rig.site.page(""), Sockets::listen().await);
    let (agent, user) = (Agent::new(&rig, "s").await, User::at(&rig).await);
    let polling = format!(
        "<script>setInterval(() => fetch('{poll}?action=poll', {{method: 'POST'}}), 100)</script>"
    );
    let loaded = agent.goto(&rig.site.page(&polling)).await;
    assert!(verdicts(&loaded).is_empty(), "{loaded:#}");
    until("they are counted", async || user.shown("stopped[0]?.count").await.as_u64() > Some(2))
        .await;
    assert_eq!(
        (user.shown("questions.length").await, rig.site.requests(&poll).len()),
        (json!(0), 0)
    );
    user.says(json!({ "Edit": { "endpoint": [user.shown("stopped[0].endpoint").await, true] } }))
        .await;
    until("they pass", async || !rig.site.requests(&poll).is_empty()).await;

    let renewing = format!(
        "<script>fetch('{login}', {{method: 'POST', body: new URLSearchParams('refresh_token=abc')}})</script>"
    );
    let renewing = rig.site.page(&renewing);
    let (_, asked) = tokio::join!(agent.goto(&renewing), user.answers("Once"));
    assert_eq!(
        (&asked["action"], &asked["fields"][0]["value"]),
        (&json!("the page, to stay signed in"), &json!("[hidden]"))
    );
    until("the login is renewed", async || rig.site.requests(&login) == ["refresh_token=abc"])
        .await;

    let starting = rig.site.page(&format!(
        "<script>fetch('{login}?action=start', {{method: 'POST', body: 'start', headers: {{'X-CSRF-Token': 'a'}}}})</script>"
    ));
    let (_, asked) = tokio::join!(agent.goto(&starting), user.answers("Once"));
    assert_eq!(asked["action"], "the page, as it opens");
    until("the page has started", async || rig.site.requests(&login).len() == 2).await;

    // A socket that the user's own tab has open stays open, and needs a yes before an action.
    let live = rig.site.page(&format!(
        "<button>Run</button><script>(function open() {{ (socket = new WebSocket('{}')).onclose = () => setTimeout(open, 100) }})()</script>",
        sockets.url
    ));
    let own = user_opens(&rig, &live).await;
    until("the user's socket is open", async || sockets.count() == 1).await;
    agent.client.claim_user_tab(own).await.unwrap();
    agent.call("snapshot", json!({})).await;
    tokio::join!(
        agent.refused("click", json!({ "selector": "button", "timeoutMs": 30_000 }), "declined"),
        user.answers("No")
    );
    agent.client.finalize_tabs(&[]).await.unwrap();
    agent.goto(&live).await;
    user.shown("questions[0]").await;
    assert_eq!(sockets.count(), 1);
    assert_eq!(user.answers("Once").await["method"], "WEBSOCKET");
    until("the session's socket is open", async || sockets.count() == 2).await;
}

#[tokio::test]
async fn a_model_gets_the_level_that_the_user_chooses_and_their_own_writes_pass() {
    let rig = Rig::start().await;
    let sink = rig.site.page("Sent");
    let html = format!(
        "<title>Mail</title><style>#send {{ width: 100%; height: 600px }}</style>{}",
        sender(&sink)
    );
    let page =
        rig.site.serve("main.test", &[("content-type", "text/html"), ("set-cookie", "id=1")], html);
    let own = user_opens(&rig, &page).await;
    let (user, go) = (User::at(&rig).await, json!({ "url": page, "timeoutMs": 30_000 }));
    let send = json!({ "selector": "#send", "timeoutMs": 30_000 });

    let mut mcp = Mcp::start(&rig.home, &[]);
    tokio::join!(succeeds(&mut mcp, "navigate", go.clone()), user.answers("Once"));
    tokio::join!(fails(&mut mcp, "click", send.clone(), "stopped: POST"), user.answers("No"));
    rig.user(&format!(
        "inPage({own}, () => fetch('{sink}', {{method: 'POST', body: 'own tab'}}).then(() => 1))"
    ))
    .await;
    mcp.end().await;

    let mut mcp = Mcp::start(&rig.home, &[]);
    let choosing = async {
        let id = user.shown("questions[0]?.[0].id").await;
        user.says(json!({ "AnswerWithLevel": [id, "Always", "deny"] })).await;
    };
    tokio::join!(succeeds(&mut mcp, "navigate", go.clone()), choosing);
    fails(&mut mcp, "click", send.clone(), "made this site read only").await;
    assert_eq!(user.shown("policy.Ok.model_writes?.['main.test']").await, "deny");
    mcp.end().await;
    let program = Agent::new(&rig, "program").await;
    program.goto(&page).await;
    program.act("click", send.clone()).await;
    program.client.finalize_tabs(&[]).await.unwrap();

    rig.home.tabwire(&["policy", "writes", "default", "main.test", "--model"]).await.ok();
    let mut mcp = Mcp::start(&rig.home, &["--read-only"]);
    succeeds(&mut mcp, "navigate", go).await;
    fails(&mut mcp, "click", send.clone(), "session is read only").await;
    let tab = rig.user(&format!("chrome.tabs.query({{url: '{page}'}}).then(tabs => tabs.find(tab => tab.id != {own}).id)")).await;
    rig.user(&format!("chrome.tabs.update({tab}, {{active: true}})")).await;
    until("it is in front", async || rig.display.focused_title().await.contains("Mail")).await;
    assert_eq!(rig.site.requests(&sink), ["own tab", "mail"]);
    until("the user's click has sent it", async || {
        rig.display.click(400.0, 500.0).await;
        rig.site.requests(&sink).len() > 2
    })
    .await;
    fails(&mut mcp, "evaluate", json!({ "expression": "send.click(); new Promise(end => setTimeout(end, 300))", "timeoutMs": 30_000 }), "read only").await;
    mcp.end().await;
}
