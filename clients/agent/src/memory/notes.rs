//! A step as short texts that can be found one by one.

use std::collections::BTreeSet;

use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;

use super::ranking::words_of;
use crate::history::{HistoryItem, StepNumber, now};
use crate::secrets::Secrets;

/// In characters. Small embedding models read little more, and a longer note blurs its facts.
const NOTE_LENGTH: usize = 300;
const MAX_NOTES_OF_A_TEXT: usize = 150;

#[derive(Clone, Debug)]
pub struct Note {
    pub text: String,
    /// Its step and page, in words.
    pub source: String,
    /// Seconds since 1970.
    pub time: f64,
    pub embedding: Option<Embedding>,
    pub words: BTreeSet<String>,
    pub origin: Origin,
    pub is_stored: bool,
}

#[derive(Clone, Debug)]
pub struct Embedding {
    pub model: String,
    pub vector: Vec<f32>,
}

/// With the place of its item in the history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    EarlierRun,
    Conversation(usize),
    SeenOnce(usize),
}

impl Note {
    pub fn new(text: String, source: String, time: f64, origin: Origin) -> Self {
        let (words, is_stored) = (words_of(&text), origin == Origin::EarlierRun);
        Self { text, source, time, embedding: None, words, origin, is_stored }
    }

    pub fn set_embedding(&mut self, model: String, vector: Vec<f32>) {
        (self.embedding, self.is_stored) = (Some(Embedding { model, vector }), false);
    }

    pub fn has_left_view(&self, first_in_view: usize, last: usize) -> bool {
        match self.origin {
            Origin::EarlierRun => true,
            Origin::Conversation(place) => place < first_in_view,
            Origin::SeenOnce(place) => place < last,
        }
    }

    /// `None` if it holds no secret. A vector can give its text away, so that goes too.
    pub fn masked(&self, secrets: &Secrets) -> Option<Self> {
        let (text, source) = (secrets.masked(&self.text), secrets.masked(&self.source));
        (text != self.text || source != self.source)
            .then(|| Self::new(text, source, self.time, self.origin))
    }

    pub fn line(&self) -> String {
        let day = jiff::Timestamp::from_second(self.time as i64).unwrap_or_default();
        let run = match self.origin {
            Origin::EarlierRun => format!("a run on {}, ", day.strftime("%F")),
            _ => String::new(),
        };
        format!("- {run}{}: {}", self.source, quote(&self.text))
    }
}

/// The history has been masked already. What was typed is kept only as its result tells it.
pub fn of(place: usize, number: StepNumber, item: &HistoryItem) -> Vec<Note> {
    let Some(brain) = item.model_output.as_ref().map(|it| &it.current_state) else {
        return Vec::new();
    };
    let mut texts = vec![(brain.memory.clone(), Origin::Conversation(place))];
    let mut deeds = brain.next_goal.clone();
    for result in item.result.iter().filter(|result| result.skipped.is_none()) {
        match result.outcome() {
            plain if plain == "ok" => {}
            outcome => deeds.extend(["\n", &outcome]),
        }
        let once = result.extracted_content.clone();
        let once = once.filter(|_| !result.include_in_memory && !result.is_done);
        texts.extend(once.map(|text| (text, Origin::SeenOnce(place))));
    }
    texts.push((deeds, Origin::Conversation(place)));
    let page = url::Url::parse(&item.state.url).ok().filter(url::Url::has_host);
    let page = page.map(|url| format!("{}{}", url.host_str().unwrap_or_default(), url.path()));
    let page = page.map(|page| format!(" on {}", clip(&page, 60))).unwrap_or_default();
    let source = number.to_string().to_lowercase() + &page;
    let time = item.metadata.map_or_else(now, |step| step.step_end_time);
    let notes = texts.iter().flat_map(|(text, origin)| {
        pieces(text).into_iter().map(|piece| Note::new(piece, source.clone(), time, *origin))
    });
    notes.filter(|note| !note.words.is_empty()).collect()
}

/// Cuts at a line's end if it can, and else after a sentence or between words.
fn pieces(text: &str) -> Vec<String> {
    let (mut pieces, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() && pieces.len() < MAX_NOTES_OF_A_TEXT {
        let end = rest.char_indices().nth(NOTE_LENGTH).map_or(rest.len(), |(limit, _)| {
            let after = |mark: &str| Some(rest[..limit].rfind(mark)? + mark.len());
            let mut breaks = ["\n", ". ", "。", "},", " ", ","].into_iter().filter_map(after);
            breaks.find(|at| *at > limit / 3).unwrap_or(limit)
        });
        pieces.push(rest[..end].trim_end().to_owned());
        rest = rest[end..].trim_start();
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_cut_between_its_lines_and_loses_nothing() {
        let rows: Vec<_> = (0..40).map(|row| format!("Order {row} went to Zoë")).collect();
        assert_eq!(pieces(&rows.join("\n")).join("\n"), rows.join("\n"));
        let unbroken = "日本語".repeat(250);
        assert_eq!((pieces(&unbroken).len(), pieces(&unbroken).concat()), (3, unbroken));
    }
}
