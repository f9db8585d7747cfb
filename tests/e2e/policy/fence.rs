use super::{set_policy, start_with_popups};
use crate::prelude::*;

async fn navigate(tab: &Tab, url: &str) -> Result<Value, tabwire_sdk::Error> {
    tab.cdp("Page.navigate", json!({ "url": url })).await
}

#[tokio::test]
async fn no_way_of_going_to_a_blocked_site_sends_it_a_request() {
    let rig = start_with_popups().await;
    let bank = rig.site.page_on("www.bank.test", "<title>Bank</title>");
    let redirect = rig.site.serve("main.test", &[("location", &bank)], "");
    let start = rig.site.page(&format!(
        "<a id=link href='{bank}'>Link</a> <a id=redirect href='{redirect}'>Redirect</a> \
         <a id=blank target=_blank href='{bank}'>Blank</a> <button id=open onclick='window.open(\"{redirect}\")'>Open</button> \
         <form method=post action='{bank}'><button id=post>Post</button></form> \
         <form method=post target=_blank action='{bank}'><button id=postBlank>Post there</button></form> \
         <button id=frame onclick='document.body.append(Object.assign(document.createElement(\"iframe\"), {{src: \"{bank}\"}}))'>Frame</button>"
    ));
    let agent = Agent::new(&rig, "s").await;
    let client = &agent.client;
    agent.goto(&bank).await;
    let tab = Browser::from(client.clone()).tab(tab_ids(client).await[0]);
    agent.goto(&start).await;

    set_policy(&rig, "block = ['bank.test']");
    let refused = agent.refused("go_back", json!({}), "blocked").await;
    assert!(refused["error"].as_str().unwrap().contains("\"bank.test\" in block"), "{refused}");
    assert!(refused["failure"]["hint"].as_str().unwrap().contains("tabwire policy remove"));
    agent.refused("navigate", json!({ "url": bank }), "blocked").await;
    assert_fails(navigate(&tab, &bank).await, ErrorKind::Blocked, "bank.test");
    assert_fails(navigate(&tab, &redirect).await, ErrorKind::Blocked, "bank.test");
    assert_fails(
        tab.cdp("Target.createTarget", json!({ "url": bank })).await,
        ErrorKind::Blocked,
        "bank.test",
    );
    for id in ["link", "redirect", "post", "blank", "open", "postBlank"] {
        agent.goto(&start).await;
        agent
            .refused(
                "click",
                json!({ "selector": format!("#{id}"), "timeoutMs": 20_000 }),
                "blocked",
            )
            .await;
        assert_eq!(rig.site.requests(&bank).len(), 1, "{id}");
    }
    let framed = agent.act("click", json!({ "selector": "#frame" })).await;
    assert!(framed["warnings"].to_string().contains("a frame was not loaded"), "{framed:#}");
    let fetched =
        format!("fetch('{bank}', {{mode: 'no-cors'}}).then(() => 'sent', () => 'stopped')");
    assert_eq!(agent.evaluate(&fetched).await, "stopped");

    let blank = Browser::from(client.clone()).new_tab().await.unwrap();
    let count = tab_ids(client).await.len();
    let open = json!({ "expression": format!("void open('{bank}')"), "userGesture": true });
    blank.cdp("Runtime.evaluate", open).await.unwrap();
    until("the blank page's popup is stopped", async || {
        client.get_tabs().await.unwrap().iter().filter(|tab| tab.title == "Off limits").count() == 4
            && tab_ids(client).await.len() == count + 1
    })
    .await;
    assert_eq!(rig.site.requests(&bank).len(), 1);

    // The rules hold with no debugger, and with no worker.
    client.turn_ended().await.unwrap();
    let host = rig.host_pid();
    rig.stop_worker().await;
    rig.user(&format!("inPage({}, url => location.href = url, '{bank}')", tab.id())).await;
    until("the tab has tried", async || rig.chrome_tab(tab.id()).await["url"] == bank).await;
    rig.until_new_host(host).await;
    assert_eq!(rig.site.requests(&bank).len(), 1);

    // The user goes where they like, also from a site that an agent is on.
    agent.act("navigate", json!({ "url": start, "tabId": tab.id() })).await;
    let own = rig.user(&format!("chrome.tabs.create({{url: '{bank}', active: false}})")).await;
    until("their tab loads", async || {
        rig.user(&format!("chrome.tabs.get({})", own["id"])).await["title"] == "Bank"
    })
    .await;
    rig.user(&format!("chrome.tabs.update({}, {{url: '{start}'}})", rig.users_tab)).await;
    until("they are on the agent's site", async || {
        let shown = rig.chrome_tab(rig.users_tab).await;
        shown["url"] == start && shown["status"] == "complete"
    })
    .await;
    rig.user(&format!("inPage({}, () => document.querySelector('#blank').click())", rig.users_tab))
        .await;
    let banks = "chrome.tabs.query({title: 'Bank'}).then(tabs => tabs.length)";
    until("their new tab loads", async || rig.user(banks).await == 2).await;

    // Bringing its own tab to the front frees no session.
    tab.cdp("Page.bringToFront", json!({})).await.unwrap();
    client.turn_ended().await.unwrap();
    rig.user(&format!("inPage({}, url => location.href = url, '{bank}')", tab.id())).await;
    until("the tab has tried", async || rig.chrome_tab(tab.id()).await["url"] == bank).await;
    assert_eq!(rig.site.requests(&bank).len(), 3);
}

