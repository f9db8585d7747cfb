//! A site's data as its server gives it: the requests of a page, and requests of the caller's own.

mod body;
pub mod fetch;
mod reason;
pub mod request;

use std::collections::BTreeMap;

use crate::credentials::Rules;
use crate::journal::Headers;
use crate::page::Page;

/// Whatever is cut into parts is masked first, as a secret could fall between two.
impl Page<'_> {
    /// For what a server or a page's tool has answered.
    pub fn mask_answer(&self, text: &str) -> String {
        self.rules(false).mask(&self.session.secrets.borrow().mask_text(text))
    }

    /// For what went to a server, where even a weak password is no ordinary word.
    fn mask_sent(&self, text: &str) -> String {
        self.rules(true).mask(&self.session.secrets.borrow().mask(text))
    }

    fn mask_whole_url(&self, url: &str) -> String {
        let mut url = url.to_owned();
        if let Ok(mut parsed) = url::Url::parse(&url) {
            let _ = (parsed.set_username(""), parsed.set_password(None));
            url = parsed.into();
        }
        self.rules(true).mask(&self.session.secrets.borrow().mask_url(&url))
    }

    fn mask_headers(&self, headers: &Headers) -> BTreeMap<String, String> {
        let mask = |(name, value): (&String, &String)| {
            let value = self.session.secrets.borrow().mask_text(value);
            (name.clone(), self.rules(true).mask_named(name, &value))
        };
        headers.kept.iter().map(mask).collect()
    }

    fn rules(&self, is_sent: bool) -> Rules {
        Rules { is_sent, hides_tokens: self.is_model }
    }
}
