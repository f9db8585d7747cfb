//! The one matcher behind every list of sites. Both sides are parsed as URLs, never compared as text.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

/// A host name has at most 253 bytes, and its Unicode form may be several times that.
const MAX_PATTERN_BYTES: usize = 1024;

/// A scheme of the web. `ws` counts as `http`, and `wss` as `https`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Scheme {
    /// Port 80 unless another is given.
    Http,
    /// Port 443 unless another is given.
    Https,
}

impl Scheme {
    /// The port of a URL that names none.
    pub fn usual_port(self) -> u16 {
        match self {
            Self::Http => 80,
            Self::Https => 443,
        }
    }
}

/// An origin of the web, in its one spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    scheme: Scheme,
    host: String,
    port: u16,
}

impl Site {
    /// The origin of a URL, or of the one inside a `blob:`, `filesystem:` or `view-source:` URL.
    pub fn of(url: &Url) -> Option<Self> {
        let url = innermost(url);
        let scheme = match url.scheme() {
            "http" | "ws" => Scheme::Http,
            "https" | "wss" => Scheme::Https,
            _ => return None,
        };
        Some(Self { scheme, host: spell(&url.host()?), port: url.port_or_known_default()? })
    }

    /// [`Site::of`], for a URL that is still text.
    pub fn parse(url: &str) -> Option<Self> {
        Self::of(&Url::parse(url).ok()?)
    }

    /// Its host, with an IPv6 address in brackets.
    pub fn host(&self) -> &str {
        &self.host
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Pattern::from(self.clone()).fmt(formatter)
    }
}

/// `example.com`, `*.example.com`, `example.com:8443` or `https://example.com`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    scheme: Option<Scheme>,
    /// Empty for `*`.
    host: String,
    has_subdomains: bool,
    /// Always there with a scheme.
    port: Option<u16>,
}

/// A text that is no [`Pattern`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text:?} is not a site: {cause}")]
pub struct PatternError {
    text: String,
    cause: &'static str,
}

impl Pattern {
    /// Whether the URL is of one of its sites.
    pub fn matches(&self, url: &Url) -> bool {
        Site::of(url).is_some_and(|site| self.holds(&site))
    }

    /// Whether the site is one of its own.
    pub fn holds(&self, site: &Site) -> bool {
        self.has_origin_parts(site) && self.holds_host(&site.host)
    }

    /// The scheme that it asks for.
    pub fn scheme(&self) -> Option<Scheme> {
        self.scheme
    }

    /// The host, without any `*.`. `None` stands for every host.
    pub fn host(&self) -> Option<&str> {
        Some(self.host.as_str()).filter(|host| !host.is_empty())
    }

    /// Whether the host's subdomains match too.
    pub fn has_subdomains(&self) -> bool {
        self.has_subdomains
    }

    /// The port that it asks for.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Its host on any port, since cookies know nothing of schemes and ports.
    pub fn on_any_port(&self) -> Self {
        Self { scheme: None, port: None, ..self.clone() }
    }

