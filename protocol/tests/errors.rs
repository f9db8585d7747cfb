use serde_json::{Value, json};
use tabwire_protocol::envelope::{self, Request};
use tabwire_protocol::methods::{AnyCall, Timeout, check};

fn scoped(mut params: Value) -> String {
    params["session_id"] = json!("s");
    params["turn_id"] = json!("");
    params.to_string()
}

#[test]
fn bad_parameters_get_the_exact_message_and_a_hint() {
    let handoff = json!({"tabId": 4, "status": "handoff"});
    let cases = [
        ("attach", json!({}), "attach requires an integer tabId"),
        ("claimUserTab", json!({"tabId": "3"}), "claimUserTab requires an integer tabId"),
        ("detach", json!({"tabId": 1.5}), "detach requires an integer tabId"),
        ("finalizeTabs", json!({}), "finalizeTabs requires keep array"),
        ("finalizeTabs", json!({"keep": "all"}), "finalizeTabs requires keep array"),
        ("finalizeTabs", json!({"keep": [4]}), "finalizeTabs received invalid tab entry"),
        (
            "finalizeTabs",
            json!({"keep": [{"status": "handoff"}]}),
            "finalizeTabs requires an integer tabId",
        ),
        (
            "finalizeTabs",
            json!({"keep": [{"tabId": 4}]}),
            "finalizeTabs received invalid status undefined",
        ),
        (
            "finalizeTabs",
            json!({"keep": [{"tabId": 4, "status": "x"}]}),
            "finalizeTabs received invalid status x",
        ),
        (
            "finalizeTabs",
            json!({"keep": [handoff, handoff]}),
            "finalizeTabs received duplicate tab 4",
        ),
        ("executeCdp", json!({"target": {"tabId": 1}}), "executeCdp requires method"),
        (
            "executeCdp",
            json!({"method": "Page.enable"}),
            "Either tab id or extension id must be specified.",
        ),
        (
            "executeCdp",
            json!({"method": "A.b", "target": {"tabId": "1"}}),
            "executeCdp requires an integer tabId",
        ),
        (
            "executeCdp",
            json!({"method": "A.b", "target": {"tabId": 1}, "commandParams": []}),
            "executeCdp received invalid commandParams",
        ),
        ("moveMouse", json!({"tabId": 1, "x": 1, "y": null}), "moveMouse requires finite x and y"),
        (
            "setFileChooserFiles",
            json!({"files": ["/a"]}),
            "setFileChooserFiles requires fileChooserId",
        ),
        (
            "setFileChooserFiles",
            json!({"fileChooserId": "c", "files": []}),
            "setFileChooserFiles requires at least one file",
        ),
        (
            "setFileChooserFiles",
            json!({"fileChooserId": "c", "files": [1]}),
            "setFileChooserFiles files must be non-empty strings",
        ),
        ("downloadPath", json!({"downloadId": 7}), "downloadPath requires downloadId"),
        ("writeClipboardText", json!({"tabId": 1}), "writeClipboardText requires text"),
        ("writeClipboard", json!({"tabId": 1}), "writeClipboard requires items"),
        (
            "getUserHistory",
            json!({"limit": -1}),
            "getUserHistory requires limit to be a positive integer",
        ),
        ("nameSession", json!({"name": 5}), "nameSession received invalid name"),
    ];
    for (method, params, message) in cases {
        let error = check(method, &scoped(params)).unwrap_err();
        assert_eq!((error.code(), error.message()), (-32602, message));
        assert!(error.hint().is_some(), "{message}");
    }
}

#[test]
fn only_methods_about_the_link_need_no_session() {
    assert!(check("ping", "{}").is_ok() && check("getInfo", "{}").is_ok());
    let message = |params| check("getTabs", params).unwrap_err().message().to_owned();
    assert_eq!(message(r#"{"session_id":1}"#), "Missing required browser session_id");
    assert_eq!(message(r#"{"session_id":""}"#), "Missing required browser turn_id");
    assert_eq!(
        check("nope", "{}").unwrap_err().message(),
        "No handler registered for method: nope"
    );
}

#[test]
fn loose_forms_that_clients_send_are_taken() {
    let call = check("finalizeTabs", &scoped(json!({"keep": null}))).unwrap().call;
    assert!(matches!(call, AnyCall::FinalizeTabs(call) if call.keep.is_empty()));
    let call = check("nameSession", r#"{"session_id":"\ud800","turn_id":"","name":"a\udc00"}"#)
        .unwrap()
        .call;
    assert!(
        matches!(call, AnyCall::NameSession(call) if call.name.as_deref() == Some("a\u{fffd}"))
    );
    for (given, millis) in
        [(json!(0), 10_000), (json!("5"), 10_000), (json!(0.2), 1), (json!(1e99), i32::MAX as u32)]
    {
        assert_eq!(Timeout::from(given).millis(), millis);
    }
}

#[test]
fn bad_frames_get_standard_errors_under_their_own_id_if_it_can_be_read() {
    let nested = format!(
        r#"{{"id":5,"method":"ping","params":{{"a":{}{}}}}}"#,
        "[".repeat(99),
        "]".repeat(99)
    );
    let unclosed = "[".repeat(1_000_000);
    let cases: [(&[u8], i32, Value); 10] = [
        (b"", -32700, Value::Null),
        (b"{", -32700, Value::Null),
        (b"{\"id\":1,\"method\":\"\xff\"}", -32700, Value::Null),
        (unclosed.as_bytes(), -32700, Value::Null),
        (b"[]", -32600, Value::Null),
        (br#"{"id":{},"method":"ping"}"#, -32600, Value::Null),
        (br#"{"id":"x"}"#, -32600, json!("x")),
        (br#"{"id":2,"method":7}"#, -32600, json!(2)),
        (nested.as_bytes(), -32600, json!(5)),
        (br#"{"id":3,"method":"ping","params":[]}"#, -32602, json!(3)),
    ];
    for (body, code, id) in cases {
        let rejection = Request::parse(body).unwrap_err();
        let reply: Value =
            serde_json::from_slice(&envelope::reply(&rejection.id, Err(&rejection.error))[4..])
                .unwrap();
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id));
    }
}

#[test]
fn brackets_inside_strings_are_not_nesting() {
    let body = json!({"method": "ping", "params": {"text": format!("\\\"{}", "[".repeat(500))}});
    assert!(Request::parse(body.to_string().as_bytes()).is_ok());
}
