//! What a model's session may do until the user widens it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tabwire_protocol::TabId;
use tabwire_protocol::policy::{Hook, Pattern, Site, WriteLevel};

/// What decides for a model's session, beside the policy.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a> {
    /// What the user has said yes to for this session.
    pub approved: &'a Approved,
    /// `None` for a browser that is not the user's own.
    pub known: Option<&'a KnownSites>,
}

/// The user's answers that last for a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Approved {
    /// Sites that it may use.
    pub sites: Vec<Pattern>,
    /// What it may do.
    pub hooks: Vec<Hook>,
    /// The user's tabs that it may claim.
    pub tabs: Vec<TabId>,
    /// The levels that they chose with their yes to a site.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<(Pattern, WriteLevel)>,
    /// The level that they chose with their last yes to a claim, whose site only the claim knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_level: Option<WriteLevel>,
}

/// The sites that the profile holds cookies or history of the user's for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum KnownSites {
    /// The profile has not been read, so it could be any.
    #[default]
    Any,
    /// These hosts, with their subdomains.
    Hosts(BTreeSet<String>),
}

impl KnownSites {
    /// Whether a model needs the user's yes for this host.
    pub fn has(&self, host: &str) -> bool {
        match self {
            _ if is_loopback(host) => false,
            Self::Any => true,
            Self::Hosts(hosts) => with_parents(host).any(|domain| hosts.contains(domain)),
        }
    }
}

/// Whether a host, as [`Site::host`] spells it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "[::1]")
        || host.ends_with(".localhost")
        || host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

/// `a.example.com`, `example.com` and `com`.
pub fn with_parents(host: &str) -> impl Iterator<Item = &str> {
    let is_name = host.parse::<std::net::Ipv4Addr>().is_err();
    std::iter::successors(Some(host), move |name| Some(name.split_once('.').filter(|_| is_name)?.1))
}

/// A URL without its user name, query and fragment, which may hold a token.
pub fn bare_url(url: &str) -> String {
    match url::Url::parse(url) {
        // The rest of it is the page itself.
        Ok(parsed) if parsed.scheme() == "data" => "data:".to_owned(),
        Ok(mut parsed) => {
            let _ = (parsed.set_username(""), parsed.set_password(None));
            parsed[..url::Position::AfterPath].to_owned()
        }
        Err(_) => url.split(['?', '#']).next().unwrap_or_default().to_owned(),
    }
}

/// A title to go with [`bare_url`]. Chrome gives a page that has none its URL, in a shorter form.
pub fn bare_title(title: &str, url: &str) -> String {
    if title.starts_with("data:") {
        return bare_url(title);
    }
    let site = Site::parse(url);
    let hidden = url.split(['?', '#']).skip(1).filter(|part| !part.is_empty());
    let mut marks = title.match_indices(['?', '#']).map(|(at, _)| title.split_at(at));
    let cut = marks.find(|(before, rest)| {
        let word = before.rsplit(' ').next().unwrap_or_default();
        word.contains('/')
            || site.as_ref().is_some_and(|site| word.contains(site.host()))
            || hidden.clone().any(|part| part.contains('=') && rest.contains(part))
    });
    cut.map_or(title, |(before, _)| before).to_owned()
}
