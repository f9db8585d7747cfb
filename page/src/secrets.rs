//! Keeps passwords out of what scripts, logs and URLs return.

use std::collections::VecDeque;

use serde_json::Value;
use url::form_urlencoded;

const MAX_SECRETS: usize = 64;

/// A shorter one would match ordinary text, so it is masked only where it is a whole string.
const MIN_PART_LENGTH: usize = 4;

const MAX_BEGINNINGS: usize = 64;

const MASK: &str = "[password]";

#[derive(Clone, Debug, Default)]
pub struct Secrets(VecDeque<String>);

impl Secrets {
    pub fn add(&mut self, secret: String) {
        if !secret.is_empty() && !self.0.contains(&secret) {
            self.0.push_front(secret);
            self.0.truncate(MAX_SECRETS);
        }
    }

    pub fn mask(&self, text: &str) -> String {
        if self.0.iter().any(|secret| secret == text) {
            return MASK.to_owned();
        }
        let mut secrets: Vec<_> =
            self.0.iter().filter(|secret| secret.len() >= MIN_PART_LENGTH).collect();
        // A password that was typed in steps holds its own beginnings.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let spellings = secrets.into_iter().flat_map(|secret| {
            let in_url: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let in_json = Value::from(secret.as_str()).to_string();
            [
                secret.clone(),
                in_json[1..in_json.len() - 1].to_owned(),
                in_url.replace('+', "%20"),
                in_url,
            ]
        });
        spellings.fold(text.to_owned(), |text, spelling| text.replace(&spelling, MASK))
    }

    /// Masks what a page echoes, but only passwords that no ordinary text would hold.
    pub fn mask_echoes(&self, value: &mut Value) {
        let is_unlike_a_word =
            |secret: &&String| secret.len() >= 8 && !secret.chars().all(char::is_alphabetic);
        let strong = Self(self.0.iter().filter(is_unlike_a_word).cloned().collect());
        if !strong.0.is_empty() {
            strong.mask_json(value);
        }
    }

    /// A page that logs each key also logs a password's beginnings.
    pub fn mask_log(&self, text: &str) -> String {
        let beginnings = self.0.iter().flat_map(|secret| {
            let ends = secret
                .char_indices()
                .take(MAX_BEGINNINGS)
                .skip(MIN_PART_LENGTH + 1)
                .map(|(end, _)| end);
            ends.collect::<Vec<_>>().into_iter().rev().map(|end| &secret[..end])
        });
        // "password123" must not mask the word, or the mask itself.
        let beginnings = beginnings.filter(|beginning| !MASK.contains(&beginning.to_lowercase()));
        beginnings.fold(self.mask(text), |text, beginning| text.replace(beginning, MASK))
    }

    /// A form that is sent with GET puts its password in the query.
    pub fn mask_url(&self, url: &str) -> String {
        let Some((start, query)) = url.split_once('?') else { return url.to_owned() };
        let pairs = query.split('&').map(|pair| {
            let is_secret = |(_, value): (_, std::borrow::Cow<'_, str>)| {
                self.0.iter().any(|secret| *secret == value)
            };
            let (pair_only, fragment) = pair.split_at(pair.find('#').unwrap_or(pair.len()));
            match pair.split_once('=') {
                Some((name, _)) if form_urlencoded::parse(pair_only.as_bytes()).any(is_secret) => {
                    format!("{name}={MASK}{fragment}")
                }
                _ => pair.to_owned(),
            }
        });
        format!("{start}?{}", pairs.collect::<Vec<_>>().join("&"))
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_masked_in_each_spelling() {
        let mut secrets = Secrets::default();
        secrets.add("p\"w d&1".into());
        secrets.add("ab".into());
        assert_eq!(
            secrets.mask(r#"got p"w d&1, {"p":"p\"w d&1"}"#),
            r#"got [password], {"p":"[password]"}"#
        );
        assert_eq!([secrets.mask("ab"), secrets.mask("about")], ["[password]", "about"]);
        assert_eq!(
            secrets.mask_url("http://ab.test/ab?user=abe&pass=p%22w+d%261#top"),
            "http://ab.test/ab?user=abe&pass=[password]#top"
        );
    }
}
