//! What a model may do with no configuration, through `tabwire mcp`.

use rustix::process::Signal;

use super::Popup;
use crate::prelude::*;

#[track_caller]
fn text(result: Value, is_error: bool) -> String {
    assert_eq!(result["isError"], is_error, "{result}");
    result["content"].to_string()
}

pub async fn succeeds(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    text(mcp.call(tool, arguments).await, false)
}

pub async fn fails(mcp: &mut Mcp, tool: &str, arguments: Value, words: &str) {
    let said = text(mcp.call(tool, arguments).await, true);
    assert!(said.contains(words), "{tool}: {said}");
}

fn to(url: &str) -> Value {
    json!({ "url": url, "timeoutMs": 30_000 })
}

fn cdp(method: &str, params: Value) -> Value {
    json!({ "method": method, "params": params })
}

pub fn script(expression: &str) -> Value {
    json!({ "expression": expression })
}

pub async fn user_opens(rig: &Rig, url: &str) -> TabId {
    let tab = rig.user(&format!("chrome.tabs.create({{url: '{url}', active: false}})")).await;
    let id = TabId(tab["id"].as_i64().unwrap() as i32);
    until("it has loaded", async || rig.chrome_tab(id).await["status"] == "complete").await;
    id
}

#[tokio::test]
async fn a_site_of_the_users_needs_their_yes_and_a_new_one_does_not() {
    let rig = Rig::start().await;
    let html = ("content-type", "text/html");
    let signing_in = [html, ("set-cookie", "sid=dummy-cookie; HttpOnly; Domain=bank.test")];
    user_opens(&rig, &rig.site.serve("login.bank.test", &signing_in, "<title>Bank</title>")).await;
    let bank = rig.site.page_on("bank.test", "Balance 4711");
    let shop = rig.site.serve("shop.test", &[html, ("set-cookie", "seen=1")], "Tea");
    let hop = rig.site.serve("hop.test", &[("location", &shop), ("set-cookie", "seen=1")], "");
    let frame = rig.site.page_on("widget.test", "Widget");
    let news = rig.site.page_on(
        "news.test",
        &format!("<a href={bank}>Bank</a> <a href={hop}>Shop</a><iframe src={frame}></iframe><iframe src={bank}></iframe>"),
    );
    let (mut mcp, popup) = (Mcp::start(&rig.home, &[]), Popup::open(&rig).await);

    succeeds(&mut mcp, "navigate", to(&news)).await;
    assert!(succeeds(&mut mcp, "read", json!({ "full": true })).await.contains("Widget"));
    let follow = |link: &str, millis: u32| json!({ "selector": format!("text={link}"), "timeoutMs": millis });
    assert!(succeeds(&mut mcp, "click", follow("Shop", 30_000)).await.contains("Tea"));
    succeeds(&mut mcp, "navigate", to(&news)).await;
    let hasty = json!({ "url": bank, "timeoutMs": 1000 });
    fails(&mut mcp, "navigate", hasty, "a question is waiting").await;
    // The question outlasts the model's other work in that tab.
    succeeds(&mut mcp, "navigate", to(&news)).await;
    popup.answer(async {}, "bank.test", "No").await;
    let clicking = fails(&mut mcp, "click", follow("Bank", 30_000), "said no");
    popup.answer(clicking, "bank.test", "No").await;
    assert!(rig.site.requests(&bank).is_empty());

    // The yes lasts for the session, through a new host too, and still shows no cookie's value.
    let asking = succeeds(&mut mcp, "navigate", to(&bank));
    assert!(popup.answer(asking, "bank.test", "Allow for this session").await.contains("4711"));
    succeeds(&mut mcp, "navigate", to(&news)).await;
    let host = rig.host_pid();
    signal(host, Signal::TERM);
    rig.until_new_host(host).await;
    succeeds(&mut mcp, "navigate", to(&bank)).await;
    let cookies = succeeds(&mut mcp, "cdp", cdp("Storage.getCookies", json!({}))).await;
    assert!(cookies.contains("sid") && !cookies.contains("dummy-cookie"), "{cookies}");
    let erasure = json!({ "origin": shop, "storageTypes": "all" });
    fails(&mut mcp, "cdp", cdp("Storage.clearDataForOrigin", erasure), "own site").await;
    mcp.end().await;

    // What that session left asks nothing of the next, until the user goes there too.
    let mut mcp = Mcp::start(&rig.home, &[]);
    succeeds(&mut mcp, "navigate", to(&hop)).await;
    succeeds(&mut mcp, "navigate", to(&news)).await;
    user_opens(&rig, &shop).await;
    popup.answer(succeeds(&mut mcp, "navigate", to(&shop)), "shop.test", "Always allow").await;
    let config = rig.home.path("data/config.toml");
    until("it is saved", async || {
        std::fs::read_to_string(&config)
            .is_ok_and(|text| text.contains(r#"model_sites = ["shop.test"]"#))
    })
    .await;
    Agent::new(&rig, "program").await.goto(&bank).await;
    popup.evaluate("document.querySelector('[name=model_all_sites]').click()").await;
    succeeds(&mut mcp, "navigate", to(&bank)).await;
    mcp.end().await;
}

#[tokio::test]
async fn a_new_sites_requests_to_one_of_the_users_carry_no_cookies() {
    let rig = Rig::start().await;
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = socket.local_addr().unwrap().port();
    let echo = axum::Router::new().fallback(async |headers: axum::http::HeaderMap| {
        (
            [("set-cookie", "sid=dummy-cookie")],
            format!("window.sent = {}", headers.contains_key("cookie")),
        )
    });
    tokio::spawn(async { axum::serve(socket, echo).await });
    let mine = format!("http://app.corp.test:{port}/");
    user_opens(&rig, &mine).await;
    // The two are of one site for `SameSite`, so Chrome itself would send the cookie.
    let page = rig.site.page_on("blog.corp.test", &format!("<script src={mine}s.js></script>"));

    let mut mcp = Mcp::start(&rig.home, &[]);
    succeeds(&mut mcp, "navigate", to(&page)).await;
    assert!(
        succeeds(&mut mcp, "evaluate", script("'sent: ' + sent")).await.contains("sent: false")
    );
    mcp.end().await;
    let program = Agent::new(&rig, "program").await;
    program.goto(&page).await;
    assert_eq!(program.evaluate("sent").await, true);
}

#[tokio::test]
async fn the_users_tabs_history_and_clipboard_need_a_yes_and_their_draft_stays() {
    let rig = Rig::start().await;
    let next = rig.site.page("Next");
    let draft = format!(
        "<textarea id=t></textarea><a href={next}>Leave</a><script>t.value = 'my letter'</script>"
    );
    let draft = format!("{}?token=dummy-token#dummy-token", rig.site.page_on("mail.test", &draft));
    let tab = user_opens(&rig, &draft).await;
    let (mut mcp, popup) = (Mcp::start(&rig.home, &["--timeout=30s"]), Popup::open(&rig).await);
    const YES: &str = "Allow for this session";

    let tabs = succeeds(&mut mcp, "user_tabs", json!({})).await;
    let history = popup.answer(succeeds(&mut mcp, "history", json!({})), "history", YES).await;
    for (query, is_found) in [("mail.test", true), ("dummy-token", false)] {
        let found = succeeds(&mut mcp, "history", json!({ "query": query })).await;
        assert_eq!(found.contains("mail.test"), is_found, "{found}");
    }
    let claiming = succeeds(&mut mcp, "claim_tab", json!({ "tab_id": tab }));
    let claimed = popup.answer(claiming, "mail.test", YES).await;
    for list in [tabs, history, claimed] {
        assert!(list.contains("mail.test") && !list.contains("dummy-token"), "{list}");
    }
    for (tool, arguments, words) in [
        ("close_tab", json!({}), "never closes"),
        ("cdp", cdp("Page.close", json!({})), "never closes"),
        ("navigate", to(&next), "unsent text"),
        ("reload", json!({}), "unsent text"),
        ("click", json!({ "selector": "a" }), "unsent text"),
        ("press", json!({ "selector": "a", "key": "Enter" }), "unsent text"),
        ("evaluate", script("window.close()"), "unsent text"),
        ("run_action_plan", json!({ "script": "cdp Page.reload" }), "unsent text"),
    ] {
        fails(&mut mcp, tool, arguments, words).await;
    }
    succeeds(&mut mcp, "click", json!({ "selector": "#t" })).await;
    assert!(succeeds(&mut mcp, "snapshot", json!({})).await.contains("my letter"));

    for (tool, arguments) in [
        ("press", json!({ "selector": "#t", "key": "Control+v" })),
        ("press", json!({ "selector": "#t", "key": "Control+c" })),
        ("click", json!({ "selector": "#t", "button": "middle" })),
        ("call", json!({ "method": "readClipboardText", "params": { "tabId": tab } })),
        (
            "call",
            json!({ "method": "writeClipboardText", "params": { "tabId": tab, "text": "x" } }),
        ),
    ] {
        popup.answer(fails(&mut mcp, tool, arguments, "said no"), "clipboard", "No").await;
    }
    rig.user(&format!("inPage({tab}, () => t.value = '')")).await;
    succeeds(&mut mcp, "navigate", to(&next)).await;
    mcp.end().await;
    assert_eq!(rig.chrome_tab(tab).await["url"], next);
}

async fn scripts_secrets_and_files_stay_apart(rig: &impl Stage) {
    let (home, url) =
        (rig.home(), rig.site().page("<input id=p type=password><input id=f type=file>"));
    let secrets = json!({ url.rsplit_once('/').unwrap().0: { "pw": "dummy-secret-99" } });
    home.write("secrets.json", secrets.to_string());
    let kept = ["work/.env", "work/a.png", "work/a.pdf"].map(|name| home.write(name, "%PDF mine"));
    let mut mcp =
        Mcp::start(home, &["--secrets-file=secrets.json", "--root=work", "--timeout=30s"]);
    let secret = json!({ "selector": "#p", "value": "<secret>pw</secret>" });

    succeeds(&mut mcp, "navigate", to(&url)).await;
    succeeds(&mut mcp, "evaluate", script("p.oninput = () => document.title = [...p.value]")).await;
    fails(&mut mcp, "fill", secret.clone(), "nothing was typed").await;
    succeeds(&mut mcp, "reload", json!({})).await;
    succeeds(&mut mcp, "fill", secret.clone()).await;
    let spelling = script("[...p.value].join(' ')");
    for (tool, arguments) in [
        ("evaluate", spelling.clone()),
        ("batch", json!({ "calls": [{ "tool": "evaluate", "args": spelling }] })),
        ("cdp", cdp("Runtime.evaluate", spelling.clone())),
        ("cdp", cdp("Page.navigate", json!({ "url": "javascript:document.title = [...p.value]" }))),
    ] {
        fails(&mut mcp, tool, arguments, "no script runs there").await;
    }
    succeeds(&mut mcp, "page_info", json!({})).await;

    succeeds(&mut mcp, "open_tab", json!({ "url": url })).await;
    succeeds(&mut mcp, "wait_load", json!({})).await;
    let for_later = cdp("Page.addScriptToEvaluateOnNewDocument", json!({ "source": "" }));
    fails(&mut mcp, "cdp", for_later, "pages that are yet to come").await;
    succeeds(&mut mcp, "cdp", cdp("Runtime.evaluate", script("1"))).await;
    succeeds(&mut mcp, "reload", json!({})).await;
    fails(&mut mcp, "fill", secret, "nothing was typed").await;

    let slow = format!("{}/after/60000", url.rsplit_once('/').unwrap().0);
    mcp.call("navigate", json!({ "url": slow, "timeoutMs": 1000 })).await;
    fails(&mut mcp, "cdp", cdp("Runtime.evaluate", script("1")), "still waiting for a page").await;
    succeeds(&mut mcp, "navigate", to(&url)).await;
    succeeds(&mut mcp, "evaluate", script("1")).await;

    fails(&mut mcp, "upload_file", json!({ "selector": "#f", "path": kept[0] }), "dotfiles").await;
    fails(&mut mcp, "screenshot", json!({ "path": kept[1] }), "replaces no file").await;
    fails(&mut mcp, "pdf", json!({ "path": kept[2] }), "replaces no file").await;
    assert!(kept.iter().all(|path| std::fs::read(path).unwrap() == b"%PDF mine"));
    fails(&mut mcp, "cdp", cdp("Tracing.start", json!({})), "own site").await;
    mcp.end().await;
}

#[tokio::test]
async fn a_script_never_meets_a_secret_and_no_file_is_replaced() {
    let rig = Rig::start().await;
    scripts_secrets_and_files_stay_apart(&rig).await;

    // The host holds a model's connection to its session, whatever the client sends.
    let bound = Client::connect(rig.home.options().for_model()).await.unwrap();
    let (_other, _) = rig.open("other", "").await;
    let elsewhere = bound.request("getTabs", json!({ "session_id": "other" })).await;
    assert_fails(elsewhere, ErrorKind::Blocked, "cannot leave its session");
    assert_fails(bound.set_secrets(Vec::new()).await, ErrorKind::Blocked, "Only the user");
    assert!(bound.list_sessions().await.unwrap().is_empty());
}

#[tokio::test]
async fn the_same_holds_under_connect() {
    scripts_secrets_and_files_stay_apart(&CdpRig::start().await).await;
}

#[tokio::test]
async fn the_clients_roots_take_the_place_of_the_working_folder() {
    let rig = CdpRig::start().await;
    let (notes, paper) =
        (rig.home.write("notes.txt", "a"), rig.home.write("project/paper.txt", "b"));
    // It starts in the home folder, as some clients' servers do.
    let mut mcp = Mcp::start(&rig.home, &["--timeout=30s"]);
    mcp.roots = Some(json!([{ "uri": format!("file://{}", paper.parent().unwrap().display()) }]));
    mcp.greet().await;
    succeeds(&mut mcp, "navigate", to(&rig.site.page("<input id=f type=file>"))).await;
    succeeds(&mut mcp, "upload_file", json!({ "selector": "#f", "path": paper })).await;
    fails(&mut mcp, "upload_file", json!({ "selector": "#f", "path": notes }), "outside").await;
    mcp.end().await;
}
