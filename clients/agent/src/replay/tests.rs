//! The comparisons, on histories that are written out here.

use serde_json::{Value, json};
use tabwire_routine::engine::compare::*;
use tabwire_routine::engine::{Position, positions};
use tabwire_sdk::page::{Ref, Tree, TreeNode};

use super::plan;
use crate::browser::{Alteration, BrowserState, DomNode, ElementTree};
use crate::history::{Effects, History};

const PAGE: &str = "https://shop.test/cart";

/// A step on the cart page. Effects of `null` are browser-use's.
fn item(action: &str, effects: &Value, element: &Value) -> Value {
    json!({
        "model_output": { "action": [{ action: { "index": 1, "text": "12.50" } }] },
        "result": [{ "effects": effects }],
        "state": { "url": PAGE, "interacted_element": [element] },
    })
}

fn click(effects: &Value) -> Value {
    item("click", effects, &Value::Null)
}

/// Looks at the step of the item with this number.
fn at<T>(items: &[Value], number: usize, look: impl FnOnce(Position<'_>) -> T) -> T {
    let history: History = serde_json::from_value(json!({ "history": items })).unwrap();
    let steps: Vec<_> = plan::steps(&history).into_iter().map(|(step, _)| step).collect();
    look(positions(&steps).filter(|at| at.step.number == number).last().unwrap())
}

fn effects(value: &Value) -> Effects {
    serde_json::from_value(value.clone()).unwrap()
}

/// Requests as `METHOD url outcome`, between commas. `?` is a history that does not say.
fn sent(requests: &str) -> Value {
    let request = |text: &str| {
        let words: Vec<_> = text.split_whitespace().collect();
        let host = if words[1].starts_with('/') { "shop.test" } else { "" };
        let status = words.get(2).and_then(|word| word.parse::<u16>().ok());
        let (url, error) = (format!("https://{host}{}", words[1]), words.get(2));
        let error = error.filter(|_| status.is_none());
        json!({ "method": words[0], "url": url, "status": status, "error": error })
    };
    match requests {
        "?" => Value::Null,
        _ => json!({ "requests": Value::from_iter(requests.split_terminator(',').map(request)) }),
    }
}

fn verdict(found: impl IntoIterator<Item = Difference>) -> &'static str {
    let worst = found.into_iter().max_by_key(|it| (it.is_fatal, it.awaits.is_none()));
    match worst.map(|it| (it.is_fatal, it.awaits.is_some())) {
        None => "same",
        Some((true, false)) => "stop",
        Some((true, true)) => "wait, stop",
        Some((false, false)) => "warn",
        Some((false, true)) => "wait, warn",
    }
}

