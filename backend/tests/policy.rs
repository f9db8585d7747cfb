#![cfg(test)]

use proptest::prelude::*;
use serde_json::{Value, json};
use tabwire_backend::policy::cdp::{self, Need, Requests};
use tabwire_backend::policy::{Access, Verdict};
use tabwire_protocol::policy::{Hook, LoadedPolicy, Narrowing, Pattern, Site};

fn policy(table: Value) -> LoadedPolicy {
    Ok(serde_json::from_value(table).unwrap())
}

fn access(loaded: &LoadedPolicy) -> Access<'_> {
    static NONE: Narrowing = Narrowing::NONE;
    Access { loaded, narrowing: &NONE, granted: &[], model: None }
}

#[test]
fn a_pattern_matches_the_parsed_url_and_nothing_that_only_looks_like_it() {
    for (pattern, yes, no) in [
        (
            "Example.COM.",
            "http://example.com https://EXAMPLE.com.:8443/x wss://u:p@example.com http://exam%70le.com \
             http://example。com blob:https://example.com/1 view-source:http://example.com http://example.com\\@evil.test",
            "https://example.com:x@evil.test https://example.com@evil.test http://example.com.evil.test \
             http://notexample.com http://www.example.com http://evil.test/example.com http://evil.test#@example.com \
             http://exаmple.com ftp://example.com data:text/html,example.com",
        ),
        (
            "*.example.com",
            "http://example.com http://a.b.example.com.",
            "http://aexample.com http://a.example.com.evil.test http://example.org",
        ),
        (
            "https://example.com/",
            "https://example.com:443 wss://example.com",
            "http://example.com http://example.com:443 https://example.com:8443 https://example.com.test",
        ),
        ("example.com:80", "http://example.com https://example.com:80", "https://example.com"),
        (
            "bücher.example",
            "http://xn--bcher-kva.example http://BÜCHER.example",
            "http://bucher.example",
        ),
        ("xn--bcher-kva.example", "http://bücher.example", "http://buecher.example"),
        (
            "0x7f.1",
            "http://127.0.0.1 http://2130706433 http://0177.0.0.1 http://127.1:3000 http://127.0.0.1. http://[::ffff:127.0.0.1]",
            "http://127.0.0.2 http://127.0.0.1.evil.test http://localhost",
        ),
        ("[0:0::1]:8080", "http://[::1]:8080", "http://[::1] http://[::2]:8080"),
        ("http://*", "http://a.test", "https://a.test http://a.test:81"),
    ] {
        let pattern: Pattern = pattern.parse().unwrap();
        assert_eq!(pattern.to_string().parse(), Ok(pattern.clone()));
        let matches = |url: &&str| pattern.matches(&url.parse().unwrap());
        assert_eq!(yes.split_whitespace().find(|url| !matches(url)), None, "{pattern}");
        assert_eq!(no.split_whitespace().find(matches), None, "{pattern}");
    }
}

