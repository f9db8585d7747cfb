//! Fields for tags. Such a field empties itself at a separator, and shows each part beside it.

use tabwire_secrets::Revealed;

use super::compare::{Verdict, compare, essence};
use super::text::judge;
use crate::act::Acting;
use crate::act::keyboard::Pace;
use crate::document::Element;
use crate::error::Result;
use crate::op::{self, Confirmation, Format, Reading};

const SEPARATORS: [char; 3] = [',', ';', ' '];
/// What a page draws around a token's own text.
const DECORATIONS: [char; 7] = ['×', '✕', ' ', '"', '“', '”', '#'];

impl Acting<'_> {
    /// A field may refuse a token that it has, and then run it together with the next. A text beside
    /// the field may be such a token, or only a suggestion, so each part that is shown is typed by
    /// itself. Returns whether that has filled the field.
    pub async fn add_tokens_apart(&self, field: &Element, wanted: &str) -> Result<bool> {
        let Some(separator) = wanted.chars().find(|it| matches!(it, ',' | ';')) else {
            return Ok(false);
        };
        let before = self.page.ask(field, op::ReadField).await?;
        let is_shown =
            |part: &&str| part.contains(char::is_alphabetic) && count(&before.nearby, part) > 0;
        let (shown, lacking): (Vec<_>, Vec<_>) =
            parts_of(wanted, separator).into_iter().partition(is_shown);
        if shown.is_empty() || before.format != Format::Line || !before.value.is_empty() {
            return Ok(false);
        }
        let put = async |text: String, pace| {
            drop(self.type_over(field, &Revealed { text, values: Vec::new() }, pace).await?);
            // That was not the value that was asked for.
            self.expect_confirmation(Confirmation::Value);
            self.settle().await;
            self.page.ask(field, op::ReadField).await
        };
        let (mut reading, mut pace) = (before, Pace::Words);
        for parts in [&lacking[..]].into_iter().chain(shown.chunks(1)).filter(|it| !it.is_empty()) {
            let text = parts.iter().flat_map(|part| part.chars().chain([separator])).collect();
            // At the pace of a second try, the page still compares with what it showed at first.
            reading = put(text, std::mem::replace(&mut pace, Pace::SlowKeys)).await?;
            if reading.value.contains(separator) {
                return Ok(false);
            }
            if shown.contains(&reading.value.trim()) {
                reading = put(String::new(), pace).await?;
            }
            if !reading.value.trim().is_empty() {
                break;
            }
        }
        if has_given_away(wanted, &reading) {
            judge(wanted, &reading).require()?;
        }
        Ok(compare(wanted, &reading) == Verdict::Kept)
    }
}

/// Whether a part of the text has left the field, and now stands beside it.
pub fn has_given_away(wanted: &str, reading: &Reading) -> bool {
    let held = essence(&reading.value);
    let mut parts = wanted.split(SEPARATORS).map(essence).filter(|part| !held.contains(part));
    parts.any(|part| new_texts(reading).any(|text| essence(text).contains(&part)))
}

/// `None` unless the page shows each part as a token, and none that is made of two.
pub fn as_tokens(wanted: &str, held: &str, reading: &Reading) -> Option<Verdict> {
    SEPARATORS.into_iter().find_map(|separator| {
        let mut parts = parts_of(wanted, separator);
        let is_waiting = parts.pop_if(|last| *last == held).is_some();
        let is_new =
            |part: &&str| count(&reading.nearby, part) > count(&reading.nearby_before, part);
        let has_listened = parts.iter().any(is_new)
            || (parts.len() > 1 || is_waiting) && !reading.first_echo.is_empty();
        let is_token = |part: &&str| {
            is_new(part) || count(&reading.nearby, part) > count(&reading.bystanders, part)
        };
        let are_shown = !parts.is_empty() && parts.iter().all(is_token);
        let is_joined = |text: &String| {
            let mut pairs = parts.windows(2).map(|pair| essence(&pair.concat()));
            let is_part = parts.iter().any(|part| bare(part) == bare(text));
            !is_part && !text.contains(separator) && pairs.any(|pair| pair == essence(text))
        };
        let is_token_field = reading.format != Format::Password && (held.is_empty() || is_waiting);
        (is_token_field && are_shown && has_listened && !new_texts(reading).any(is_joined))
            .then_some(if is_waiting { Verdict::AwaitsSeparator(separator) } else { Verdict::Kept })
    })
}

fn new_texts(reading: &Reading) -> impl Iterator<Item = &String> {
    reading.nearby.iter().filter(|text| !reading.nearby_before.contains(text))
}

pub fn parts_of(text: &str, separator: char) -> Vec<&str> {
    text.split(separator).map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn bare(token: &str) -> String {
    token.trim_matches(DECORATIONS).to_lowercase()
}

/// How many of the texts are this token.
fn count(texts: &[String], token: &str) -> usize {
    let token = bare(token);
    texts.iter().filter(|text| !token.is_empty() && bare(text) == token).count()
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    fn field(value: &str, before: &[&str], now: &[&str]) -> Reading {
        let owned = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect();
        let (nearby_before, nearby) = (owned(before), owned(now));
        Reading {
            value: value.into(),
            format: Format::Line,
            nearby_before,
            nearby,
            ..Reading::default()
        }
    }

    #[test]
    fn tokens_count_only_if_the_page_shows_each_and_no_other() {
        for (wanted, reading, verdict) in [
            ("red, green,", field("", &[], &["Red ×", "green"]), Kept),
            ("a, b c,", field("", &[], &["#a", "\"b c\""]), Kept),
            ("red;green", field("green", &[], &["red"]), AwaitsSeparator(';')),
            ("red,green,", field("", &[], &["red"]), Dropped),
            ("Name", field("", &["Name"], &["Name"]), Dropped),
            ("a,b,c,", field("", &["a", "b"], &["a", "b", "a b", "c"]), Dropped),
        ] {
            assert_eq!(compare(wanted, &reading), verdict, "{wanted}");
        }
    }

    #[test]
    fn a_preview_takes_nothing_away_from_its_field() {
        assert!(has_given_away("red, blue", &field("blue", &[], &["red (new)"])));
        assert!(!has_given_away("1234", &field("1243", &["1234"], &["1234", "1243"])));
    }
}
