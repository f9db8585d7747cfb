//! Shortening and escaping text that came from outside.

use std::borrow::Cow;

/// East Asian spreadsheets also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// At most this many characters, the last of which is `…` if any are missing.
pub fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some(_) => text.chars().take(characters.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// The whole characters within the first `bytes`.
pub fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// A spreadsheet runs what starts like a formula, unless an apostrophe comes first.
pub fn as_csv_text(value: &str) -> Cow<'_, str> {
    let start = value.trim_start();
    match start.starts_with(FORMULA_STARTS) && start != "-" && !is_negative_number(start) {
        true => format!("'{value}").into(),
        false => value.into(),
    }
}

/// Such as `-5`, `-1.234,50 €`, `-$3`, `-2%` or `-1.5e-7`.
fn is_negative_number(value: &str) -> bool {
    let Some(amount) = value.strip_prefix('-') else { return false };
    let is_unit = |sign: char| "$£¥%".contains(sign) || ('₠'..='⃀').contains(&sign);
    let amount = amount.trim_matches(is_unit).trim();
    let is_part = |sign: char| sign.is_ascii_digit() || ".,'’ \u{a0}\u{202f}".contains(sign);
    amount.contains(|sign: char| sign.is_ascii_digit())
        && (amount.chars().all(is_part) || format!("-{amount}").parse::<f64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_is_split() {
        assert_eq!([0, 2, 3].map(|limit| clip("日本語", limit)), ["…", "日…", "日本語"]);
        assert_eq!([2, 4, 99].map(|limit| prefix("日本語", limit)), ["", "日", "日本語"]);
    }

    #[test]
    fn only_what_starts_like_a_formula_gets_an_apostrophe() {
        for plain in ["-5", "-1.234,50 €", "-$3.00", "-2%", "-1.5e-7", "-", "a=b", "", "−4"] {
            assert_eq!(as_csv_text(plain), plain);
        }
        for formula in ["=A1", "+49 30 1", "-2+3", "-A1", "--5", "-inf", "@SUM(1)", "\t=1", "＝1"]
        {
            assert_eq!(as_csv_text(formula), format!("'{formula}"));
        }
    }
}