#[test]
fn a_text_that_is_no_site_is_refused_with_the_cause() {
    for (text, cause) in [
        ("", "write a host"),
        ("a.test/admin", "leave out the path"),
        ("a.test:x@b.test", "user name"),
        ("*a.test", "whole subdomains"),
        ("a.*", "whole subdomains"),
        (".a.test", "write a host"),
        ("a.test, b.test", "one site for each"),
        ("a.test:99999", "port"),
        ("file:///", "scheme"),
        ("*.10.0.0.1", "no subdomains"),
        ("“a.test”", "curly quotes"),
    ] {
        let error = text.parse::<Pattern>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_verdict_follows_the_lists_and_a_refusal_names_its_rule() {
    let lists = json!({ "allow": ["*.a.test"], "block": ["bank.a.test"] });
    for (table, url, words) in [
        (json!({}), "https://any.test", "Allow"),
        (json!({}), "chrome://version", "Allow"),
        (json!({}), "FILE:///etc/passwd", "policy set allow_file_urls true"),
        (json!({}), "view-source:file:///etc/passwd", "allow_file_urls"),
        (json!({ "allow_file_urls": true }), "file:///tmp/a", "Allow"),
        (lists.clone(), "https://www.a.test", "Allow"),
        (lists.clone(), "about:blank", "Allow"),
        (lists.clone(), "https://www.bank.a.test", "policy remove 'bank.a.test'"),
        (lists.clone(), "blob:https://bank.a.test/1", "in block"),
        (lists.clone(), "https://b.test:8443", "policy allow 'https://b.test:8443'"),
        (lists.clone(), "https://b'$(x).test", "policy allow 'SITE'"),
        (lists.clone(), "chrome://settings", "no web site"),
        (json!({ "block": ["b.test"] }), "b.test", "no web site"),
        (json!({ "unlisted": "ask" }), "https://b.test", "Ask"),
        (json!({ "unlisted": "warn", "block": ["c.test"] }), "https://b.test", "Warn"),
    ] {
        let verdict = format!("{:?}", access(&policy(table)).verdict(url));
        assert!(verdict.contains(words), "{url}: {verdict}");
    }
    let broken = Err("config.toml: line 3: oops".to_owned());
    assert!(format!("{:?}", access(&broken).verdict("about:blank")).contains("line 3"));
}

#[test]
fn commands_that_reach_a_closed_site_are_refused() {
    let loaded = policy(json!({ "block": ["bank.example.com"], "allow_clearing_cookies": true }));
    let screen = |loaded: &LoadedPolicy, method: &str, params: &Value| {
        assert!(cdp::is_screened(method), "{method}");
        cdp::screen(&access(loaded), &Requests::default(), method, params)
    };
    let (bank, shop) = ("https://bank.example.com", "https://shop.example.com");
    for (method, params) in [
        ("Network.setCookie", json!({ "url": bank })),
        ("Network.setCookie", json!({ "url": shop, "domain": ".example.com" })),
        (
            "Storage.setCookies",
            json!({ "cookies": [{ "url": shop }, { "domain": "BANK.example.com." }] }),
        ),
        ("Network.deleteCookies", json!({ "name": "id", "domain": "bank.example.com" })),
        ("Network.clearBrowserCookies", json!({})),
        ("Storage.clearDataForOrigin", json!({ "origin": bank })),
        ("Storage.clearDataForOrigin", json!({ "origin": "*" })),
        ("Storage.getTrustTokens", json!({})),
        (
            "DOMStorage.getDOMStorageItems",
            json!({ "storageId": { "storageKey": format!("{bank}/") } }),
        ),
        ("CacheStorage.requestEntries", json!({ "cacheId": format!("{bank}/|v1") })),
        ("Network.loadNetworkResource", json!({ "url": bank })),
        ("Fetch.continueRequest", json!({ "requestId": "1", "url": bank })),
        ("Network.getResponseBody", json!({ "requestId": "unknown" })),
        ("Network.setBypassServiceWorker", json!({ "bypass": false })),
    ] {
        assert!(screen(&loaded, method, &params).is_err(), "{method} {params}");
    }
    assert_eq!(screen(&loaded, "Network.setCookie", &json!({ "url": shop })), Ok(None));
    assert_eq!(screen(&loaded, "Storage.getCookies", &json!({})), Ok(None));
    let paste = json!({ "type": "keyDown", "windowsVirtualKeyCode": 86, "modifiers": 2 });
    assert_eq!(
        screen(&loaded, "Input.dispatchKeyEvent", &paste),
        Ok(Some(Need::Approval(Hook::Clipboard)))
    );

    let clear = |table| screen(&policy(table), "Storage.clearCookies", &json!({}));
    assert!(clear(json!({})).unwrap_err().message().contains("allow_clearing_cookies"));
    assert_eq!(clear(json!({ "allow_clearing_cookies": true })), Ok(None));
}

fn pattern() -> impl Strategy<Value = Pattern> {
    r"(https?://)?(\*|(\*\.)?([ab]\.){0,2}test)(:(80|443|81))?"
        .prop_map(|text| text.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn narrowing_never_widens_and_the_fence_agrees_with_the_verdict(
        lists in prop::collection::vec(prop::collection::vec(pattern(), 0..3), 6),
        unlisted in prop::option::of("ask|deny|warn"),
        urls in prop::collection::vec(r"https?://([ab]\.){0,3}test(:(80|443|81))?/", 20),
    ) {
        let loaded = policy(json!({ "allow": lists[0], "block": lists[1], "unlisted": unlisted }));
        let first = Narrowing::NONE.narrowed(&lists[2], &lists[3]).unwrap();
        let second = first.narrowed(&lists[4], &lists[5]).unwrap();
        let none = Narrowing::NONE;
        let accesses = [&none, &first, &second].map(|narrowing| Access { narrowing, ..access(&loaded) });
        for url in urls {
            let site = Site::parse(&url).unwrap();
            let is_on = |list: &[Pattern]| list.iter().any(|pattern| pattern.holds(&site));
            let verdicts = accesses.map(|access| access.verdict(&url));
            for (access, verdict) in accesses.iter().zip(&verdicts) {
                let filter = access.site_filter();
                let passes = !is_on(&filter.block) && filter.allow.is_none_or(|allow| is_on(&allow));
                prop_assert_eq!(passes, verdict.is_open());
            }
            let is_denied = verdicts.map(|verdict| matches!(verdict, Verdict::Deny(_)));
            prop_assert!(is_denied.is_sorted());
        }
    }

    #[test]
    fn no_text_makes_the_matcher_panic(text in r"[a-c0-9:/@*.\[\]%é。 ]{0,20}") {
        if let Ok(pattern) = text.parse::<Pattern>() {
            prop_assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
        access(&policy(json!({ "allow": ["a"] }))).verdict(&format!("http://{text}"));
    }
}
