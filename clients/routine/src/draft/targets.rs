//! What a routine keeps of an element: only what tells it from the others.

use super::MIN_REPEATED_LENGTH;
use crate::element::{Fact, IDENTITIES, RecordedElement};
use crate::file::Target;
use crate::file::template::{in_url, literal};
use crate::pattern::{self, ANY, is_in_spaced_word};

/// A value that was entered, and the input that stands for it.
pub struct Entered {
    pub name: String,
    pub value: String,
    /// The first key of the row that it was entered in.
    pub row: Option<String>,
}

impl Entered {
    /// A URL's template, with the input for each parameter that has this value.
    pub fn in_query(&self, url: &str) -> String {
        let Some((start, query)) = url.split_once('?') else { return url.to_owned() };
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((key, value)) if value.replace('+', "%20") == in_url(&self.value) => {
                format!("{key}={{{}}}", self.name)
            }
            _ => pair.to_owned(),
        });
        format!("{start}?{}", pairs.collect::<Vec<_>>().join("&"))
    }
}

/// The template of a text, with an input wherever its value stands as whole words.
pub fn with_inputs(text: &str, entered: &[Entered]) -> String {
    replaced(text, &spellings(entered))
}

/// The same, with a wildcard for each word that has a digit, as an id or a time has.
pub fn message(text: &str, entered: &[Entered]) -> String {
    let mut spellings = spellings(entered);
    let words = text.split(|it: char| !it.is_alphanumeric());
    let numbered = words.filter(|word| word.contains(char::is_numeric));
    spellings.splice(..0, numbered.map(|word| (word, "{*}".to_owned())));
    replaced(text, &spellings)
}

fn spellings(entered: &[Entered]) -> Vec<(&str, String)> {
    let long = entered.iter().filter(|it| it.value.trim().chars().count() >= MIN_REPEATED_LENGTH);
    long.map(|it| (it.value.trim(), format!("{{{}}}", it.name))).collect()
}

fn replaced(text: &str, spellings: &[(&str, String)]) -> String {
    let splits_word = |at: usize| {
        let around = [text[..at].chars().next_back(), text[at..].chars().next()];
        around.into_iter().all(|letter| letter.is_some_and(is_in_spaced_word))
    };
    let (mut template, mut at) = (String::new(), 0);
    while let Some(letter) = text[at..].chars().next() {
        let here = spellings.iter().filter(|(words, _)| {
            !words.is_empty()
                && text[at..].starts_with(words)
                && !splits_word(at)
                && !splits_word(at + words.len())
        });
        let (length, spelt) = match here.max_by_key(|(words, _)| words.len()) {
            Some((words, spelt)) => (words.len(), spelt.clone()),
            None => (letter.len_utf8(), literal(&letter.to_string())),
        };
        template += &spelt;
        at += length;
    }
    template
}

/// The key of the element's row that an input has led to, as a search does, and its template.
fn searched_key<'e>(
    element: &'e RecordedElement,
    entered: &[Entered],
) -> Option<(&'e str, String)> {
    // What was typed in this very row is its content, and does not say which row it is.
    let is_from_outside =
        |it: &&Entered| it.row.as_ref().is_none_or(|row| !element.row.contains(row));
    let outside = || entered.iter().filter(is_from_outside);
    let exact = outside().find_map(|it| {
        let key = element.row.iter().find(|key| pattern::fits(it.value.trim(), key))?;
        Some((&**key, format!("{{{}}}", it.name)))
    });
    exact.or_else(|| {
        outside().filter(|it| it.value.chars().count() >= MIN_REPEATED_LENGTH).find_map(|it| {
            let within = format!("{ANY}{}{ANY}", it.value.trim());
            let keys = element.row.iter().filter(|key| pattern::fits(&within, key));
            Some((&**keys.min_by_key(|key| key.len())?, format!("{{*}}{{{}}}{{*}}", it.name)))
        })
    })
}

