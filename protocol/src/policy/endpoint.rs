//! Where a write goes, as the user allows it and a session lists it.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Pattern, Site};
use crate::text::prefix;

/// What stands for the method of a WebSocket.
pub const SOCKET: &str = "WEBSOCKET";

/// The most bytes of a request's path, and of its operation, that an endpoint keeps.
const MAX_PART_BYTES: usize = 500;

/// `POST https://example.com/orders/*/cancel`, and then its operation if the URL serves several.
/// In the path, `*` is any one segment and a last `**` any rest. The operation `*` is any.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint {
    method: String,
    site: Pattern,
    path: String,
    operation: Option<String>,
}

/// A text that is no [`Endpoint`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text:?} is not an endpoint: {cause}")]
pub struct EndpointError {
    text: String,
    cause: String,
}

impl Endpoint {
    /// That of one request, with its ids. `None` for a URL that is not of the web.
    pub fn exact(method: &str, url: &Url, operation: Option<String>) -> Option<Self> {
        // A page must not be able to write a wildcard into the user's list.
        let literal = |text: &str| {
            let mut kept = prefix(text, MAX_PART_BYTES).to_owned();
            // What is cut off must still tell two requests apart.
            if kept.len() < text.len() {
                kept +=
                    &format!("~{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(text));
            }
            kept.replace('*', "%2A").replace(char::is_whitespace, "%20")
        };
        Some(Self {
            method: literal(&method.to_ascii_uppercase()),
            site: Site::of(url)?.into(),
            path: if method == SOCKET { "/**".to_owned() } else { literal(url.path()) },
            operation: operation.as_deref().filter(|text| !text.is_empty()).map(literal),
        })
    }

    /// That of a request, and of those that differ from it only in the ids in their path.
    pub fn of(method: &str, url: &Url, operation: Option<String>) -> Option<Self> {
        let exact = Self::exact(method, url, operation)?;
        let segments = exact.path.split('/').map(|part| if is_id(part) { "*" } else { part });
        Some(Self { path: segments.collect::<Vec<_>>().join("/"), ..exact })
    }

    /// Whether all that `other` stands for is also this.
    pub fn covers(&self, other: &Self) -> bool {
        let mut theirs = other.path.split('/');
        let (start, has_rest) =
            self.path.strip_suffix("/**").map_or((&*self.path, false), |start| (start, true));
        let fits = |own| theirs.next().is_some_and(|it| it == own || (own == "*" && it != "**"));
        self.method == other.method
            && self.site == other.site
            && (self.operation == other.operation || self.operation.as_deref() == Some("*"))
            && start.split('/').all(fits)
            && (has_rest || theirs.next().is_none())
    }

    /// Whether it stands for a site's WebSockets.
    pub fn is_socket(&self) -> bool {
        self.method == SOCKET
    }

    /// Its origin.
    pub fn site(&self) -> &Pattern {
        &self.site
    }

    fn parse(text: &str) -> Result<Self, String> {
        let form = "write a method and a URL, such as POST https://example.com/orders/*";
        let (method, url, operation) = match *text.split_whitespace().collect::<Vec<_>>() {
            [method, url] => (method, url, None),
            [method, url, operation] => (method, url, Some(operation.to_owned())),
            _ => return Err(form.to_owned()),
        };
        let url = Url::parse(url).map_err(|_| form)?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err("leave out the query; an operation goes after a space".to_owned());
        }
        let site = Site::of(&url).filter(|site| !site.host().contains('*')).ok_or(form)?;
        let method = method.to_ascii_uppercase();
        let path = if method == SOCKET { "/**" } else { url.path() }.to_owned();
        Ok(Self { method, site: site.into(), path, operation })
    }
}

/// Whether a segment of a path is a number or a token, which names one thing of many.
pub fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    let is_token = segment.len() >= 16 && digits >= 3 && !segment.contains('.');
    digits > 0 && (digits == segment.len() || is_token || segment.len() >= 64)
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        Self::parse(text)
            .map_err(|cause| EndpointError { text: prefix(text, 200).to_owned(), cause })
    }
}

impl TryFrom<String> for Endpoint {
    type Error = EndpointError;

    fn try_from(text: String) -> Result<Self, EndpointError> {
        text.parse()
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.to_string()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}{}", self.method, self.site, self.path)?;
        self.operation.iter().try_for_each(|operation| write!(formatter, " {operation}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_its_own_method_site_path_and_operation() {
        for (entry, path, operation, covers) in [
            ("post https://A.test:443/o/*", "/o/42", None, true),
            ("POST https://a.test/o/42", "/o/43", None, false),
            ("POST https://a.test/o/*", "/o/42/delete", None, false),
            ("POST https://a.test/o/**", "/o/42/delete", None, true),
            ("POST https://a.test/o/**", "/orders", None, false),
            ("PUT https://a.test/o", "/o", None, false),
            ("POST http://a.test/o", "/o", None, false),
            ("POST https://a.test/", "/", Some("action=delete"), false),
            ("POST https://a.test/ action=save", "/", Some("action=delete"), false),
            ("POST https://a.test/ *", "/", Some("action=delete"), true),
        ] {
            let url = Url::parse(&format!("https://a.test{path}")).unwrap();
            let request = Endpoint::exact("POST", &url, operation.map(str::to_owned)).unwrap();
            assert_eq!(entry.parse::<Endpoint>().unwrap().covers(&request), covers, "{entry}");
        }
    }

    #[test]
    fn a_request_gives_no_wildcard_but_for_its_ids() {
        let url = Url::parse("https://me:pw@a.test/7/**?q=1").unwrap();
        let endpoint = Endpoint::of("POST", &url, Some("*".to_owned())).unwrap();
        assert_eq!(endpoint.to_string(), "POST https://a.test/*/%2A%2A %2A");
        assert_eq!(endpoint.to_string().parse(), Ok(endpoint));
    }
}
