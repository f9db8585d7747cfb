//! Named secrets: where a placeholder may become its value, and how values become placeholders again.

mod masker;
mod spelling;
#[cfg(test)]
mod tests;

use std::ops::Range;

use url::{Host, Url};

pub use self::masker::Masker;
pub use tabwire_protocol::methods::Secret;
use tabwire_protocol::policy::Pattern;

const OPENING: &str = "<secret>";
const CLOSING: &str = "</secret>";

/// How many values that have been replaced stay masked.
const MAX_RETIRED: usize = 256;

/// Why a placeholder cannot be typed. It never holds a value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// No secret has this name.
    #[error(
        "the session has no secret named {0}, so nothing was typed; register it with --secrets-file or setSecrets, and again if the browser has restarted"
    )]
    Unknown(String),
    /// The frame is not among the secret's origins.
    #[error("the secret {name} is for {allowed}, and this frame is {origin}, so nothing was typed")]
    Elsewhere {
        /// The secret.
        name: String,
        /// Its origins, in words.
        allowed: String,
        /// The frame's.
        origin: String,
    },
}

/// A text with its placeholders replaced.
pub struct Revealed {
    /// What to type.
    pub text: String,
    /// The values in it.
    pub values: Vec<String>,
}

/// One session's secrets.
#[derive(Debug, Default)]
pub struct Vault {
    secrets: Vec<Secret>,
    /// Pages may still hold these.
    retired: Vec<Secret>,
    masker: Masker,
}

impl Vault {
    /// A vault with `secrets` in place of this one's, which it still masks.
    #[must_use]
    pub fn replaced_by(&self, secrets: Vec<Secret>) -> Self {
        Self::new(secrets, self.secrets.iter().chain(&self.retired))
    }

    /// A vault that also masks `value`, and never types it.
    #[must_use]
    pub fn also_masking(&self, name: &str, value: &str) -> Self {
        let hidden = Secret { name: name.to_owned(), value: value.to_owned(), origins: Vec::new() };
        Self::new(self.secrets.clone(), [&hidden].into_iter().chain(&self.retired))
    }

    fn new<'a>(secrets: Vec<Secret>, earlier: impl Iterator<Item = &'a Secret>) -> Self {
        let mut retired: Vec<Secret> = Vec::new();
        for old in earlier {
            if !secrets.iter().chain(&retired).any(|known| known.value == old.value) {
                retired.push(old.clone());
            }
        }
        retired.truncate(MAX_RETIRED);
        Self { masker: Masker::of(secrets.iter().chain(&retired)), secrets, retired }
    }

    /// What hides its values.
    pub fn masker(&self) -> &Masker {
        &self.masker
    }

    /// Replaces the placeholders in a text that goes to a frame of this origin, or at this URL.
    pub fn reveal(&self, text: &str, origin: &str) -> Result<Revealed, Refusal> {
        let (mut revealed, mut done) = (Revealed { text: String::new(), values: Vec::new() }, 0);
        for (place, name) in placeholders(text) {
            let value = self.value_for(name, origin)?;
            revealed.text.extend([&text[done..place.start], value]);
            revealed.values.push(value.to_owned());
            done = place.end;
        }
        revealed.text.push_str(&text[done..]);
        Ok(revealed)
    }

    fn value_for(&self, name: &str, origin: &str) -> Result<&str, Refusal> {
        let named = || self.secrets.iter().filter(|secret| secret.name == name);
        named().next().ok_or_else(|| Refusal::Unknown(name.to_owned()))?;
        let origin = Url::parse(origin).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        let origin = origin.map(|origin| origin.ascii_serialization());
        let url = origin.as_deref().and_then(|origin| Url::parse(origin).ok());
        let pairs = || {
            named().flat_map(|secret| secret.origins.iter().map(move |pattern| (secret, pattern)))
        };
        let fitting =
            pairs().filter(|(_, pattern)| url.as_ref().is_some_and(|url| admits(pattern, url)));
        // Where one name has a value for a host and another for its whole domain, the host's wins.
        let narrowness = |pattern: &Pattern| {
            (!pattern.has_subdomains(), pattern.host().map(str::len), pattern.port().is_some())
        };
        if let Some((secret, _)) = fitting.max_by_key(|(_, pattern)| narrowness(pattern)) {
            return Ok(&secret.value);
        }
        let in_words = |(_, pattern): (_, &Pattern)| match pattern.scheme().is_some() {
            true => pattern.to_string(),
            false => format!("{pattern} over https"),
        };
        let allowed: Vec<_> = pairs().take(8).map(in_words).collect();
        Err(Refusal::Elsewhere {
            name: name.to_owned(),
            allowed: if allowed.is_empty() { "no site".to_owned() } else { allowed.join(", ") },
            origin: origin.unwrap_or_else(|| "of no site".to_owned()),
        })
    }
}

/// Anyone on the network can pose as a site over plain HTTP, so that has to be asked for by name.
fn admits(pattern: &Pattern, url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    pattern.matches(url) && (url.scheme() == "https" || is_loopback || pattern.scheme().is_some())
}

/// What stands for the secret of this name.
pub fn placeholder(name: &str) -> String {
    format!("{OPENING}{name}{CLOSING}")
}

/// For a model: the placeholder and the sites of each secret that can be typed.
pub fn listing(secrets: &[Secret]) -> Vec<String> {
    let describe = |Secret { name, origins, .. }: &Secret| {
        let sites: Vec<_> = origins.iter().map(ToString::to_string).collect();
        format!("{} on {}", placeholder(name), sites.join(", "))
    };
    secrets.iter().filter(|secret| !secret.origins.is_empty()).map(describe).collect()
}

/// Whether a text names a secret.
pub fn has_placeholder(text: &str) -> bool {
    placeholders(text).next().is_some()
}

/// The names of the secrets that a text would type.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    placeholders(text).map(|(_, name)| name)
}

/// Each placeholder's place and name. Spaces around the name are ignored, or the tags would be typed.
fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let rest = &text[start + OPENING.len()..];
        let (inner, after) = rest.split_at(rest.find('<')?);
        let end = start + OPENING.len() + inner.len() + CLOSING.len();
        (after.starts_with(CLOSING) && Secret::is_name(inner.trim()))
            .then(|| (start..end, inner.trim()))
    })
}
