//! What must not reach a client: the session's named secrets, and the passwords found in its pages.
//!
//! The host masks named secrets in all that it sends. They are masked here as well wherever a
//! password's mask or a cut could otherwise break one up.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::Value;
use tabwire_secrets::{Masker, Vault};
use url::form_urlencoded;

const MAX_PASSWORDS: usize = 64;

/// A shorter one would match ordinary text, so it is masked only where it is a whole string.
const MIN_PART_LENGTH: usize = 4;

const MAX_BEGINNINGS: usize = 64;

const MASK: &str = "[password]";

#[derive(Clone, Default)]
pub struct Secrets {
    pub named: Rc<Vault>,
    passwords: VecDeque<String>,
    /// The named values that have been typed.
    typed: VecDeque<String>,
    of_passwords: Rc<Masker>,
    /// Of the passwords that no ordinary text would hold.
    of_strong_passwords: Rc<Masker>,
}

impl Secrets {
    pub fn add_password(&mut self, password: String) {
        if self.is_named(&password) || !remember(&mut self.passwords, password) {
            return;
        }
        let masker = |fits: fn(&str) -> bool| {
            let fitting = self.passwords.iter().filter(|password| fits(password));
            Rc::new(Masker::new(fitting.map(|password| (password.as_str(), MASK.to_owned()))))
        };
        self.of_passwords = masker(|password| password.len() >= MIN_PART_LENGTH);
        self.of_strong_passwords =
            masker(|password| password.len() >= 8 && !password.chars().all(char::is_alphabetic));
    }

    pub fn note_typed(&mut self, value: String) {
        remember(&mut self.typed, value);
    }

    /// Whether it is a named secret and nothing more.
    fn is_named(&self, text: &str) -> bool {
        let masked = self.named.masker().mask(text);
        masked != text && masked.starts_with("<secret>") && masked.ends_with("</secret>")
    }

    pub fn mask(&self, text: &str) -> String {
        match self.passwords.iter().any(|password| password == text) {
            true => MASK.to_owned(),
            false => self.mask_with(&self.of_passwords, text),
        }
    }

    fn mask_with(&self, of_passwords: &Masker, text: &str) -> String {
        of_passwords.mask(&self.named.masker().mask(text)).into_owned()
    }

    /// Whether it knows a value that a page's text could give away.
    pub fn can_be_echoed(&self) -> bool {
        !self.named.masker().is_empty() || !self.of_strong_passwords.is_empty()
    }

    pub fn is_echoed_in(&self, text: &str) -> bool {
        self.mask_text(text) != text
    }

    /// Masks named secrets, and the passwords that no ordinary text would hold.
    pub fn mask_text(&self, text: &str) -> String {
        self.mask_with(&self.of_strong_passwords, text)
    }

    /// Masks what a page echoes, but only passwords that no ordinary text would hold.
    pub fn mask_echoes(&self, value: &mut Value) {
        if !self.of_strong_passwords.is_empty() {
            each_string(value, &|text| self.mask_text(text));
        }
    }

    /// For a page's text or link that goes into a file, which the host's own masking does not see.
    pub fn mask_value(&self, text: &mut String) {
        if !self.passwords.is_empty() && text.starts_with("http") {
            *text = self.mask_url(text);
        }
        if self.can_be_echoed() {
            *text = self.mask_with(&self.of_strong_passwords, text);
        }
    }

    /// A page that logs each key also logs a password's beginnings.
    pub fn mask_log(&self, text: &str) -> String {
        let beginnings = self.passwords.iter().chain(&self.typed).flat_map(|secret| {
            let ends = secret
                .char_indices()
                .take(MAX_BEGINNINGS)
                .skip(MIN_PART_LENGTH + 1)
                .map(|(end, _)| end);
            ends.collect::<Vec<_>>().into_iter().rev().map(|end| &secret[..end])
        });
        // "password123" must not mask the word, or a mask itself.
        let is_in_mask = |beginning: &str| {
            [MASK, "secret"].iter().any(|mask| mask.contains(&beginning.to_lowercase()))
        };
        let beginnings = beginnings.filter(|beginning| !is_in_mask(beginning));
        beginnings.fold(self.mask(text), |text, beginning| text.replace(beginning, MASK))
    }

    /// A form that is sent with GET puts its password in the query.
    pub fn mask_url(&self, url: &str) -> String {
        let url = self.named.masker().mask(url);
        let Some((start, query)) = url.split_once('?') else { return url.into_owned() };
        let pairs = query.split('&').map(|pair| {
            let is_password = |(_, value): (_, Cow<'_, str>)| {
                self.passwords.iter().any(|password| *password == value)
            };
            let (pair_only, fragment) = pair.split_at(pair.find('#').unwrap_or(pair.len()));
            match pair.split_once('=') {
                Some((name, _))
                    if form_urlencoded::parse(pair_only.as_bytes()).any(is_password) =>
                {
                    format!("{name}={MASK}{fragment}")
                }
                _ => pair.to_owned(),
            }
        });
        format!("{start}?{}", pairs.collect::<Vec<_>>().join("&"))
    }

    pub fn mask_json(&self, value: &mut Value) {
        each_string(value, &|text| self.mask(text));
    }
}

/// Returns whether it is new.
fn remember(known: &mut VecDeque<String>, text: String) -> bool {
    let is_new = !text.is_empty() && !known.contains(&text);
    if is_new {
        known.push_front(text);
        known.truncate(MAX_PASSWORDS);
    }
    is_new
}

fn each_string(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use tabwire_secrets::Secret;

    use super::*;

    #[test]
    fn a_password_is_masked_in_each_spelling() {
        let mut secrets = Secrets::default();
        secrets.add_password("p\"w d&1".into());
        secrets.add_password("ab".into());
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

    #[test]
    fn a_password_that_is_a_named_secret_shows_as_its_placeholder() {
        let named = Secret { name: "pw".into(), value: "hunter2-long".into(), origins: Vec::new() };
        let mut secrets = Secrets {
            named: Rc::new(Vault::default().replaced_by(vec![named])),
            ..Secrets::default()
        };
        secrets.add_password("hunter2-long".into());
        secrets.add_password("hunter2".into());
        assert_eq!(secrets.mask("hunter2-long"), "<secret>pw</secret>");
        assert_eq!(secrets.mask("hunter2, hunter2-long"), "[password], <secret>pw</secret>");
    }
}