pub fn of(element: &RecordedElement, entered: &[Entered]) -> Target {
    let is_known_by = |fact| element.known_by.contains(&fact);
    let is_radio = element.role.as_deref() == Some("radio");
    let is_unnamed = element.label.is_some() && !is_radio;
    let is_listed = element.is_in_list || (element.is_in_collection && !element.is_field());
    let is_in_row =
        !is_radio && (is_known_by(Fact::Row) || (is_listed && (is_unnamed || !element.is_field())));
    let searched = searched_key(element, entered).filter(|_| is_in_row || !element.is_field());
    let mut spellings = spellings(entered);
    spellings.extend(searched.clone());
    let template = |text: &str| replaced(text, &spellings);
    let needed = |fact, text: &str| is_known_by(fact).then(|| template(text));

    let name = match element.is_field() && !is_in_row {
        true => literal(&element.name),
        false => template(&element.name),
    };
    let has_input = name != literal(&element.name);
    let row = match searched.clone().filter(|_| is_in_row) {
        Some((_, key)) if is_known_by(Fact::Row) || !has_input => vec![key],
        _ if !is_in_row || (has_input && !is_known_by(Fact::Row)) => Vec::new(),
        _ => own_keys(element).into_iter().map(template).collect(),
    };
    let attribute = attribute_of(element, is_unnamed, is_radio).map(|(key, value)| {
        // Rows are numbered by their places, and scripts number groups of radio buttons as they come.
        let is_only_radio = is_radio && element.known_by == [Fact::Dialog] && element.twins == 0;
        let is_numbered = !row.is_empty() || is_only_radio;
        let value = if is_numbered { with_any_numbers(value) } else { literal(value) };
        format!("{key}={value}")
    });
    let href = element.attributes.get("href").filter(|_| is_known_by(Fact::Link) && !has_input);
    let has_place = element.twins > 0 && !is_radio;
    Target {
        role: element.role.clone(),
        name: (!is_unnamed || attribute.is_none()).then_some(name),
        row: Some(row).filter(|row| !row.is_empty()),
        heading: needed(Fact::Heading, &element.heading).filter(|_| !is_radio),
        dialog: Some(template(&element.dialog)).filter(|dialog| !dialog.is_empty()),
        question: element.question.as_deref().map(template),
        frame: element.frame.as_ref().map(|name| {
            match name.is_empty() || !is_known_by(Fact::Frame) {
                true => "{*}".to_owned(),
                false => template(name),
            }
        }),
        attribute,
        link: href.map(|href| template(href)),
        xpath: has_place.then(|| literal(&element.xpath)),
        twins: has_place.then_some(element.twins),
        ..Target::default()
    }
}

/// The first key of its row, which is often an id, and the first that has words.
fn own_keys(element: &RecordedElement) -> Vec<&str> {
    let keys = || element.row.iter().map(String::as_str).filter(|key| *key != element.name);
    let worded = keys().find(|key| key.contains(char::is_alphabetic));
    let is_in_name = worded.is_some_and(|key| element.name.contains(key));
    let mut own: Vec<_> = keys().take(1).chain(worded).collect();
    own.dedup();
    match element.known_by.contains(&Fact::Row) {
        true if own.is_empty() => element.row.iter().map(String::as_str).take(1).collect(),
        false if is_in_name => Vec::new(),
        _ => own,
    }
}

fn attribute_of(
    element: &RecordedElement,
    is_unnamed: bool,
    is_radio: bool,
) -> Option<(&str, &str)> {
    let given = |key: &'static str| Some((key, element.attributes.get(key)?.as_str()));
    if is_radio {
        return given("name");
    }
    if !is_unnamed {
        return element.identity().filter(|_| element.known_by.contains(&Fact::Identity));
    }
    // An id with a number in it is often made anew for each load.
    let is_lasting =
        |(key, value): &(&str, &str)| *key != "id" || !value.contains(char::is_numeric);
    let lasting = IDENTITIES.into_iter().filter_map(given).find(is_lasting);
    lasting.or(element.identity().filter(|_| element.name.is_empty()))
}

fn with_any_numbers(value: &str) -> String {
    let letters: Vec<_> = literal(value).chars().collect();
    let runs = letters.chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit());
    runs.map(|run| {
        if run.iter().all(char::is_ascii_digit) { "{#}".into() } else { String::from_iter(run) }
    })
    .collect()
}