fn page_with(role: &str, name: &str, url: &str) -> BrowserState {
    let node =
        TreeNode { r#ref: Ref(1), role: role.into(), name: name.into(), ..TreeNode::default() };
    let element_tree = ElementTree::new(&Tree { nodes: vec![node], ..Tree::default() }, None);
    BrowserState { element_tree, url: url.into(), ..BrowserState::default() }
}

#[test]
fn a_refused_or_missing_write_stops_it_and_noise_does_not() {
    for (then, today, expected) in [
        ("POST /pay 200", "POST /pay 201", "same"),
        ("POST /pay 200", "POST /v2/pay 200", "same"),
        ("POST /pay 200", "POST /pay 409", "stop"),
        ("POST /pay 200", "POST /pay net::ERR_FAILED", "stop"),
        ("POST /pay 200", "POST /v2/pay 500", "stop"),
        ("PUT api.test/pay 200", "PUT api.test/pay 403", "stop"),
        ("POST /pay", "POST /pay 500", "stop"),
        ("?", "DELETE /a 404", "stop"),
        ("?", "POST api.test/a 500", "stop"),
        ("?", "POST ads.test/a net::ERR_BLOCKED_BY_CLIENT", "warn"),
        ("POST /pay 422", "POST /pay 422", "warn"),
        ("POST /pay 200", "POST /pay 401, POST /token 200, POST /pay 200", "same"),
        ("POST /q 200, POST /q 200", "POST /q 500, POST /q 200", "stop"),
        ("POST /pay 200", "POST /pay 200, POST ads.test/a 500", "warn"),
        ("POST /pay 200, POST /track 200", "POST /pay 200, POST /track 500", "warn"),
        ("POST /pay 200, POST /track 200", "POST /pay 200", "same"),
        ("", "POST /analytics 500", "same"),
        ("POST /log 200", "POST /log 500", "stop"),
        ("POST /pay 200", "", "wait, stop"),
        ("POST /check 200, POST /pay 200", "POST /check 200, POST /track 200", "wait, stop"),
        ("POST /pay 200", "POST /pay", "wait, stop"),
        ("POST /poll", "POST /poll", "wait, warn"),
        ("GET /remove 200", "GET /remove 500", "stop"),
        ("POST /pay 200, GET /tips 200", "POST /pay 200, GET /tips 500", "warn"),
        ("", "GET /avatar 404", "same"),
    ] {
        let today = effects(&sent(today));
        let found = at(&[click(&sent(then))], 1, |at| requests::differences(at, &today));
        assert_eq!(verdict(found), expected, "{then} and then {today:?}");
    }
}

#[test]
fn a_write_that_the_run_had_to_repeat_is_not_sent_twice() {
    let items = [click(&sent("POST /pay 503")), click(&sent("POST /pay 200"))];
    for (number, today, expected) in
        [(1, "POST /pay 200", "stop"), (1, "POST /pay 503", "warn"), (2, "POST /pay 503", "stop")]
    {
        let found = at(&items, number, |at| requests::differences(at, &effects(&sent(today))));
        assert_eq!(verdict(found), expected, "{number}: {today}");
    }
}

#[test]
fn an_outcome_may_differ_only_in_ids_and_formatting() {
    let dialog = |kind, message| json!({ "dialogs": [{ "kind": kind, "message": message, "is_open": kind != "alert" }] });
    for (then, today, expected) in [
        (json!({ "status": 200 }), json!({ "status": 500 }), "stop"),
        (json!(null), json!({ "status": 403 }), "stop"),
        (json!({ "status": 404 }), json!({ "status": 404 }), "warn"),
        (json!({}), json!({ "form_refusal": "Fill it in" }), "stop"),
        (json!({ "checked": true }), json!({ "checked": false }), "stop"),
        (json!({ "value": "12.50" }), json!({ "value": "1250" }), "stop"),
        (json!({ "value": "12.50" }), json!({ "value": "$12.5" }), "same"),
        (json!({ "value": "12.50 kg" }), json!({ "value": "12.50" }), "same"),
        (dialog("alert", "Order A17 placed"), dialog("alert", "Order B2 placed"), "same"),
        (dialog("alert", "Placed"), dialog("alert", "Ausverkauft"), "stop"),
        (json!(null), dialog("alert", "Placed"), "warn"),
        (json!(null), dialog("alert", "Payment failed"), "stop"),
        (json!({}), dialog("confirm", "Again?"), "stop"),
        (json!(null), dialog("confirm", "Again?"), "stop"),
    ] {
        let found = at(&[click(&then)], 1, |at| page::outcome(at, &effects(&today)));
        assert_eq!(verdict(found), expected, "{then} and then {today}");
    }
}

#[test]
fn only_the_recorded_question_is_answered() {
    let asked = |kind: &str, message: &str, is_open: bool| json!({ "dialogs": [{ "kind": kind, "message": message, "is_open": is_open }] });
    let answer = |effects| item("handle_dialog", &effects, &Value::Null);
    let in_time = [click(&asked("confirm", "Refund $5?", true)), answer(json!({}))];
    let late = [click(&json!({})), answer(asked("confirm", "Refund $5?", false))];
    for (kind, message, is_same) in [
        ("confirm", "refund  $5?", true),
        ("confirm", "Refund $50?", false),
        ("prompt", "Refund $5?", false),
    ] {
        let today = effects(&asked(kind, message, true));
        for items in [&in_time, &late] {
            assert_eq!(at(items, 1, |at| page::outcome(at, &today)), []);
            assert_eq!(
                at(items, 2, |at| before::question(at, &today.dialogs[0])).is_none(),
                is_same
            );
        }
        let unsupported = [click(&Value::Null), answer(Value::Null)];
        assert!(at(&unsupported, 2, |at| before::question(at, &today.dialogs[0])).is_some());
    }
}

#[test]
fn a_box_must_start_out_as_it_did_whatever_the_history_knows_of_that() {
    let native = json!({ "attributes": { "type": "checkbox" } });
    for (effects, element) in [
        (json!({}), json!({ "toggle_state": "false" })),
        (json!({ "checked": true }), json!({})),
        (json!(null), json!({ "attributes": { "aria-pressed": "false" } })),
        (json!(null), native),
    ] {
        for (role, state, is_stopped) in
            [("checkbox", "true", true), ("checkbox", "false", false), ("radio", "true", false)]
        {
            let notes = [("checked".to_owned(), state.to_owned())].into();
            let facts = TreeNode { role: role.into(), notes, ..TreeNode::default() };
            let target = DomNode { facts, ..DomNode::default() };
            let cause =
                at(&[item("click", &effects, &element)], 1, |at| before::toggle(at, &target));
            assert_eq!(cause.is_some(), is_stopped, "{element}: {role} {state}");
        }
    }
}

#[test]
fn a_filled_field_may_change_only_as_it_did_in_the_run() {
    for (then, to, is_untouched, is_stopped) in [
        (json!([]), Some("50.00"), true, false),
        (json!([]), Some("5"), true, true),
        (json!([]), Some(""), false, true),
        (json!([]), None, true, true),
        (json!(["fifty"]), Some("Fifty"), true, false),
        (json!(null), Some("5"), true, true),
        (json!(null), Some("5"), false, false),
    ] {
        let today = [Alteration { from: "50".into(), to: to.map(str::to_owned), is_untouched }];
        let items = [click(&json!({ "altered_values": then }))];
        assert_eq!(
            at(&items, 1, |at| before::values(at, &today)).is_some(),
            is_stopped,
            "{today:?}"
        );
    }
}

#[test]
fn another_destination_or_a_new_error_in_the_page_stops_it() {
    let paid = json!({ "result": [], "state": { "url": "https://shop.test/paid/7", "alerts": ["2 errors"] } });
    let items = [click(&json!({})), paid];
    for (url, expected) in [("paid/8?t=1", "same"), ("login", "wait, stop"), ("cart", "wait, stop")]
    {
        let now = page_with("", "", &format!("https://shop.test/{url}"));
        assert_eq!(verdict(at(&items, 1, |at| page::destination(at, &now))), expected, "{url}");
    }
    for (role, text, expected) in [
        ("alert", "Your card was declined", "stop"),
        ("status", "We couldn’t save it", "stop"),
        ("alert", "3 errors", "same"),
        ("alert", "Old error", "same"),
        ("status", "Saved the note, no errors", "same"),
        ("text", "Refund failed", "stop"),
        ("text", "Please do not reply", "same"),
    ] {
        let [before, now] = ["Old error", text].map(|it| page_with(role, it, PAGE).element_tree);
        let found = at(&items, 1, |at| page::alerts(at, &before, &now));
        assert_eq!(verdict(found), expected, "{text}");
    }
}