#[tokio::test]
async fn chrome_and_the_matcher_agree_on_each_spelling_and_a_session_only_narrows() {
    let rig = Rig::start().await;
    let page = rig.site.page("<title>Open</title>");
    let rest = page.strip_prefix("http://main.test").unwrap();
    let port = &rest[1..rest.find('/').unwrap()];
    let long =
        "a.b.c.d.e.f.g.h.i.j.k.a-very-long-name-of-the-kind-that-cloud-providers-make-up.test";
    set_policy(
        &rig,
        &format!(
            "allow = ['main.test', '*.wide.test', 'http://origin.test:{port}', 'port.test:1', 'https://tls.test:{port}', \
             'bücher.test', '127.1', '{long}']\nblock = ['no.wide.test']"
        ),
    );
    let (client, tab) = rig.open("s", "").await;
    // A redirect is judged by Chrome's rules alone.
    let passes = async |tab: &Tab, host: &str| {
        let redirect =
            rig.site.serve("main.test", &[("location", &format!("http://{host}{rest}"))], "");
        let before = rig.site.requests(&page).len();
        let outcome = navigate(tab, &redirect).await;
        let is_sent = rig.site.requests(&page).len() > before;
        assert_eq!(
            outcome.as_ref().err().map(|error| error.kind()),
            (!is_sent).then_some(Some(ErrorKind::Blocked)),
            "{host} {outcome:?}"
        );
        is_sent
    };
    for host in [
        "MAIN.test",
        "u:p@main.test",
        "wide.test",
        "a.b.wide.test",
        "origin.test",
        "xn--bcher-kva.test",
        "0x7f000001",
        long,
    ] {
        assert!(passes(&tab, host).await, "{host}");
    }
    for host in [
        "sub.main.test",
        "notmain.test",
        "main.test.evil.test",
        "main.test:x@evil.test",
        "main.test@sub.main.test",
        "x.no.wide.test",
        "NO.wide.test.",
        "port.test",
        "tls.test",
        "sub.origin.test",
        "localhost",
    ] {
        assert!(!passes(&tab, host).await, "{host}");
    }

    let sites = |list: &[&str]| list.iter().map(|site| site.parse().unwrap()).collect::<Vec<_>>();
    client.restrict_session(&sites(&["main.test", "a.wide.test", "evil.test"]), &[]).await.unwrap();
    client.finalize_tabs(&[]).await.unwrap();
    client.restrict_session(&sites(&["*"]), &[]).await.unwrap();
    let tab = rig.open_in(&client, "").await;
    let (other, others_tab) = rig.open("other", "").await;
    assert!(passes(&tab, "a.wide.test").await && passes(&others_tab, "b.wide.test").await);
    assert!(!passes(&tab, "b.wide.test").await && !passes(&tab, "evil.test").await);

    // On one site, each session's popups follow its own limits.
    let wide = rig.site.page_on("b.wide.test", "<title>Wide</title>");
    for (opener, title, requests) in [(&tab, "Off limits", 0), (&others_tab, "Wide", 1)] {
        for each in [&tab, &others_tab] {
            each.goto(&page, LoadState::Load).await.unwrap();
        }
        let open = json!({ "expression": format!("void open('{wide}')"), "userGesture": true });
        opener.cdp("Runtime.evaluate", open).await.unwrap();
        let owner = if requests == 0 { &client } else { &other };
        until("the popup has its page", async || {
            owner.get_tabs().await.unwrap().iter().any(|tab| tab.title == title)
        })
        .await;
        assert_eq!(rig.site.requests(&wide).len(), requests);
    }

    set_policy(&rig, "allow = ['main.test']\nunlisted = 'warn'");
    let agent = Agent::new(&rig, "other").await;
    let warned = agent.goto(&format!("http://evil.test{rest}")).await;
    assert!(warned["warnings"].to_string().contains("not on the user's allow list"), "{warned:#}");

    set_policy(&rig, "\nallow = [main.test]");
    assert_fails(others_tab.title().await, ErrorKind::Blocked, "line 3");
    assert_fails(agent.request("snapshot", json!({})).await, ErrorKind::Blocked, "line 3");
    assert_fails(client.get_user_tabs().await, ErrorKind::Blocked, "line 3");
    std::fs::remove_file(rig.home.path("data/config.toml")).unwrap();
    assert_eq!(others_tab.title().await.unwrap(), "Open");
}

