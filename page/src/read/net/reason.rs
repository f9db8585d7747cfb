//! Why a server refused a request, in the first words of its answer.

use std::sync::LazyLock;

use futures_util::future::join_all;
use regex_lite::Regex;
use serde_json::Value;
use tabwire_protocol::text::prefix;
use tokio::time::timeout;

use crate::credentials::Rules;
use crate::deadline::Wait;
use crate::journal::{Journal, Record};
use crate::line::clip;
use crate::page::Page;

const MAX_AT_ONCE: usize = 10;
const MAX_READ_BYTES: usize = 32 << 10;
const REASON_LENGTH: usize = 200;

static MARKUP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?is)<script.*?(</script>|$)|<style.*?(</style>|$)|(</?secret>)|<[^>]*>").ok()
});

impl Page<'_> {
    /// Gives the failed requests from `mark` on their reasons. One that is not known in time has none.
    pub async fn learn_reasons(&self, mark: u64) {
        let failed: Vec<_> = {
            let journal = self.journal();
            if journal.is_over() || journal.main_load().is_some() || journal.open_dialog.is_some() {
                return;
            }
            journal.network.unexplained_since(mark).rev().take(MAX_AT_ONCE).cloned().collect()
        };
        if failed.is_empty() {
            return;
        }
        self.try_to_learn_passwords().await;
        // A body that never ends must not hold up each later call.
        failed
            .iter()
            .for_each(|it| self.tab.journal.borrow_mut().network.explain(it.request.id, None));
        let learning = join_all(failed.iter().map(|record| self.learn_reason(record)));
        let _ = timeout(self.deadline.share(Wait::Event), learning).await;
    }

    async fn learn_reason(&self, record: &Record) {
        let id = record.request.id;
        // A page may go by the status alone, before the body has come.
        let ended = |journal: &Journal| {
            journal.network.numbered(id).filter(|record| record.request.ms.is_some()).cloned()
        };
        let record = self.until(ended).await;
        let reason = self.received_body(&record).await.ok().map(|body| {
            // Every action's result has it unasked, so a program's has no tokens either.
            let rules = Rules { is_sent: false, hides_tokens: true };
            let body = self.session.secrets.borrow().mask(prefix(&body, MAX_READ_BYTES));
            clip(&rules.mask(&in_one_line(&body)), REASON_LENGTH)
        });
        let reason = reason.filter(|reason| !reason.is_empty());
        self.tab.journal.borrow_mut().network.explain(id, reason);
    }
}

/// JSON without its escapes, or a page without its markup.
fn in_one_line(body: &str) -> String {
    let text = match (serde_json::from_str::<Value>(body), &*MARKUP) {
        (Ok(json), _) => json.to_string(),
        (_, Some(markup)) if body.trim_start().starts_with('<') => {
            let kept = |found: &regex_lite::Captures<'_>| {
                found.get(3).map_or(" ", |placeholder| placeholder.as_str()).to_owned()
            };
            markup.replace_all(body, kept).into_owned()
        }
        _ => body.to_owned(),
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_the_servers_words() {
        for (body, reason) in [
            ("{\n  \"error\": \"Zo\\u00eb exists\"\n}", r#"{"error":"Zoë exists"}"#),
            ("<!doctype html><style>p{}</style><h1>No</h1>\n<p>CSRF<script>a<b", "No CSRF"),
            ("<p>Not <secret>pw</secret></p>", "Not <secret>pw</secret>"),
            ("a < b,\r\nb > c", "a < b, b > c"),
        ] {
            assert_eq!(in_one_line(body), reason);
        }
    }
}
