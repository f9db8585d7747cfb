//! Writes a [`Fence`] as `declarativeNetRequest` rules.
//!
//! Chrome allows a thousand regular expressions, of 2 KB each once compiled. So hosts go into
//! `requestDomains`, which takes any number and includes their subdomains, and an expression only
//! says which scheme, which port and how many labels. All patterns of one shape share a rule.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::Serialize;
use tabwire_protocol::TabId;
use tabwire_protocol::policy::{Fence, Pattern, Scheme};

const PAGES: &[&str] = &["main_frame"];
const DOCUMENTS: &[&str] = &["main_frame", "sub_frame", "object"];
const ALL_REQUESTS: &[&str] = &[
    "main_frame",
    "sub_frame",
    "object",
    "stylesheet",
    "script",
    "image",
    "font",
    "xmlhttprequest",
    "ping",
    "csp_report",
    "media",
    "websocket",
    "webtransport",
    "other",
];

/// Whose requests a rule is for.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tab_ids: Option<Vec<TabId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excluded_tab_ids: Option<Vec<TabId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initiator_domains: Option<Vec<String>>,
}

#[derive(Debug, Serialize)]
pub struct Rule {
    pub id: usize,
    priority: u8,
    action: Action,
    condition: Condition,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Action {
    Allow,
    Block,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    #[serde(flatten)]
    scope: Scope,
    resource_types: &'static [&'static str],
    regex_filter: String,
    is_url_filter_case_sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_domains: Option<Vec<String>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    origin: Option<(Scheme, u16)>,
    /// For a host without its subdomains.
    labels: Option<usize>,
    is_any_host: bool,
}

/// Appends the rules for one fence. A scope with no `tab_ids` is for popups, and only for their pages.
pub fn write(fence: &Fence, scope: &Scope, rules: &mut Vec<Rule>) {
    let mut add = |priority, action, types, shape: Shape, hosts: Vec<String>| {
        let condition = Condition {
            scope: scope.clone(),
            resource_types: if scope.tab_ids.is_some() { types } else { PAGES },
            regex_filter: shape.expression(),
            is_url_filter_case_sensitive: true,
            request_domains: (!shape.is_any_host).then_some(hosts),
        };
        rules.push(Rule { id: rules.len() + 1, priority, action, condition });
    };
    if let Some(allow) = &fence.allow {
        add(
            1,
            Action::Block,
            DOCUMENTS,
            Shape { is_any_host: true, ..Shape::default() },
            Vec::new(),
        );
        by_shape(allow).for_each(|(shape, hosts)| add(2, Action::Allow, DOCUMENTS, shape, hosts));
    }
    by_shape(&fence.block)
        .for_each(|(shape, hosts)| add(3, Action::Block, ALL_REQUESTS, shape, hosts));
}

fn by_shape(patterns: &[Pattern]) -> impl Iterator<Item = (Shape, Vec<String>)> {
    let mut shapes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for pattern in patterns {
        let host = pattern.host().unwrap_or_default();
        let address = host.parse::<Ipv4Addr>().ok();
        let is_exact_name =
            !pattern.has_subdomains() && address.is_none() && !host.starts_with('[');
        let labels = is_exact_name.then(|| host.split('.').count());
        let origins = match (pattern.scheme(), pattern.port()) {
            (_, None) => vec![None],
            (Some(scheme), Some(port)) => vec![Some((scheme, port))],
            (None, Some(port)) => vec![Some((Scheme::Http, port)), Some((Scheme::Https, port))],
        };
        for origin in origins {
            let hosts =
                shapes.entry(Shape { origin, labels, is_any_host: host.is_empty() }).or_default();
            hosts.push(host.to_owned());
            hosts.extend(address.map(|address| {
                let [.., high, low] = address.to_ipv6_mapped().segments();
                format!("[::ffff:{high:x}:{low:x}]")
            }));
        }
    }
    shapes.into_iter()
}

impl Shape {
    /// It is matched against the URL as Chrome has normalised it.
    fn expression(self) -> String {
        let (scheme, port) = match self.origin {
            None => ("(http|ws)s?", "(:[0-9]+)?".to_owned()),
            Some((scheme, port)) => (
                if scheme == Scheme::Http { "(http|ws)" } else { "(https|wss)" },
                if port == scheme.usual_port() { String::new() } else { format!(":{port}") },
            ),
        };
        let host = match self.labels {
            None if self.origin.is_none() => return format!("^{scheme}://"),
            None => r"([^/:]+|\[[^/]+\])".to_owned(),
            Some(labels) => format!(r"{}[^./:]+\.?", r"[^./]+\.".repeat(labels.saturating_sub(1))),
        };
        format!("^{scheme}://([^/]*@)?{host}{port}/").replace('(', "(?:")
    }
}
