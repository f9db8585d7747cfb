//! A session that is read only, or keeps to a list of endpoints. `policy::writes` has the questions.

use tabwire_sdk::{Allowance, WriteLevel};

use super::*;
use crate::policy::writes::{Sockets, verdicts};

async fn read_only(rig: &Rig) -> Agent {
    let agent = Agent::new(rig, "agent").await;
    agent.client.restrict_writes(WriteLevel::Deny).await.unwrap();
    agent.client.restrict_writes(WriteLevel::Allow).await.unwrap();
    agent
}

#[tokio::test]
async fn no_route_sends_a_write_of_a_read_only_session() {
    let rig = Rig::start_exclusive().await;
    let (sink, sockets) = (rig.site.page("Changed"), Sockets::listen().await);
    let post = |name: &str| {
        format!(
            "fetch('{sink}', {{method: 'POST', mode: 'no-cors', body: '{name}'}}).catch(() => {{}})"
        )
    };
    let done = |work: String| format!("{work}.then(() => parent.postMessage('', '*'))");
    let leaving = format!(
        "onpagehide = document.onvisibilitychange = () => {{ navigator.sendBeacon('{sink}', 'beacon');
           fetch('{sink}', {{method: 'POST', mode: 'no-cors', keepalive: true, body: 'keepalive'}}) }}"
    );
    let frame = rig
        .site
        .page_on("other.test", &format!("<script>{}; {leaving}</script>", done(post("frame"))));
    let socket = format!("new Promise(end => new WebSocket('{}').onclose = end)", sockets.url);
    let worker = format!("Promise.all([{}, {socket}]).then(() => postMessage(''))", post("worker"));
    let worker = rig.site.serve("main.test", &[("content-type", "text/javascript")], worker);
    let page = rig.site.page(&format!(
        "<form method=post action={sink}><input name=to value=Ada><input name=pass type=password value=hunter2>
           <button id=same>Send</button><button id=blank formtarget=_blank>Preview</button></form>
         <button id=put onclick=\"fetch('{sink}', {{method: 'PUT'}})\">Put</button><iframe src={frame}></iframe>
         <script>ended = 0; onmessage = new Worker('{worker}').onmessage = () => ended++;
           {socket}.then(() => ended++); {leaving}</script>"
    ));
    let agent = read_only(&rig).await;
    agent.goto(&page).await;
    let tab = Browser::from(agent.client.clone()).tab(tab_ids(&agent.client).await[0]);
    until_page(&tab, "ended == 3").await;

    let stopped = agent.refused("click", at("#same"), "blocked").await;
    let fields = json!([{ "name": "to", "value": "Ada" }, { "name": "pass", "value": "[hidden]" }]);
    assert_eq!(stopped["writes"][0]["fields"], fields, "{stopped:#}");
    assert_eq!(verdicts(&stopped), ["POST stopped"]);
    assert_eq!(agent.evaluate("document.forms[0].to.value").await, "Ada");
    agent.refused("press", json!({ "selector": "[name=to]", "key": "Enter" }), "blocked").await;
    assert_eq!(verdicts(&agent.refused("click", at("#put"), "blocked").await), ["PUT stopped"]);
    agent.refused("click", at("#blank"), "blocked").await;
    for (tool, mut arguments) in [
        ("evaluate", json!({ "expression": post("script") })),
        ("fetch", json!({ "url": sink, "method": "DELETE" })),
        ("fetch", json!({ "url": sink, "headers": { "X-HTTP-Method-Override": "DELETE" } })),
    ] {
        arguments["tabId"] = json!(tab.id());
        let result = agent.call(tool, arguments).await;
        let is_explained = result["error"].as_str().is_some_and(|it| it.contains("read only"));
        assert!(result["ok"] == false && is_explained, "{result:#}");
    }
    tab.evaluate(&format!("navigator.sendBeacon('{sink}', 'beacon'); {}", post("raw")))
        .await
        .unwrap();
    assert_eq!(
        tab.evaluate("typeof SharedWorker + typeof fetchLater").await.unwrap(),
        "undefinedundefined"
    );

    // A frame goes, a page is left, the debugger detaches, and the tab closes.
    tab.evaluate("document.querySelector('iframe').remove()").await.unwrap();
    tab.goto(&page, LoadState::Load).await.unwrap();
    // With no bound, a busy browser falls ever further behind.
    let flood = format!("waiting < 20 && (waiting++, {}.then(() => waiting--))", post("timer"));
    tab.evaluate(&format!("waiting = 0; void setInterval(() => {flood}, 5)")).await.unwrap();
    agent.client.request("detach", json!({ "tabId": tab.id() })).await.unwrap();
    tab.evaluate(&post("attached again")).await.unwrap();
    agent.client.finalize_tabs(&[]).await.unwrap();

    let free = Agent::new(&rig, "free").await;
    free.goto(&rig.site.page(&format!(
        "<form method=post action={sink}><button name=by value=free>Send</button></form>"
    )))
    .await;
    let sent = free.act("click", at("button")).await;
    assert_eq!(
        (verdicts(&sent), &sent["writes"][0]["status"]),
        (vec!["POST sent".to_owned()], &json!(200))
    );
    assert_eq!((rig.site.requests(&sink), sockets.count()), (vec!["by=free".to_owned()], 0));
}

