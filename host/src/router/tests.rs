use std::collections::HashMap;

use proptest::prelude::*;
use serde_json::{Value, json};
use tabwire_protocol::chunk::{Assembler, Chunk};
use tabwire_protocol::envelope::Request;
use tabwire_protocol::frame::{Decoder, Frame};
use tabwire_protocol::limits::{MAX_NATIVE_FRAME_BYTES, MIB};

use super::*;

/// A router, with both of its ends played by hand.
#[derive(Default)]
struct Rig {
    router: Router,
    assembler: Assembler<String>,
}

impl Rig {
    fn greeted() -> Self {
        let mut rig = Self::default();
        rig.hello(LINK_VERSION);
        rig.drain();
        rig
    }

    fn hello(&mut self, link: u32) {
        self.extension_says(
            json!({"hello": {"link": link, "version": "9.0.0", "instanceId": "i"}}),
        );
    }

    fn extension_says(&mut self, item: Value) -> Option<Effect> {
        self.router.receive(serde_json::from_str(&item.to_string()).unwrap())
    }

    fn event(&mut self, session: Option<&str>, params: Value) {
        self.extension_says(
            json!({"event": {"session": session, "method": "e", "params": params}}),
        );
    }

    fn send_raw(&mut self, from: ConnectionId, body: &str, session: &str, tab: Option<i32>) {
        let request = Request::parse(body.as_bytes()).unwrap();
        let call = ClientCall {
            method: &request.method,
            params: request.params,
            session: Some(SessionId(session.into())),
            tab: tab.map(TabId),
            files: Vec::new(),
            subject: None,
        };
        self.router.call(from, request.id.clone(), call);
    }

    fn send(&mut self, from: ConnectionId, id: Value, session: &str, params: Value) {
        let body = json!({"id": id, "method": "m", "params": params}).to_string();
        self.send_raw(from, &body, session, params["tab"].as_i64().map(|tab| tab as i32));
    }

    /// The whole items that the extension has received by now.
    fn drain(&mut self) -> Vec<Value> {
        let mut items = Vec::new();
        while let Some(frame) = self.router.take_frame_for_extension() {
            assert!(frame.len() - 4 <= MAX_NATIVE_FRAME_BYTES);
            for item in serde_json::from_slice::<Vec<Value>>(&frame[4..]).unwrap() {
                let Some(chunk) = item.get("chunk") else {
                    items.push(item);
                    continue;
                };
                let chunk: Chunk<String> = serde_json::from_value(chunk.clone()).unwrap();
                let length = chunk.text.len();
                let whole = self.assembler.push(chunk, length).unwrap();
                items.extend(
                    whole.map(|pieces| serde_json::from_str::<Value>(&pieces.concat()).unwrap()),
                );
            }
        }
        items
    }

    fn calls(&mut self) -> Vec<Value> {
        self.drain().into_iter().filter_map(|item| item.get("call").cloned()).collect()
    }

    fn echo_all(&mut self) {
        for call in self.calls().into_iter().rev() {
            self.extension_says(json!({"result": [call["id"], call["params"]]}));
        }
    }

    fn read(&mut self, id: ConnectionId) -> Vec<Value> {
        let (mut frames, mut decoder) = (Vec::new(), Decoder::default());
        while let Output::Bytes(bytes) = self.router.take_output(id) {
            let mut input = bytes.as_slice();
            while let Some(Frame::Body(body)) = decoder.decode(&mut input) {
                frames.push(serde_json::from_slice(&body).unwrap());
            }
        }
        frames
    }

    fn client_in(&mut self, session: &str) -> ConnectionId {
        let id = self.router.connect();
        self.send(id, json!(0), session, json!({}));
        self.echo_all();
        self.read(id);
        id
    }
}