    /// `www.example.com` for `example.com`, and the other way round.
    pub fn www_twin(&self) -> Option<Self> {
        let host = self.host().filter(|host| matches!(Host::parse(host), Ok(Host::Domain(_))))?;
        let host = host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), str::to_owned);
        (!self.has_subdomains).then(|| Self { host, ..self.clone() })
    }

    /// As an entry of a block list: whoever blocks a bank means its `www` too.
    pub fn blocks(&self, site: &Site) -> bool {
        self.has_origin_parts(site) && is_within(&site.host, &self.host)
    }

    /// The same, and its subdomains too.
    pub fn with_subdomains(&self) -> Self {
        Self { has_subdomains: true, ..self.clone() }
    }

    /// Whether one of its sites gets a cookie. Cookies know nothing of schemes and ports, and a
    /// `domain` with a leading dot also goes to the subdomains.
    pub fn gets_cookie(&self, host: &str, is_for_subdomains: bool) -> bool {
        self.holds_host(host) || (is_for_subdomains && is_within(&self.host, host))
    }

    fn has_origin_parts(&self, site: &Site) -> bool {
        self.scheme.is_none_or(|scheme| scheme == site.scheme)
            && self.port.is_none_or(|port| port == site.port)
    }

    fn holds_host(&self, host: &str) -> bool {
        if self.has_subdomains { is_within(host, &self.host) } else { host == self.host }
    }

    /// The sites that both hold.
    fn and(&self, other: &Self) -> Option<Self> {
        fn agreed<T: PartialEq>(first: Option<T>, second: Option<T>) -> Option<Option<T>> {
            (first.is_none() || second.is_none() || first == second).then(|| first.or(second))
        }
        let is_inside = |inner: &Self, outer: &Self| {
            outer.holds_host(&inner.host) && (outer.has_subdomains || !inner.has_subdomains)
        };
        let (inner, _) =
            [(self, other), (other, self)].into_iter().find(|(a, b)| is_inside(a, b))?;
        let (scheme, port) = (agreed(self.scheme, other.scheme)?, agreed(self.port, other.port)?);
        Some(Self { scheme, port, ..inner.clone() })
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err("it is too long");
        }
        let (scheme, rest) = match text.split_once("://") {
            None => (None, text),
            Some((scheme, rest)) => match scheme.to_ascii_lowercase().as_str() {
                "http" => (Some(Scheme::Http), rest),
                "https" => (Some(Scheme::Https), rest),
                _ => return Err("its scheme must be http or https, or be left out"),
            },
        };
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        if rest.contains(['/', '\\', '?', '#']) {
            return Err("a rule is for a whole site, so leave out the path");
        }
        if rest.contains('@') {
            return Err("it has a user name in it; write only the host");
        }
        if rest.contains([',', ';']) || rest.contains(char::is_whitespace) {
            return Err("write one site for each entry");
        }
        // IDNA would take these for a part of the name, and the rule would never match.
        if rest
            .contains(|letter| ('\u{2016}'..='\u{203a}').contains(&letter) || "«»".contains(letter))
        {
            return Err("it has curly quotes or other punctuation in it; write only the host");
        }
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => {
                (host, Some(port.parse().map_err(|_| "its port must be a number up to 65535")?))
            }
            None => (rest, scheme.map(Scheme::usual_port)),
        };
        if host == "*" {
            return Ok(Self { scheme, host: String::new(), has_subdomains: true, port });
        }
        let (has_subdomains, host) =
            host.strip_prefix("*.").map_or((false, host), |host| (true, host));
        if host.contains('*') {
            return Err("* stands only for whole subdomains, as in *.example.com");
        }
        let unfit = "write a host such as example.com, or an origin such as https://example.com";
        let parsed = Host::parse(host).map_err(|_| unfit)?;
        let is_name = matches!(parsed, Host::Domain(_));
        let host = spell(&parsed);
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        match is_name {
            true if !host.split('.').all(is_label) => Err(unfit),
            false if has_subdomains => Err("an IP address has no subdomains"),
            _ => Ok(Self { scheme, host, has_subdomains, port }),
        }
    }
}

impl From<Site> for Pattern {
    fn from(Site { scheme, host, port }: Site) -> Self {
        Self { scheme: Some(scheme), host, has_subdomains: false, port: Some(port) }
    }
}

impl FromStr for Pattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let shown = &text[..text.floor_char_boundary(200)];
        Self::parse(text.trim()).map_err(|cause| PatternError { text: shown.to_owned(), cause })
    }
}

impl TryFrom<String> for Pattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scheme) = self.scheme {
            write!(formatter, "{scheme}://")?;
        }
        match (self.host(), self.has_subdomains) {
            (None, _) => write!(formatter, "*")?,
            (Some(host), true) => write!(formatter, "*.{host}")?,
            (Some(host), false) => write!(formatter, "{host}")?,
        }
        match self.port.filter(|port| Some(*port) != self.scheme.map(Scheme::usual_port)) {
            Some(port) => write!(formatter, ":{port}"),
            None => Ok(()),
        }
    }
}

/// The sites that are on both lists. `None` is the list of all sites.
pub fn common(first: Option<&[Pattern]>, second: Option<&[Pattern]>) -> Option<Vec<Pattern>> {
    let (Some(first), Some(second)) = (first, second) else {
        return first.or(second).map(<[_]>::to_vec);
    };
    Some(distinct(first.iter().flat_map(|one| second.iter().filter_map(|other| one.and(other)))))
}

pub fn distinct(patterns: impl Iterator<Item = Pattern>) -> Vec<Pattern> {
    let mut seen = HashSet::new();
    patterns.filter(|pattern| seen.insert(pattern.clone())).collect()
}

/// The URL itself, unless it only wraps another.
pub fn innermost(url: &Url) -> Url {
    let mut url = url.clone();
    // Chrome goes no deeper than `view-source:blob:https:`.
    for _ in 0..3 {
        let wraps = matches!(url.scheme(), "blob" | "filesystem" | "view-source");
        match Url::parse(url.path()) {
            Ok(inner) if wraps => url = inner,
            _ => break,
        }
    }
    url
}

/// `example.com.` is `example.com`, and `[::ffff:7f00:1]` is `127.0.0.1`.
pub fn spell<S: AsRef<str>>(host: &Host<S>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').to_owned(),
        Host::Ipv6(address) => {
            address.to_ipv4_mapped().map_or(host.to_string(), |v4| v4.to_string())
        }
        Host::Ipv4(address) => address.to_string(),
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    domain.is_empty()
        || host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
