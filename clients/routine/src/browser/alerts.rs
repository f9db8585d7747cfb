//! The messages in a page that may tell of a failure.

use tabwire_protocol::text::clip;

use super::{DomNode, ElementTree};

const MAX_ALERTS: usize = 20;
const MAX_ALERT_LENGTH: usize = 300;

/// A longer text that is not marked as an alert is prose.
const MAX_PLAIN_LENGTH: usize = 120;

/// The starts of words that tell of a failure wherever they stand.
const FAILURE_WORDS: &str = "error fail invalid incorrect wrong denied declined rejected refused \
    forbidden unauthori unable couldn't insufficient";

const FAILURE_PHRASES: [&str; 4] =
    ["could not", "already exists", "already taken", "already in use"];

/// Those that do so only in an alert.
const ALERT_WORDS: &str = "not cannot can't unavailable expired required exceed problem sorry";

impl ElementTree {
    /// All of its messages that tell of a failure.
    pub fn failures(&self) -> Vec<String> {
        [self.failure_alerts(), self.failure_texts()].concat()
    }

    /// What the ARIA alerts and status messages say, if it tells of a failure.
    pub fn failure_alerts(&self) -> Vec<String> {
        let is_region = |node: &&DomNode| ["alert", "status"].contains(&&*node.facts.role);
        let regions = self.nodes.iter().filter(is_region);
        let texts = regions.map(|region| clip(&self.wording_of(region), MAX_ALERT_LENGTH));
        texts.filter(|text| tells_of_failure(text)).take(MAX_ALERTS).collect()
    }

    /// The short texts that tell of a failure. Those in rows are data.
    pub fn failure_texts(&self) -> Vec<String> {
        let tells = |node: &&DomNode| {
            let text = &node.facts.name;
            text.len() <= MAX_PLAIN_LENGTH
                && (has_word(text, FAILURE_WORDS) || has_phrase(text))
                && !self.ancestors(node).any(DomNode::is_row)
        };
        self.texts().filter(tells).map(|node| node.facts.name.clone()).take(MAX_ALERTS).collect()
    }

    /// The nodes that only say something.
    pub fn texts(&self) -> impl Iterator<Item = &DomNode> {
        self.nodes.iter().filter(|node| !node.facts.actionable && !node.facts.name.is_empty())
    }
}

/// Whether an alert reports a failure, and is not just information.
pub fn tells_of_failure(alert: &str) -> bool {
    has_word(alert, FAILURE_WORDS) || has_word(alert, ALERT_WORDS) || has_phrase(alert)
}

fn has_phrase(text: &str) -> bool {
    FAILURE_PHRASES.iter().any(|phrase| text.to_lowercase().contains(phrase))
}

fn has_word(text: &str, starts: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '\'');
    // "No errors" and "0 failed" are good news.
    let mut is_negated = false;
    words.any(|word| {
        let is_it = |start: &str| word == start || (start.len() > 3 && word.starts_with(start));
        let tells = !is_negated && starts.split_whitespace().any(is_it);
        is_negated = ["no", "0", "without"].contains(&word);
        tells
    })
}