#[test]
fn payloads_and_ids_pass_as_they_were_spelled() {
    let mut rig = Rig::greeted();
    let client = rig.router.connect();
    let params = r#"{"z":1.50,"a":"\ud800", "n":123456789012345678901234567890}"#;
    rig.send_raw(client, &format!(r#"{{"id":1e2,"method":"m","params":{params}}}"#), "s", None);
    let frame = rig.router.take_frame_for_extension().unwrap();
    assert!(str::from_utf8(&frame[4..]).unwrap().contains(params));

    let call = *rig.router.calls.keys().next().unwrap();
    rig.router.receive(ToHost::Result(call, serde_json::from_str(params).unwrap()));
    let Output::Bytes(reply) = rig.router.take_output(client) else { panic!("no reply") };
    assert_eq!(
        &reply[4..],
        format!(r#"{{"jsonrpc":"2.0","id":1e2,"result":{params}}}"#).as_bytes()
    );
}

#[test]
fn events_reach_only_those_who_named_the_session_and_never_before_the_first_reply() {
    let mut rig = Rig::greeted();
    let (other, fresh) = (rig.client_in("other"), rig.router.connect());
    rig.send(fresh, json!(1), "mine", json!({}));
    rig.event(Some("mine"), json!("own"));
    rig.event(None, json!("all"));
    assert_eq!(rig.read(fresh), [] as [Value; 0]);

    rig.echo_all();
    let frames = rig.read(fresh);
    assert_eq!(
        [&frames[0]["id"], &frames[1]["params"], &frames[2]["params"]],
        [&json!(1), &json!("own"), &json!("all")]
    );
    assert_eq!(rig.read(other), [json!({"jsonrpc": "2.0", "method": "e", "params": "all"})]);
}

#[test]
fn a_slow_reader_loses_its_oldest_events_is_told_so_and_keeps_its_replies() {
    let mut rig = Rig::greeted();
    let client = rig.client_in("s");
    rig.send(client, json!("early"), "s", json!({}));
    rig.echo_all();
    (0..outbox::MAX_EVENTS + 7).for_each(|number| rig.event(Some("s"), json!(number)));

    let frames = rig.read(client);
    assert_eq!(
        (&frames[0]["method"], &frames[0]["params"]),
        (&json!("onEventsDropped"), &json!({"count": 7}))
    );
    assert_eq!(frames[1]["id"], "early");
    assert_eq!(frames[2]["params"], 7);
    assert_eq!(frames.len(), outbox::MAX_EVENTS + 2);
}

#[test]
fn unread_replies_hold_up_their_own_client_alone() {
    let mut rig = Rig::greeted();
    let (stalled, other) = (rig.client_in("a"), rig.client_in("b"));
    rig.send(stalled, json!(1), "a", json!({}));
    let call = rig.calls().remove(0);
    rig.extension_says(json!({"result": [call["id"], "x".repeat(33 * MIB)]}));
    assert!(!rig.router.has_room(stalled, 10) && rig.router.has_room(other, 10));
    rig.read(stalled);
    assert!(rig.router.has_room(stalled, 10));
}

#[test]
fn a_client_that_leaves_cancels_its_calls_and_their_replies_go_nowhere() {
    let mut rig = Rig::greeted();
    let (leaver, other) = (rig.client_in("s"), rig.client_in("s"));
    rig.send(leaver, json!(1), "s", json!({}));
    let id = rig.calls()[0]["id"].clone();
    rig.router.disconnect(leaver);
    assert_eq!(rig.drain(), [json!({"cancel": id})]);
    rig.extension_says(json!({"result": [id, {}]}));
    assert!(rig.read(other).is_empty());
    rig.router.disconnect(other);
    assert_eq!(rig.drain(), [json!({"presence": {"session": "s", "connected": false}})]);
}

#[test]
fn only_commands_for_the_same_tab_wait_behind_a_large_one() {
    let mut rig = Rig::greeted();
    let (first, second) = (rig.client_in("s"), rig.client_in("s"));
    rig.send(first, json!(1), "s", json!({"name": "large", "tab": 1, "fill": "\"é".repeat(MIB)}));
    rig.send(first, json!(2), "s", json!({"name": "same tab", "tab": 1}));
    rig.send(first, json!(3), "s", json!({"name": "other tab", "tab": 2}));
    rig.send(second, json!(4), "s", json!({"name": "other client", "tab": 1}));
    let order: Vec<_> = rig.calls().iter().map(|call| call["params"]["name"].clone()).collect();
    assert_eq!(order, ["other tab", "other client", "large", "same tab"]);
}

#[test]
fn a_mismatched_extension_gets_no_call_and_clients_learn_what_to_update() {
    for (link, advice) in [(LINK_VERSION + 1, "Update the host"), (0, "Update the extension")] {
        let mut rig = Rig::default();
        let client = rig.router.connect();
        rig.send(client, json!(1), "s", json!({}));
        rig.hello(link);
        rig.send(client, json!(2), "s", json!({}));
        assert!(rig.calls().is_empty());
        let replies = rig.read(client);
        assert_eq!(replies.len(), 2);
        assert!(
            replies
                .iter()
                .all(|reply| reply["error"]["message"].as_str().unwrap().contains(advice))
        );
    }
}

#[test]
fn the_extension_can_read_no_file_that_the_call_did_not_name() {
    let mut rig = Rig::greeted();
    let client = rig.client_in("s");
    rig.send(client, json!(1), "s", json!({}));
    let id = rig.calls()[0]["id"].clone();
    assert_eq!(rig.extension_says(json!({"readFile": {"call": id, "file": 0, "offset": 0}})), None);
}

#[test]
fn a_connection_past_the_limit_is_told_so() {
    let mut rig = Rig::greeted();
    let last = (0..=MAX_CONNECTIONS).map(|_| rig.router.connect()).last().unwrap();
    rig.send(last, json!(1), "s", json!({}));
    assert_eq!(rig.read(last)[0]["error"]["data"]["kind"], "limit_exceeded");
    assert!(matches!(rig.router.take_output(last), Output::Finished));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_call_is_answered_once_to_its_own_client_and_in_order_for_its_tab(
        plan in prop::collection::vec((0..4_usize, 0..3_i32, prop_oneof![8 => 0..50_usize, 1 => 100_000..400_000_usize]), 1..40),
    ) {
        let mut rig = Rig::greeted();
        let clients: Vec<_> = (0..4).map(|_| rig.router.connect()).collect();
        for (step, &(client, tab, size)) in plan.iter().enumerate() {
            let params = json!({"client": client, "tab": tab, "step": step, "fill": "\\".repeat(size)});
            rig.send(clients[client], json!("same id"), "s", params);
        }
        let mut last_step = HashMap::new();
        for call in rig.calls() {
            let params = &call["params"];
            let before = last_step.insert((params["client"].as_u64(), params["tab"].as_u64()), params["step"].as_u64());
            prop_assert!(before.flatten() < params["step"].as_u64());
            rig.extension_says(json!({"result": [call["id"], params["client"]]}));
        }
        for (number, client) in clients.into_iter().enumerate() {
            let sent = plan.iter().filter(|step| step.0 == number).count();
            let expected = json!({"jsonrpc": "2.0", "id": "same id", "result": number});
            prop_assert_eq!(rig.read(client), vec![expected; sent]);
        }
        prop_assert!(rig.router.calls.is_empty());
    }
}
