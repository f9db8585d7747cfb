//! A host that is slow, talks nonsense or dies.

use super::driver::{Driver, Sdk};
use super::mock::{MockHost, Peer, framed, home_without_binary};
use crate::prelude::*;

async fn connected(sdk: Sdk, options: Value) -> (Home, MockHost, Driver, Peer) {
    let home = home_without_binary();
    let host = MockHost::start(&home, "work");
    let (driver, peer) = host.connect(sdk, &home, options).await;
    (home, host, driver, peer)
}

pub async fn replies_come_in_any_order_among_junk(sdk: Sdk) {
    let (_home, _host, mut driver, mut peer) = connected(sdk, json!({})).await;
    let mut calls = Vec::new();
    for method in ["large", "refused", "garbled", "empty"] {
        let call = driver.start(json!(["request", method, {}])).await;
        calls.push((call, peer.expect(method).await));
    }
    let [large, refused, garbled, empty] = calls.try_into().ok().unwrap();

    let deep = "[".repeat(100_000);
    let texts =
        ["", "{", "null", "[1]", r#"{"id":999,"result":1}"#, r#"{"id":[],"method":4}"#, &deep];
    for junk in texts.map(str::as_bytes).into_iter().chain([&b"\xff\xfe"[..]]) {
        peer.write(&framed(junk)).await;
    }
    for byte in framed(json!({ "id": empty.1["id"] }).to_string().as_bytes()) {
        peer.write(&[byte]).await;
    }
    driver.failure(empty.0, "reply", "neither a result nor an error").await;
    peer.send(json!({ "id": garbled.1["id"], "error": 7 })).await;
    driver.failure(garbled.0, "other", "no message").await;
    let error =
        json!({ "code": -32000, "message": "No.", "data": { "kind": "paused", "hint": "resume" } });
    peer.send(json!({ "id": refused.1["id"], "error": error })).await;
    driver.failure(refused.0, "paused", "No. (resume)").await;
    let text = json!("é😀".repeat(1 << 19));
    peer.reply(&large.1, text.clone()).await;
    assert!(driver.result(large.0).await == text);
    driver.assert_exits().await;
}

pub async fn a_timeout_does_not_poison_the_connection(sdk: Sdk) {
    let (_home, _host, mut driver, mut peer) = connected(sdk, json!({})).await;
    let slow = json!(["request", "slow", { "timeoutMs": 1 }]);
    driver.fails(slow, "timeout", "the reply to slow").await;
    let late = peer.expect("slow").await;
    peer.reply(&late, json!("late")).await;
    peer.assert_serves(&mut driver).await;
}

pub async fn a_timeout_does_not_cut_a_request_short(sdk: Sdk) {
    let (_home, _host, mut driver, mut peer) = connected(sdk, json!({})).await;
    // The first fills the socket, since nothing reads it, and so the second is never begun.
    let params = json!({ "timeoutMs": 1, "text": "x".repeat(4 << 20) });
    driver.fails(json!(["request", "begun", params]), "timeout", "begun").await;
    driver.fails(json!(["request", "queued", { "timeoutMs": 1 }]), "timeout", "queued").await;
    assert!(peer.expect("begun").await["params"]["text"] == params["text"]);
    peer.assert_serves(&mut driver).await;
}

pub async fn a_tool_may_take_longer_than_the_clients_timeout(sdk: Sdk) {
    let (_home, _host, mut driver, mut peer) = connected(sdk, json!({ "timeoutMs": 300 })).await;
    let arguments = json!({ "ref": "e1", "attr": "alt", "value": "" });
    let tool = driver.start(json!(["page", 7, "verify_attribute", arguments])).await;
    let mut request = peer.expect("page.verify_attribute").await;
    request["params"].as_object_mut().unwrap().remove("turn_id");
    let sent = json!({ "session_id": "s", "tabId": 7, "ref": "e1", "attr": "alt", "value": "" });
    assert_eq!(request["params"], sent);

    driver.fails(json!(["request", "later", {}]), "timeout", "the reply to later").await;
    assert_eq!(peer.expect("later").await["params"]["timeoutMs"], 300.0);
    let verdict = json!({ "ok": false, "tokensEstimate": 3 });
    peer.reply(&request, verdict.clone()).await;
    assert_eq!(driver.result(tool).await, verdict);
}

pub async fn a_call_in_flight_is_not_sent_again(sdk: Sdk) {
    let (home, host, mut driver, mut peer) = connected(sdk, json!({})).await;
    let _other_profile = MockHost::start(&home, "private");
    let call = driver.start(json!(["request", "pay", {}])).await;
    peer.expect("pay").await;
    drop((host, peer));
    driver.failure(call, "outcome_unknown", "not sent again").await;

    // A call that is made while there is no host waits for the same profile's next one.
    let call = driver.start(json!(["request", "meanwhile", {}])).await;
    let host = MockHost::start(&home, "work");
    let mut peer = host.accept().await;
    let request = peer.expect("meanwhile").await;
    peer.reply(&request, Value::Null).await;
    assert_eq!(driver.result(call).await, Value::Null);

    // With a handler, no call is needed. A length past the limit is a break like any other.
    driver.ok(json!(["subscribe"])).await;
    peer.write(&[0xff; 4]).await;
    let mut peer = host.accept().await;
    driver.next(|line| line["method"] == "onReconnected").await;
    driver.ok(json!(["unsubscribe"])).await;
    peer.send(json!({ "method": "unheard", "params": {} })).await;
    peer.assert_serves(&mut driver).await;
    assert!(!driver.has_heard("unheard"));
}

pub async fn limits_come_first_on_a_new_connection(sdk: Sdk) {
    let (home, host, mut driver, mut peer) = connected(sdk, json!({})).await;
    let block = json!({ "block": ["bank.test"] });
    let writes = json!({ "writes": "ask", "endpoints": [] });
    for limit in [&block, &writes, &block] {
        let call = driver.start(json!(["request", "restrictSession", limit])).await;
        let request = peer.expect("restrictSession").await;
        peer.reply(&request, json!({})).await;
        driver.result(call).await;
    }
    driver.ok(json!(["subscribe"])).await;
    drop((host, peer));

    let host = MockHost::start(&home, "work");
    let mut peer = host.accept().await;
    for (key, limit) in [("block", block), ("writes", writes)] {
        let request = peer.expect("restrictSession").await;
        assert_eq!(request["params"][key], limit[key]);
        assert_eq!(request["params"]["endpoints"], Value::Null);
        peer.reply(&request, json!({})).await;
    }
    peer.assert_serves(&mut driver).await;
}

pub async fn closing_ends_all_calls(sdk: Sdk) {
    let (_home, _host, mut driver, mut peer) = connected(sdk, json!({})).await;
    driver.ok(json!(["subscribe"])).await;
    let call = driver.start(json!(["request", "pay", {}])).await;
    peer.expect("pay").await;
    driver.ok(json!(["close"])).await;
    driver.failure(call, "outcome_unknown", "not sent again").await;
    driver.fails(json!(["request", "ping", {}]), "closed", "has been closed").await;
    driver.ok(json!(["finish"])).await;
    assert_eq!(peer.try_read().await, None);
    driver.assert_exits().await;
}