#[tokio::test]
async fn a_clients_interception_works_beside_the_gate_and_cannot_lift_it() {
    let rig = Rig::start().await;
    let (sink, agent) = (rig.site.page("Changed"), read_only(&rig).await);
    let mut events = agent.client.notifications();
    let tab = Browser::from(agent.client.clone()).tab(agent.client.create_tab().await.unwrap().id);
    tab.goto(&rig.site.page(""), LoadState::Load).await.unwrap();
    let patterns = json!({ "patterns": [{ "urlPattern": format!("{sink}*") }] });
    let made_up = json!({ "responseCode": 200, "body": "TW9ja2Vk" });
    for (method, answer, mut params, outcome) in [
        ("POST", "Fetch.fulfillRequest", made_up, "Mocked"),
        ("POST", "Fetch.continueRequest", json!({}), "failed"),
        ("GET", "Fetch.continueRequest", json!({ "method": "POST", "postData": "YQ==" }), "failed"),
        ("POST", "Fetch.disable", json!({}), "failed"),
    ] {
        tab.cdp("Fetch.enable", patterns.clone()).await.unwrap();
        let script = format!(
            "fetch('{sink}', {{method: '{method}'}}).then(it => it.text(), () => 'failed')"
        );
        let answering = async {
            params["requestId"] =
                next_event(&mut events, "Fetch.requestPaused").await.params["requestId"].take();
            tab.cdp(answer, params).await.unwrap();
        };
        assert_eq!(tokio::join!(tab.evaluate(&script), answering).0.unwrap(), outcome, "{answer}");
    }
    let unbypassed = tab.cdp("Network.setBypassServiceWorker", json!({ "bypass": false })).await;
    assert_fails(unbypassed, ErrorKind::Blocked, "writes are limited");

    // Chrome lets go of the frames when a client asks for them.
    let posting = format!(
        "<script>setInterval(() => fetch('{sink}', {{method: 'POST', mode: 'no-cors'}}).catch(() => parent.postMessage('', '*')), 5)</script>"
    );
    let frame = rig.site.page_on("other.test", &posting);
    let framing = format!(
        "<script>tries = 0; onmessage = () => tries++</script><iframe src={frame}></iframe>"
    );
    tab.goto(&rig.site.page(&framing), LoadState::Load).await.unwrap();
    first_frame(&tab, &mut events).await;
    tab.cdp(
        "Target.setAutoAttach",
        json!({ "autoAttach": false, "waitForDebuggerOnStart": false }),
    )
    .await
    .unwrap();
    tab.evaluate("tries = 0").await.unwrap();
    until_page(&tab, "tries > 5").await;
    agent.client.finalize_tabs(&[]).await.unwrap();
    assert_eq!(rig.site.requests(&sink), [""; 0]);
}

#[tokio::test]
async fn a_list_of_endpoints_lets_each_through_so_many_times() {
    let rig = Rig::start().await;
    let sink = rig.site.page("Changed");
    let agent = Agent::on(
        &rig,
        &format!(
            "<form method=post action={sink}><button name=action value=save>Save</button></form>"
        ),
    )
    .await;
    let send = async |url: &str, body: Value| {
        let headers = json!({ "content-type": "application/json" });
        let call =
            json!({ "url": url, "method": "POST", "headers": headers, "body": body.to_string() });
        verdicts(&agent.call("fetch", call).await).concat()
    };
    let listed = |count| {
        let endpoint = format!("POST {sink} action=save").parse().unwrap();
        agent.client.restrict_endpoints(Some(vec![Allowance { endpoint, count }]))
    };
    listed(1).await.unwrap();
    assert_eq!(send(&sink, json!({ "action": "delete" })).await, "POST stopped");
    assert_eq!(send(&sink, json!({ "action": "save" })).await, "POST sent");
    assert_eq!(send(&sink, json!({ "action": "save" })).await, "POST stopped");
    assert_eq!(send("/graphql", json!({ "query": "{ a }" })).await, "");
    assert_eq!(send("/graphql", json!({ "query": "mutation { a }" })).await, "POST stopped");
    listed(1).await.unwrap();
    assert_eq!(verdicts(&agent.act("click", at("button")).await), ["POST sent"]);
    agent.client.restrict_endpoints(None).await.unwrap();
    assert_eq!(send(&sink, json!("free")).await, "POST sent");
    assert_eq!(rig.site.requests(&sink), [r#"{"action":"save"}"#, "action=save", r#""free""#]);
}