#[tokio::test]
async fn a_page_that_comes_with_no_request_is_stopped_or_sealed() {
    let rig = Rig::start().await;
    let script = "onfetch = event => event.respondWith(new Response('<title>Mail</title>', {headers: {'content-type': 'text/html'}}))";
    let worker = rig.site.serve("localhost", &[("content-type", "text/javascript")], script);
    let mail = rig.site.page_on("localhost", "<title>Mail</title>");
    let agent = Agent::new(&rig, "s").await;
    agent.goto(&mail).await;
    agent.evaluate(&format!("navigator.serviceWorker.register('{worker}').then(() => navigator.serviceWorker.ready).then(() => 1)")).await;
    let start = rig.site.page(&format!("<title>Start</title><a href='{mail}'>Mail</a>"));
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);

    set_policy(&rig, "block = ['localhost']");
    assert_fails(tab.title().await, ErrorKind::Blocked, "in block");
    assert_fails(agent.request("snapshot", json!({})).await, ErrorKind::Blocked, "in block");
    assert_eq!(agent.client.get_tabs().await.unwrap()[0].title, "Off limits");
    until("it is detached", async || !rig.is_attached(tab.id()).await).await;
    agent.goto(&start).await;
    tab.cdp("Network.disable", json!({})).await.unwrap();
    agent.refused("click", json!({ "selector": "a", "timeoutMs": 20_000 }), "blocked").await;
    assert_ne!(rig.chrome_tab(tab.id()).await["title"], "Mail");

    // The page's own `history.back()` may bring one back whole.
    set_policy(&rig, "");
    agent.goto(&rig.site.page_on("bank.test", "<title>Bank</title>")).await;
    agent.goto(&start).await;
    set_policy(&rig, "block = ['bank.test']");
    let _ = tab.evaluate("history.back()").await;
    until("the tab has gone back", async || rig.chrome_tab(tab.id()).await["url"] != start).await;
    assert!(!tab.title().await.is_ok_and(|title| title == "Bank"));
}
