//! Tells a field that has only formatted a value from one that has changed its meaning.

use unicode_normalization::UnicodeNormalization;

use super::number::{self, Number};
use super::text::with_unix_lines;
use super::tokens::as_tokens;
use crate::op::{Format, Reading};

/// What masks put between the parts of a code.
const SEPARATORS: &str = " -().,/:_+";

/// From this length on, spaces and dashes between digits only make a code easier to read.
const LONG_CODE: usize = 7;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It holds the value, at most in another form.
    Kept,
    /// It has made tokens of all but the last part, which waits for this separator.
    AwaitsSeparator(char),
    /// It is empty, or has its old value.
    Dropped,
    Cut,
    Reindented,
    Altered,
}

pub fn compare(wanted: &str, reading: &Reading) -> Verdict {
    let (wanted, held) = (plain(wanted), plain(&reading.value));
    // A mask may drop a sign or a unit, but a limit drops whatever comes last.
    if reading.is_full && wanted.strip_prefix(&held).is_some_and(|rest| !rest.trim().is_empty()) {
        return Verdict::Cut;
    }
    let is_kept = wanted == held
        || match reading.format {
            Format::Password => false,
            Format::Lines => wanted.trim_end() == held.trim_end(),
            Format::Prose => paragraphs(&wanted) == paragraphs(&held),
            Format::Line | Format::Number => is_formatted(wanted.trim(), held.trim(), reading),
        };
    let count = |texts: &[String]| texts.iter().filter(|text| **text == wanted).count();
    let is_drawn = reading.is_unseen && count(&reading.nearby) > count(&reading.nearby_before);
    if is_kept || is_drawn {
        return Verdict::Kept;
    }
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    as_tokens(&wanted, held.trim(), reading).unwrap_or_else(|| {
        if held.trim().is_empty() {
            Verdict::Dropped
        } else if wanted.starts_with(&held) || is_start_of(&held, &wanted) {
            Verdict::Cut
        } else if held == plain(&reading.before) {
            Verdict::Dropped
        } else if wanted.contains('\n') && unindented(&wanted) == unindented(&held) {
            Verdict::Reindented
        } else {
            Verdict::Altered
        }
    })
}

fn plain(text: &str) -> String {
    let text = with_unix_lines(text).replace(['\u{a0}', '\u{202f}'], " ");
    text.nfc().filter(|character| !matches!(character, '\u{200b}' | '\u{feff}')).collect()
}

pub fn essence(text: &str) -> String {
    text.nfkc()
        .flat_map(char::to_lowercase)
        .filter(|character| character.is_alphanumeric())
        .collect()
}

fn is_start_of(held: &str, wanted: &str) -> bool {
    let (held, wanted) = (essence(held), essence(wanted));
    !held.is_empty() && held.len() < wanted.len() && wanted.starts_with(&held)
}

/// Each line's indentation and its words.
fn paragraphs(text: &str) -> Vec<(usize, String)> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| (line.len() - line.trim_start().len(), words(line))).collect()
}

