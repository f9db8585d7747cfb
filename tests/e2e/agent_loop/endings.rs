use super::*;

/// An editor that saves to `url` some time after the last key, and guards its text until then.
fn editor(url: &str, delay: u32) -> String {
    format!("<textarea oninput=\"dirty = true; clearTimeout(timer); timer = setTimeout(save, {delay})\"></textarea><a href=/404>Away</a><script>
        var dirty, timer, save = () => fetch('{url}', {{ method: 'POST', body: document.querySelector('textarea').value }}).then(() => dirty = false);
        onbeforeunload = () => dirty ? 'Unsaved' : undefined</script>")
}

/// Leaves an edited page in each way but by a click, and returns the warnings.
async fn leave_in_each_way(rig: &Rig, page: &str) -> Vec<Value> {
    let (agent, elsewhere) = (Agent::new(rig, "agent").await, rig.site.page(""));
    let mut warnings = Vec::new();
    for way in ["navigate", "reload", "go_back", "close_tab", "finalizeTabs"] {
        agent.goto(page).await;
        agent.act("fill", json!({ "selector": "textarea", "value": way })).await;
        let mut result = match way {
            "navigate" => agent.call(way, json!({ "url": elsewhere })).await,
            "finalizeTabs" => agent.client.request(way, json!({ "keep": [] })).await.unwrap(),
            _ => agent.call(way, json!({})).await,
        };
        assert_ne!(result["ok"], false, "{result:#}");
        warnings.push(result["warnings"].take());
    }
    warnings
}

#[tokio::test]
async fn an_autosave_gets_the_time_to_finish() {
    let rig = Rig::start().await;
    let store = rig.site.serve("main.test", &[], "");
    let warnings = leave_in_each_way(&rig, &rig.site.page(&editor(&store, 1500))).await;
    assert_eq!(json!(warnings), json!([[], [], [], [], null]));
    assert_eq!(
        rig.site.requests(&store),
        ["navigate", "reload", "go_back", "close_tab", "finalizeTabs"]
    );
}

#[tokio::test]
async fn leaving_unsaved_work_is_never_silent() {
    let rig = Rig::start().await;
    let page = rig.site.page(&editor("", 600_000));
    for (way, warnings) in leave_in_each_way(&rig, &page).await.iter().enumerate() {
        assert!(
            warnings.to_string().contains("had unsaved work") && warnings[1].is_null(),
            "way {way}: {warnings}"
        );
    }
    let agent = Agent::new(&rig, "agent").await;
    agent.goto(&page).await;
    agent.act("fill", json!({ "selector": "textarea", "value": "Draft" })).await;
    assert_quiet(&agent.goto(&format!("{page}#part")).await);
    assert_quiet(&agent.act("go_back", json!({})).await);
    assert_warns(&agent.act("click", at("a")).await, "had unsaved work");
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn printing_and_passkeys_are_named_and_leave_the_page_usable() {
    let rig = Rig::start().await;
    let receipt =
        rig.site.page_on("localhost", "<h1>Receipt</h1><script>onload = () => print()</script>");
    let agent = Agent::new(&rig, "agent").await;
    agent.goto(&rig.site.page_on("localhost", &format!(r#"<button id=own onclick="print(); this.after('Printed')">Own</button>
        <button id=framed onclick="document.body.appendChild(document.createElement('iframe')).contentWindow.print()">Framed</button>
        <button id=key onclick="navigator.credentials.create({{ publicKey: {{ challenge: new Uint8Array(16), rp: {{ name: 'Shop' }}, pubKeyCredParams: [],
          user: {{ id: new Uint8Array(1), name: 'ada', displayName: 'Ada' }} }} }}).then(key => this.after(key.type), error => this.after(error.name))">Key</button>
        <a href={receipt}>Receipt</a>"#))).await;
    for id in ["#own", "#framed"] {
        assert_warns(&agent.act("click", at(id)).await, "use pdf");
    }
    let refused = agent.act("click", at("#key")).await;
    assert_warns(&refused, "ask_user");
    assert_eq!(names(&refused["structure"]["appeared"]), ["NotAllowedError"]);

    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    tab.cdp("WebAuthn.enable", json!({})).await.unwrap();
    let options = json!({ "options": { "protocol": "ctap2", "transport": "usb" } });
    tab.cdp("WebAuthn.addVirtualAuthenticator", options).await.unwrap();
    assert_quiet(&agent.act("click", at("#key")).await);

    assert_warns(&agent.act("click", at("a")).await, "use pdf");
    agent.reference("heading", "Receipt").await;
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_login_and_a_data_url_are_named_for_what_they_are() {
    let rig = Rig::start().await;
    let login = format!("{}/status/0/401", LiveServer::beside(&rig.site).await.http);
    let agent = Agent::on(&rig, &format!("<a href={login}>Staff</a>")).await;
    assert_warns(&agent.act("click", at("a")).await, "httpCredentials");
    agent.refused("navigate", json!({ "url": login, "timeoutMs": 20_000 }), "login_required").await;
    agent.refused("reload", json!({ "timeoutMs": 20_000 }), "login_required").await;
    let data = agent.call("navigate", json!({ "url": "data:text/html,<h1>Hello</h1>" })).await;
    match rig.with_extension() {
        Some(_) => assert_eq!(data["failure"]["kind"], "unsupported", "{data:#}"),
        None => drop(agent.reference("heading", "Hello").await),
    }
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_crash_during_a_load_is_a_failure() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, "").await;
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    let mark = rig.site.serve("b.test", &[], "");
    let page = rig
        .site
        .page_on("b.test", &format!("<script>fetch('/after/600000'); fetch('{mark}')</script>"));
    let crashing = async {
        until("it loads", async || !rig.site.requests(&mark).is_empty()).await;
        assert!(tab.cdp("Page.crash", json!({})).await.is_err());
    };
    let loading = json!({ "url": page, "timeoutMs": 20_000 });
    tokio::join!(agent.refused("navigate", loading, "tab_crashed"), crashing);
    assert_quiet(&agent.goto(&rig.site.page("")).await);
}

#[tokio::test]
async fn a_popup_that_closes_itself_is_told_of_once() {
    let rig = Rig::start_private().await;
    let done = rig.site.page("<script>close()</script>");
    let popup = rig.site.page(&format!("<title>Popup</title><button id=load onclick=\"location = '{done}'\">Save</button>
        <button id=shut onclick=window.close()>Close</button><button id=later onclick='setTimeout(() => window.close(), 1500)'>Later</button>"));
    let agent =
        Agent::on(&rig, &format!("<button onclick=\"window.open('{popup}')\">Add</button>")).await;
    for id in ["#load", "#shut", "#later"] {
        let opened = agent.act("click", at("button")).await;
        assert_quiet(&opened);
        agent
            .act("switch_tab", json!({ "tabId": opened["structure"]["newTabs"][0]["tabId"] }))
            .await;
        let mut result = agent.act("click", at(id)).await;
        until("it has closed", async || tab_ids(&agent.client).await.len() == 1).await;
        if result["warnings"] == json!([]) && id == "#later" {
            result = agent.act("hover", at("button")).await;
        }
        assert_warns(&result, "has closed");
        assert!(result["warnings"][1].is_null(), "{result:#}");
    }
}
