//! A site's data without its pages: requests, `fetch` and WebMCP.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

const JSON: (&str, &str) = ("content-type", "application/json");

#[tokio::test]
async fn a_request_is_given_whole_and_a_refusal_says_why() {
    let rig = Rig::start().await;
    let refusing = rig.site.serve(
        "main.test",
        &[JSON, ("status", "400"), ("cache-control", "no-store")],
        r#"{"message":"It exists"}"#,
    );
    let rows = json!(Vec::from_iter(0..300)).to_string();
    let listing = rig.site.serve("main.test", &[JSON], rows.clone());
    let moving = rig.site.serve("main.test", &[("location", &listing)], "");
    let save = format!(
        "fetch('{refusing}?tag=a+b', {{ method: 'POST', body: 'password=pw&n=1', headers: {{ authorization: 'Bearer dummy' }} }})"
    );
    let list = format!("fetch('{moving}').then(it => it.text())");
    let html = format!(
        r#"<button id=save onclick="{save}">Save</button><button id=list onclick="{list}">List</button>"#
    );
    let agent = Agent::on(&rig, &html).await;

    let failed = agent.act("click", at("#save")).await["network"]["requests"][0].take();
    assert_eq!(failed["reason"], r#"{"message":"It exists"}"#, "{failed}");
    let details = agent.call("network_request", json!({ "id": failed["id"] })).await;
    assert_eq!(details["query"], json!([{ "name": "tag", "value": "a b" }]));
    assert_eq!(details["requestBody"], "password=[password]&n=1");
    assert_eq!(details["responseBody"], failed["reason"]);
    assert!(!details.to_string().contains("dummy"), "{details}");

    let hops = agent.act("click", at("#list")).await["network"]["requests"].take();
    let first = agent.call("network_request", json!({ "id": hops[0]["id"] })).await;
    assert!(first["request"]["status"] == 302 && first["responseBody"].is_null(), "{first}");
    let last = json!({ "id": hops[1]["id"], "maxTokens": 100 });
    assert_eq!(parts(&agent, "network_request", last, "responseBody").await, (rows, 3));
    let unknown = agent.request("network_request", json!({ "id": 999 })).await;
    assert_fails(unknown, ErrorKind::NotFound, "no request 999");
}

#[tokio::test]
async fn fetch_sends_once_with_the_login_and_under_the_policy() {
    let rig = Rig::start().await;
    let agent = Agent::on(&rig, "<script>document.cookie = 'sid=dummy-cookie'</script>").await;
    let fetch = async |arguments| agent.call("fetch", arguments).await;
    let echo = fetch(json!({ "url": "/echo", "method": "patch", "body": "[1]" })).await;
    assert_has(
        echo["body"].as_str().unwrap(),
        &["cookie: sid=dummy-cookie", "application/json", "[1]"],
    );

    let text = "Zoë 日本 ".repeat(100_000);
    let long = rig.site.serve("main.test", &[], text.clone());
    assert!(fetch(json!({ "url": long })).await["body"] == text);
    let paged = json!({ "url": long, "maxTokens": 100_000 });
    assert!(parts(&agent, "fetch", paged, "body").await == (text, 2));
    assert_eq!(rig.site.requests(&long).len(), 2);

    let (bytes, path) = (rig.site.serve("main.test", &[], *b"\0\xff"), rig.home.path("saved.bin"));
    assert_eq!(fetch(json!({ "url": bytes })).await["ok"], false);
    let missing = fetch(json!({ "url": "/999", "path": path })).await;
    assert!(missing["ok"] == false && missing["body"] == "Not here" && !path.exists(), "{missing}");
    assert_eq!(fetch(json!({ "url": bytes, "path": path })).await["ok"], true);
    assert_eq!(std::fs::read(&path).unwrap(), b"\0\xff");
    let endless = fetch(json!({ "url": rig.site.endless_download(), "timeoutMs": 2000 })).await;
    assert!(endless["ok"] == false && endless["body"].is_null(), "{endless}");

    let bank = rig.site.serve("bank.test", &[("access-control-allow-origin", "*")], "Balance");
    assert_eq!(fetch(json!({ "url": bank })).await["body"], "Balance");
    let blocked = serde_json::from_value(json!(rig.site.host("bank.test"))).unwrap();
    agent.client.restrict_session(&[], &[blocked]).await.unwrap();
    for (arguments, kind, words) in [
        (json!({ "url": bank }), ErrorKind::Blocked, "bank.test"),
        (json!({ "url": bytes, "path": path }), ErrorKind::File, "nothing was sent"),
        (json!({ "url": bytes, "headers": { "Cookie": "a" } }), ErrorKind::InvalidParams, "Cookie"),
        (json!({ "url": bytes, "body": "a" }), ErrorKind::InvalidParams, "cannot have body"),
        (json!({ "url": "data:,a" }), ErrorKind::InvalidParams, "http or https"),
    ] {
        assert_fails(agent.request("fetch", arguments).await, kind, words);
    }
    assert_eq!([&bank, &bytes].map(|url| rig.site.requests(url).len()), [1, 2]);
    let detour = rig.site.serve("main.test", &[("location", &bank)], "");
    let refusal = agent.request("fetch", json!({ "url": detour })).await.unwrap_err();
    assert!(!refusal.to_string().contains("Balance"), "{refusal}");
}

#[tokio::test]
async fn a_model_gets_no_token_and_nobody_a_secret() {
    let rig = Rig::start().await;
    let url =
        rig.site.serve("main.test", &[JSON], r#"{"access_token":"dummy-1","note":"Zq7-k9w-4711"}"#);
    let agent = Agent::on(&rig, "").await;
    let secrets = json!([{ "name": "key", "value": "Zq7-k9w-4711", "origins": [] }]);
    agent.client.set_secrets(serde_json::from_value(secrets).unwrap()).await.unwrap();
    let path = rig.home.path("answer.json");
    agent.call("fetch", json!({ "url": url, "path": path })).await;
    let saved = std::fs::read_to_string(path).unwrap();
    assert_eq!(saved, r#"{"access_token":"dummy-1","note":"<secret>key</secret>"}"#);

    agent.client.request("restrictSession", json!({ "model": true })).await.unwrap();
    let masked = r#"{"access_token":"[token]","note":"<secret>key</secret>"}"#;
    let request = json!({ "url": format!("{url}?api_key=dummy-2"), "headers": { "x-csrf-token": "dummy-3" } });
    let fetched = agent.call("fetch", request).await;
    let listed = agent.call("network_read", json!({ "limit": 1 })).await;
    let details = agent.call("network_request", json!({ "id": listed["requests"][0]["id"] })).await;
    assert_eq!([&fetched["body"], &details["responseBody"]], [masked; 2]);
    assert!(!format!("{fetched}{details}").contains("dummy"), "{fetched}{details}");
    let encoded = agent.call("fetch", json!({ "url": url, "base64": true })).await;
    assert_eq!(encoded["data"], BASE64_STANDARD.encode(masked));
}

const TOOLS: &str = "<form toolname=draft tooldescription=Fills><input name=q><button>Send</button></form><script>
    const offer = (name, execute, options) => document.modelContext.registerTool({ name, description: name + '!', execute }, options);
    const first = new AbortController();
    offer('add', ({ n }) => (document.body.append('Added'), { sum: n + 1 }), { signal: first.signal });
    offer('fail', () => { throw new Error('Sold out') });
    offer('hang', () => new Promise(() => {}));
    replace = () => { first.abort(); offer('add', () => 0) }</script>";

#[tokio::test]
async fn a_pages_own_tools_are_listed_and_called() {
    let config = Config { flags: vec!["--enable-features=WebMCP"], ..Config::default() };
    let rig = Rig::start_in(Default::default(), config).await;
    let agent = Agent::new(&rig, "agent").await;
    let loaded = agent.goto(&rig.site.page_on("localhost", TOOLS)).await;
    assert_eq!(loaded["navigation"]["pageTools"], 4, "{loaded}");
    let listed = agent.call("list_page_tools", json!({})).await;
    assert_eq!(names(&listed["tools"]), ["add", "draft", "fail", "hang"]);
    let added = agent.act("call_page_tool", json!({ "name": "add", "input": { "n": 1 } })).await;
    assert!(added["output"]["sum"] == 2 && added.to_string().contains("Added"), "{added}");
    for (name, kind, words) in [
        ("fail", "rejected", "Sold out"),
        ("hang", "timeout", "did not answer"),
        ("draft", "unconfirmed", "only fills in"),
        ("absent", "not_found", "no such tool"),
    ] {
        let failed =
            agent.refused("call_page_tool", json!({ "name": name, "timeoutMs": 1500 }), kind).await;
        assert_has(failed["error"].as_str().unwrap(), &[words]);
    }

    let tab = &loaded["tabId"];
    let listed = agent.client.request("webmcp_list_tools", json!({ "tabId": tab })).await.unwrap();
    let id = &listed["tools"][0]["registration_id"];
    let call =
        json!({ "tabId": tab, "tool_name": "add", "registration_id": id, "input": { "n": 4 } });
    let invoke = async || agent.client.request("webmcp_invoke_tool", call.clone()).await;
    assert_eq!(invoke().await.unwrap(), json!({ "result": { "sum": 5 } }));
    agent.evaluate("replace()").await;
    assert_fails(invoke().await, ErrorKind::Browser, "stale");

    let plain = agent.goto(&rig.site.page_on("localhost", "Plain")).await;
    assert!(plain["navigation"]["pageTools"].is_null(), "{plain}");
    assert_eq!(agent.call("list_page_tools", json!({})).await["tools"], json!([]));
    assert_eq!(agent.act("go_back", json!({})).await["navigation"]["pageTools"], 4);

    agent.client.restrict_writes(tabwire_sdk::WriteLevel::Deny).await.unwrap();
    let sink = rig.site.page_on("localhost", "");
    agent.evaluate(&format!("void offer('buy', () => fetch('{sink}', {{method: 'POST'}}))")).await;
    agent.refused("call_page_tool", json!({ "name": "buy" }), "blocked").await;
    assert!(rig.site.requests(&sink).is_empty());
}

/// A field of all parts, joined, and their number.
async fn parts(agent: &Agent, tool: &str, mut arguments: Value, field: &str) -> (String, usize) {
    let mut parts = Vec::new();
    loop {
        let mut part = agent.call(tool, arguments.clone()).await;
        parts.push(part[field].as_str().unwrap().to_owned());
        arguments["cursor"] = part["cursor"].take();
        if arguments["cursor"].is_null() {
            return (parts.concat(), parts.len());
        }
    }
}
