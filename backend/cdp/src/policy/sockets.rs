//! Keeps WebSockets from blocked and from gated sites. Interception does not see them.

use tabwire_backend::state::writes::WriteFilter;
use tabwire_protocol::cdp::network::{EmulateNetworkConditionsByRule, NetworkConditions};
use tabwire_protocol::cdp::runtime::Evaluate;
use tabwire_protocol::json::to_text;
use tabwire_protocol::policy::{Pattern, Scheme};

const BLOCK_SOCKETS: &str = include_str!("block-sockets.js");

/// Takes the sockets of blocked and of gated sites offline, in Chrome's network service.
pub fn offline_rules(
    block: &[Pattern],
    writes: Option<&WriteFilter>,
) -> EmulateNetworkConditionsByRule {
    let rule =
        |url_pattern, offline| NetworkConditions { url_pattern, offline, ..Default::default() };
    // The first rule that matches decides.
    let mut rules: Vec<_> = block.iter().map(|site| rule(url_pattern(site, true), true)).collect();
    if let Some(WriteFilter { sites, open_sockets, .. }) = writes {
        for (list, offline) in
            [(open_sockets, false), (&sites.listed, true), (&sites.exempt, false)]
        {
            rules.extend(
                list.iter().map(|site| rule(url_pattern(site, site.has_subdomains()), offline)),
            );
        }
        rules.extend(sites.is_all.then(|| rule("ws{s}?://*:*/*".to_owned(), true)));
    }
    EmulateNetworkConditionsByRule {
        // Older versions of Chrome take it only here.
        offline: true,
        matched_network_conditions: rules,
    }
}

/// The same for a shared worker, to which Chrome applies no network conditions.
pub fn guard_script(block: &[Pattern]) -> Evaluate {
    let patterns: Vec<_> = block.iter().map(|site| url_pattern(site, true)).collect();
    Evaluate {
        expression: format!("({BLOCK_SOCKETS})({})", to_text(&patterns)),
        ..Default::default()
    }
}

/// A site in the syntax of `URLPattern`.
fn url_pattern(site: &Pattern, with_subdomains: bool) -> String {
    let scheme = match site.scheme() {
        Some(Scheme::Http) => "ws",
        Some(Scheme::Https) => "wss",
        None => "ws{s}?",
    };
    let host = match site.host() {
        None => "*".to_owned(),
        Some(address) if address.starts_with('[') => address.replace(':', "\\:"),
        Some(address) if address.parse::<std::net::Ipv4Addr>().is_ok() => address.to_owned(),
        Some(name) if with_subdomains => format!("{{*.}}?{name}{{.}}?"),
        Some(name) => format!("{name}{{.}}?"),
    };
    // A URL leaves out the port that is usual for its scheme.
    let port = match site.port() {
        None => "*".to_owned(),
        Some(port @ (80 | 443)) => format!("{{{port}}}?"),
        Some(port) => port.to_string(),
    };
    format!("{scheme}://{host}:{port}/*")
}
