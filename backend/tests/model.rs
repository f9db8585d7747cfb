#![cfg(test)]

use serde_json::{Value, json};
use tabwire_backend::policy::cdp::{self, Requests};
use tabwire_backend::policy::model::{Approved, KnownSites, Model, bare_title, bare_url};
use tabwire_backend::policy::{Access, Verdict, model_cdp};
use tabwire_protocol::policy::{Hook, Narrowing, Site};

fn with_gate<T>(policy: Value, work: impl FnOnce(&Access<'_>) -> T) -> T {
    let known = KnownSites::Hosts(["bank.test", "mail.test"].map(String::from).into());
    let approved = Approved { sites: vec!["mail.test".parse().unwrap()], ..Approved::default() };
    let model = Some(Model { approved: &approved, known: Some(&known) });
    let loaded = &Ok(serde_json::from_value(policy).unwrap());
    work(&Access { loaded, narrowing: &Narrowing::NONE, granted: &[], model })
}

#[test]
fn only_a_site_of_the_users_asks_and_a_list_keeps_its_meaning() {
    let hosts = ["www.bank.test", "www.mail.test", "admin.mail.test", "new.test", "localhost"];
    for (policy, expected) in [
        (json!({}), "ask open ask open open"),
        (json!({ "model_all_sites": true }), "open open open open open"),
        (json!({ "model_sites": ["bank.test"] }), "open open ask open open"),
        (json!({ "block": ["mail.test"] }), "ask deny deny open open"),
        (json!({ "allow": ["*.bank.test"] }), "open deny deny deny deny"),
        (json!({ "unlisted": "ask", "model_all_sites": true }), "ask ask ask ask ask"),
        (json!({ "unlisted": "warn" }), "open open open open open"),
    ] {
        let word = |access: &Access<'_>, host| match access.verdict(&format!("https://{host}/")) {
            Verdict::Allow | Verdict::Warn(_) => "open",
            Verdict::Ask(_) => "ask",
            Verdict::Deny(_) => "deny",
        };
        let words = with_gate(policy.clone(), |access| hosts.map(|host| word(access, host)));
        assert_eq!(words.join(" "), expected, "{policy}");
    }
    let asks = |access: &Access<'_>| {
        [Hook::History, Hook::Clipboard, Hook::Upload].map(|it| access.confirms(it))
    };
    assert_eq!(with_gate(json!({ "model_allow": ["history"] }), asks), [false, true, false]);
}

#[test]
fn results_and_events_hold_no_credentials() {
    let cookie = |domain| json!({ "domain": domain, "name": "sid", "value": "dummy" });
    let mut result = json!({ "cookies": [cookie(".bank.test"), cookie("mail.test")] });
    let headers = json!({ "Authorization": "dummy", "Cookie": "dummy", "Accept": "*" });
    let mut event = json!({ "request": { "url": "https://mail.test/", "headers": headers } });
    with_gate(json!({}), |access| {
        cdp::filter_result(access, "Storage.getCookies", &mut result);
        Requests::default().filter_event(access, "Network.requestWillBeSent", &mut event);
    });
    assert_eq!(
        result["cookies"],
        json!([{ "domain": "mail.test", "name": "sid", "value": "[hidden]" }])
    );
    assert_eq!(event["request"]["headers"], json!({ "Accept": "*" }));
}

#[test]
fn a_command_changes_only_the_data_of_its_tabs_site() {
    let (own, other) = ("https://a.test", "https://b.test");
    for (method, params, is_allowed) in [
        ("Storage.clearDataForOrigin", json!({ "origin": own }), true),
        ("Storage.clearDataForOrigin", json!({ "origin": other }), false),
        ("Storage.clearDataForOrigin", json!({ "origin": "*" }), false),
        ("Storage.clearCookies", json!({ "origin": own }), false),
        ("Network.clearBrowserCache", json!({}), false),
        ("Network.deleteCookies", json!({ "url": own }), true),
        ("Network.deleteCookies", json!({ "url": own, "domain": "b.test" }), false),
        ("Network.deleteCookies", json!({ "url": other, "cookies": [] }), false),
        ("Network.setCookies", json!({ "cookies": [{ "url": own }, { "url": other }] }), false),
        ("Network.loadNetworkResource", json!({ "url": own }), false),
        ("Fetch.enable", json!({}), false),
        ("Page.addScriptToEvaluateOnLoad", json!({ "scriptSource": "1" }), false),
        ("Page.reload", json!({ "scriptToEvaluateOnLoad": "1" }), false),
        ("Debugger.setBreakpointByUrl", json!({ "urlRegex": "", "condition": "1" }), false),
        ("Debugger.setBreakpointByUrl", json!({ "urlRegex": "" }), true),
        ("DOM.getDocument", json!({}), true),
    ] {
        let outcome = model_cdp::screen(method, &params, Site::parse(own).as_ref());
        assert_eq!(outcome.is_ok(), is_allowed, "{method} {params}");
    }
}

#[test]
fn a_listing_has_no_query_in_its_url_or_its_title() {
    let url = "https://u:p@a.test/r%C3%A9set?token=1#2";
    assert_eq!(bare_url(url), "https://a.test/r%C3%A9set");
    for (title, bare) in [
        ("a.test/réset?token=1#2", "a.test/réset"),
        ("Reset ?token=1", "Reset "),
        ("Forgot it? Issue #2", "Forgot it? Issue #2"),
    ] {
        assert_eq!(bare_title(title, url), bare);
    }
}