/// With single spaces, and without the quotes and dashes of a typesetter.
fn words(text: &str) -> String {
    let text = text.replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace('…', "...");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_formatted(wanted: &str, held: &str, reading: &Reading) -> bool {
    if words(wanted).to_lowercase() == words(held).to_lowercase() {
        return true;
    }
    if wanted.is_empty() {
        // A mask shows its pattern in an empty field.
        return essence(held).is_empty();
    }
    if let Some(is_equal) = compare_numbers(wanted, held, reading) {
        return is_equal;
    }
    if let Some(is_equal) = compare_dates(wanted, held) {
        return is_equal;
    }
    if essence(wanted) != essence(held) {
        return is_same_phone(wanted, held, &reading.nearby);
    }
    let digits = wanted.chars().filter(|character| character.is_numeric()).count();
    let is_code = digits * 2 >= essence(wanted).chars().count();
    let is_free = |character: &char| if is_code { SEPARATORS.contains(*character) } else { false };
    let (wanted_case, held_case) = (wanted.to_lowercase(), held.to_lowercase());
    let mut rest = held_case.chars();
    let keeps_symbols = wanted_case
        .chars()
        .filter(|character| !is_free(character))
        .all(|character| rest.any(|other| other == character));
    keeps_symbols && keeps_breaks(wanted, held)
}

/// `None` unless both are numbers.
fn compare_numbers(wanted: &str, held: &str, reading: &Reading) -> Option<bool> {
    let one = Number::parse(wanted, reading.decimal_mark)?;
    // In a field that shows "0.01" after its first key, "1.250" is no whole number.
    let mark = match one.has_marks {
        true => reading.decimal_mark,
        false => number::decimal_mark_in(&reading.first_echo),
    };
    let Some(other) = Number::parse(held, mark) else { return one.is_negative.then_some(false) };
    let keeps_zeros =
        reading.format == Format::Number || one.has_marks || other.digits >= one.digits;
    let keeps_letters = one.letters == other.letters || (one.letters.is_empty() && other.has_unit);
    let is_equal = one.has_value_of(&other) && keeps_zeros && keeps_letters;
    // A phone number may have got its country's code.
    (is_equal || !held.starts_with('+') && !wanted.starts_with('+')).then_some(is_equal)
}

pub fn digit_groups(text: &str) -> Vec<&str> {
    text.split(|character: char| !character.is_ascii_digit())
        .filter(|group| !group.is_empty())
        .collect()
}

/// `None` unless a date or a time was typed, and the field shows parts too. A mask for another order
/// keeps all the digits of 2026-05-17, as 20/26/0517.
fn compare_dates(wanted: &str, held: &str) -> Option<bool> {
    let lengths: Vec<_> = digit_groups(wanted).iter().map(|group| group.len()).collect();
    let is_date = matches!(lengths[..], [4, 1..=2, 1..=2] | [1..=2, 1..=2, 4]);
    let is_time = matches!(lengths[..], [1..=2, 2]) && wanted.contains(':');
    // A field that takes no dashes wants another format, and makes nothing of the bare digits.
    if lengths == [4, 2, 2] && wanted.len() == 10 && held == wanted.replace('-', "") {
        return Some(false);
    }
    if !(is_date || is_time) || wanted.contains(char::is_alphabetic) || digit_groups(held).len() < 2
    {
        return None;
    }
    let numbers = |text: &str| -> Vec<usize> {
        digit_groups(text).iter().map(|group| group.parse().unwrap_or(usize::MAX)).collect()
    };
    let (given, shown, lower) = (numbers(wanted), numbers(held), held.to_lowercase());
    let ([year, month, day], [4, ..]) = (given.as_slice(), lengths.as_slice()) else {
        return Some(given == shown && !held.contains(char::is_alphabetic));
    };
    let (year, month, day) = (*year, *month, *day);
    let has_name = MONTHS.get(month.wrapping_sub(1)).is_some_and(|name| lower.contains(name));
    Some(match has_name {
        true => shown == [day, year],
        false => [[year, month, day], [day, month, year], [month, day, year]]
            .iter()
            .any(|order| shown == order),
    })
}

/// Whether the digits that were apart still are, where that matters: 1/2 is not 12.
fn keeps_breaks(wanted: &str, held: &str) -> bool {
    let is_long = essence(wanted).len() >= LONG_CODE;
    let shown = breaks(held);
    breaks(wanted).iter().all(|(at, separator)| {
        (is_long && !separator.contains(['.', ',', ':', '/']))
            || shown.iter().any(|(other, _)| other == at)
    })
}

/// What stands between two digits, with the number of digits before it.
fn breaks(text: &str) -> Vec<(usize, &str)> {
    let between: Vec<_> =
        text.split(|character: char| character.is_ascii_digit()).enumerate().collect();
    let inner = between.get(1..between.len() - 1).unwrap_or_default();
    inner.iter().copied().filter(|(_, gap)| !gap.is_empty()).collect()
}

/// A phone field adds its country's code, or moves the given one to a picker beside it.
fn is_same_phone(wanted: &str, held: &str, nearby: &[String]) -> bool {
    let (given, shown) = (essence(wanted), essence(held));
    if !(given.clone() + &shown).bytes().all(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let code_in = |whole: &str, national: &str| {
        let national = national
            .strip_prefix('0')
            .filter(|rest| !whole.ends_with(national) && whole.ends_with(rest))
            .unwrap_or(national);
        let code = whole.strip_suffix(national).filter(|_| national.len() >= LONG_CODE)?;
        (1..=3).contains(&code.len()).then(|| code.to_owned())
    };
    match (wanted.starts_with('+'), held.starts_with('+')) {
        (false, true) => code_in(&shown, &given).is_some(),
        (true, false) => code_in(&given, &shown).is_some_and(|code| {
            let codes = nearby.iter().flat_map(|text| text.split('+').skip(1));
            codes.filter_map(|rest| digit_groups(rest).first().copied()).any(|other| other == code)
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::Verdict::*;
    use super::*;

    fn reading(format: Format, value: &str) -> Reading {
        Reading { value: value.into(), format, decimal_mark: Some('.'), ..Reading::default() }
    }

    #[test]
    fn formatting_keeps_a_value() {
        for (wanted, held) in [
            ("2025550143", "+1 (202) 555-0143"),
            ("2025550143", "202.555.0143"),
            ("0612345678", "+33 6 12 34 56 78"),
            ("(555) 123-4567", "5551234567"),
            ("+351912345678", "+351 912 345 678"),
            ("4242424242424242", "4242 4242 4242 4242"),
            ("de89 3704 0044", "DE8937040044"),
            ("12.5", "$12.50"),
            ("1234,5", "1.234,5"),
            ("1250", "1,250"),
            ("1250", "1.250"),
            ("1250", "1,250.00"),
            ("1,250", "1250"),
            ("-3", "−3 °C"),
            ("12", "12 kg"),
            ("17051990", "17/05/1990"),
            ("7/5/1990", "07/05/1990"),
            ("2026-05-17", "17.05.2026"),
            ("2026-05-17", "May 17, 2026"),
            ("9:30", "09:30"),
            ("1225", "12 / 25"),
            ("ABC123", "ABC-123"),
            (" Ada@Example.com ", "ada@example.com"),
            ("", "(___) ___-____"),
        ] {
            assert_eq!(compare(wanted, &reading(Format::Line, held)), Kept, "{wanted} as {held}");
        }
    }

    #[test]
    fn a_changed_meaning_is_named() {
        for (wanted, held, verdict) in [
            ("DE8937040044", "DE893704", Cut),
            ("42424242", "4242 42", Cut),
            ("12.55", "12.5", Cut),
            ("12.50", "1250", Altered),
            ("12.50", "1,250", Altered),
            ("1250", "12.50", Altered),
            ("1.234", "1,234", Altered),
            ("-5", "5", Altered),
            ("150", "100", Altered),
            ("1250", "0125", Altered),
            ("01234", "1234", Altered),
            ("123", "old123", Altered),
            ("5", "5k", Altered),
            ("12 kg", "12", Cut),
            ("1/2", "12", Altered),
            ("10-20", "1020", Altered),
            ("192.168.1.10", "192168110", Altered),
            ("2026-05-17", "20/26/0517", Altered),
            ("2026-05-17", "20260517", Altered),
            ("2026-05-17", "June 17, 2026", Altered),
            ("05/06/2026", "06/05/2026", Altered),
            ("1:30", "1:30 PM", Altered),
            ("+351912345678", "912 345 678", Altered),
            ("+351912345678", "+1 351 912 3456", Altered),
            ("O'Brien", "OBrien", Altered),
            ("Zoë", "Zo", Cut),
            ("hello world", "hello-world", Altered),
            ("Ada", "Adam", Altered),
            ("abc", "", Dropped),
            ("", "0", Altered),
        ] {
            assert_eq!(
                compare(wanted, &reading(Format::Line, held)),
                verdict,
                "{wanted} as {held}"
            );
        }
    }

    #[test]
    fn the_field_and_its_surroundings_settle_what_is_in_doubt() {
        let thousandths = Reading { first_echo: "0.001".into(), ..reading(Format::Line, "1.250") };
        assert_eq!(compare("1250", &thousandths), Altered);
        let picker = Reading {
            nearby: vec!["Portugal +351".into()],
            ..reading(Format::Line, "912 345 678")
        };
        assert_eq!(compare("+351912345678", &picker), Kept);
        assert_eq!(compare("007", &reading(Format::Number, "7")), Kept);
        assert_eq!(compare("Secret 1", &reading(Format::Password, "secret 1")), Altered);
    }

    #[test]
    fn code_is_exact_and_prose_has_paragraphs() {
        for (format, wanted, held, verdict) in [
            (Format::Lines, "a:\r\n  b\n", "a:\n  b", Kept),
            (Format::Lines, "a:\n  b\nc", "a:\n  b\n  c", Reindented),
            (Format::Lines, "a\n\nb", "a\nb", Altered),
            (Format::Lines, "f(a)", "f(a))", Altered),
            (Format::Prose, "a\n\nIt's  b", "a\nIt’s\u{a0}b", Kept),
            (Format::Prose, "a\n  b", "a\nb", Reindented),
            (Format::Prose, "Total: 1250", "Total: 0125", Altered),
            (Format::Prose, "a\nb", "a b", Altered),
        ] {
            assert_eq!(compare(wanted, &reading(format, held)), verdict, "{wanted:?} as {held:?}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(12), failure_persistence: None, cases: 2000, ..Config::default() })]

        #[test]
        fn a_lost_or_changed_digit_is_never_kept(digits in "[1-9][0-9]{1,14}", at: prop::sample::Index, step in 1..10_u8, gap in "[ ./-]?") {
            let at = at.index(digits.len());
            let grouped = |text: &[u8]| text.chunks(4).map(String::from_utf8_lossy).collect::<Vec<_>>().join(&gap);
            let (mut lost, mut changed) = (digits.clone().into_bytes(), digits.clone().into_bytes());
            lost.remove(at);
            changed[at] = b'0' + (changed[at] - b'0' + step) % 10;
            for held in [grouped(&lost), grouped(&changed)] {
                prop_assert_ne!(compare(&digits, &reading(Format::Line, &held)), Kept, "{}", held);
            }
        }

        #[test]
        fn any_text_is_kept_as_itself_and_none_panics(wanted in "[0-9a.,:+ (−é\n-]{0,12}", held in "[0-9a.,:+ (−é\n-]{0,12}") {
            for format in [Format::Line, Format::Number, Format::Lines, Format::Prose] {
                compare(&wanted, &reading(format, &held));
                prop_assert_eq!(compare(&wanted, &reading(format, &wanted)), Kept);
            }
        }
    }
}
