//! Writes a [`SiteFilter`] or a [`WriteFilter`] as `declarativeNetRequest` rules.
//!
//! Chrome allows a thousand regular expressions, of 2 KB each once compiled. So hosts go into
//! `requestDomains`, which takes any number and includes their subdomains, and an expression only
//! says which scheme, which port and how many labels. All patterns of one shape share a rule.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::Serialize;
use tabwire_backend::policy::SiteFilter;
use tabwire_backend::policy::model::KnownSites;
use tabwire_backend::state::interception::Exemption;
use tabwire_backend::state::writes::WriteFilter;
use tabwire_protocol::TabId;
use tabwire_protocol::policy::{Pattern, Scheme};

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

/// The kinds of request that can be writes.
const WRITES: &[&str] =
    &["main_frame", "sub_frame", "object", "xmlhttprequest", "ping", "csp_report", "other"];
const SOCKETS: &[&str] = &["websocket", "webtransport"];

/// The site policy's rules have the ids below this one.
pub const FIRST_WRITE_RULE: usize = 1_000_000;

/// Above the gate's rules, which come after all others of the site policy.
const BLOCK_LIST_PRIORITY: u8 = 9;

/// Whose requests a rule is for.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Action {
    Allow,
    Block,
    ModifyHeaders { request_headers: &'static [Header], response_headers: &'static [Header] },
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Header {
    header: &'static str,
    operation: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'static str>,
}

const fn without(header: &'static str) -> Header {
    Header { header, operation: "remove", value: None }
}

const WITHOUT_COOKIES: Action = Action::ModifyHeaders {
    request_headers: &[without("cookie")],
    response_headers: &[without("set-cookie")],
};

/// HTTP has a server refuse such a length. One that does not, meets a stranger, whose new session
/// must not take the place of the user's.
const POISON: Action = Action::ModifyHeaders {
    request_headers: &[
        Header { header: "content-length", operation: "set", value: Some("stopped-by-tabwire") },
        without("content-type"),
        without("cookie"),
        without("authorization"),
    ],
    response_headers: &[without("set-cookie"), without("clear-site-data")],
};

const LOOPBACK: [&str; 3] = ["*.localhost", "127.0.0.1", "[::1]"];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    #[serde(flatten)]
    scope: Scope,
    resource_types: &'static [&'static str],
    #[serde(flatten)]
    filter: UrlFilter,
    is_url_filter_case_sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_domains: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excluded_initiator_domains: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    excluded_request_methods: Option<[&'static str; 3]>,
}

#[derive(Debug, Serialize)]
enum UrlFilter {
    #[serde(rename = "regexFilter")]
    Expression(String),
    #[serde(rename = "urlFilter")]
    Pattern(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    origin: Option<(Scheme, u16)>,
    /// For a host without its subdomains.
    labels: Option<usize>,
    is_any_host: bool,
}

/// Appends the rules for one filter. A scope with no `tab_ids` is for popups, and only for their pages.
pub fn write(filter: &SiteFilter, known: &KnownSites, scope: &Scope, rules: &mut Vec<Rule>) {
    // An approved site needs its own servers under other names, as it does for the user.
    let trusted = || filter.approved.iter().flatten().filter_map(Pattern::host).map(str::to_owned);
    let mut add = |priority, action, types, shape: Shape, hosts: Vec<String>| {
        let condition = Condition {
            scope: scope.clone(),
            resource_types: if scope.tab_ids.is_some() { types } else { PAGES },
            filter: UrlFilter::Expression(shape.expression()),
            is_url_filter_case_sensitive: true,
            request_domains: (!shape.is_any_host).then_some(hosts),
            excluded_initiator_domains: match action {
                Action::ModifyHeaders { .. } => trusted().collect(),
                _ => Vec::new(),
            },
            excluded_request_methods: None,
        };
        rules.push(Rule { id: rules.len() + 1, priority, action, condition });
    };
    if let Some(allow) = &filter.allow {
        add(
            1,
            Action::Block,
            DOCUMENTS,
            Shape { is_any_host: true, ..Shape::default() },
            Vec::new(),
        );
        by_shape(allow).for_each(|(shape, hosts)| add(2, Action::Allow, DOCUMENTS, shape, hosts));
    }
    let (hosts, is_any_host) = match known {
        KnownSites::Hosts(hosts) if filter.approved.is_some() => {
            (Vec::from_iter(hosts.clone()), false)
        }
        _ => (Vec::new(), true),
    };
    if let Some(mut open) = filter.approved.clone().filter(|_| is_any_host || !hosts.is_empty()) {
        let shape = Shape { is_any_host, ..Shape::default() };
        if scope.tab_ids.is_some() {
            add(3, WITHOUT_COOKIES, ALL_REQUESTS, shape, hosts.clone());
        }
        add(3, Action::Block, DOCUMENTS, shape, hosts);
        if is_any_host && filter.allow.is_none() {
            open.extend(LOOPBACK.iter().filter_map(|host| host.parse().ok()));
        }
        by_shape(&open)
            .for_each(|(shape, hosts)| add(4, Action::Allow, ALL_REQUESTS, shape, hosts));
    }
    by_shape(&filter.block).for_each(|(shape, hosts)| {
        add(BLOCK_LIST_PRIORITY, Action::Block, ALL_REQUESTS, shape, hosts)
    });
}

/// The rules for the gate's filters.
pub fn against_writes(filters: &[(Scope, WriteFilter)]) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (scope, WriteFilter { sites, open_sockets, is_intercepted, poison }) in filters {
        let mut add = |priority, action, types, (filter, request_domains)| {
            let condition = Condition {
                scope: scope.clone(),
                resource_types: types,
                filter,
                is_url_filter_case_sensitive: true,
                request_domains,
                excluded_initiator_domains: Vec::new(),
                excluded_request_methods: (types == WRITES).then_some(["get", "head", "options"]),
            };
            rules.push(Rule { id: FIRST_WRITE_RULE + rules.len(), priority, action, condition });
        };
        let on = |(shape, hosts): (Shape, Vec<String>)| {
            (UrlFilter::Expression(shape.expression()), (!shape.is_any_host).then_some(hosts))
        };
        let anywhere = || on((Shape { is_any_host: true, ..Shape::default() }, Vec::new()));
        for types in [SOCKETS].into_iter().chain((!is_intercepted).then_some(WRITES)) {
            if sites.is_all {
                add(5, Action::Block, types, anywhere());
            }
            by_shape(&sites.listed).for_each(|listed| add(7, Action::Block, types, on(listed)));
        }
        // Only for sockets, since to allow a page would also lift the site policy's rules.
        by_shape(&sites.exempt).for_each(|exempt| add(6, Action::Allow, SOCKETS, on(exempt)));
        by_shape(open_sockets).for_each(|open| add(8, Action::Allow, SOCKETS, on(open)));
        let Some(exemptions) = poison.as_ref().filter(|_| *is_intercepted) else { continue };
        if sites.is_all {
            add(5, POISON, WRITES, anywhere());
        }
        by_shape(&sites.listed).for_each(|listed| add(5, POISON, WRITES, on(listed)));
        for Exemption { pattern, is_anonymous } in exemptions {
            let exempt = || (UrlFilter::Pattern(pattern.clone()), None);
            add(6, Action::Allow, WRITES, exempt());
            if *is_anonymous {
                add(7, WITHOUT_COOKIES, WRITES, exempt());
            }
        }
    }
    rules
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
