//! Numbers as people and fields write them: with groups, a decimal point or comma, and a unit.

/// A unit such as "kg" or "EUR" has no more letters.
const MAX_UNIT_LETTERS: usize = 4;

#[derive(Debug)]
pub struct Number {
    pub is_negative: bool,
    /// Whether it was written with a point or a comma.
    pub has_marks: bool,
    /// How many digits its whole part was written with.
    pub digits: usize,
    /// Those before and after it, in lower case.
    pub letters: String,
    /// Whether those are set apart, as a unit is.
    pub has_unit: bool,
    whole: String,
    fraction: String,
}

impl Number {
    /// `decimal_mark` decides whether "1.250" is a fraction.
    pub fn parse(text: &str, decimal_mark: Option<char>) -> Option<Self> {
        let is_digit = |character: char| character.is_ascii_digit();
        let (mut start, end) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
        if text[..start]
            .strip_suffix(['.', ','])
            .is_some_and(|rest| !rest.ends_with(char::is_alphabetic))
        {
            start -= 1;
        }
        let (before, core, after) = (&text[..start], &text[start..end], &text[end..]);
        let (whole, fraction) = match decimal_at(core, decimal_mark) {
            Some(at) => (&core[..at], &core[at + 1..]),
            None => (core, ""),
        };
        let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '’']).collect();
        let is_grouped = match &groups[..] {
            [first, middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && last.len() == 3
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
            }
            _ => true,
        };
        let whole = groups.concat();
        if !is_grouped || !whole.chars().chain(fraction.chars()).all(is_digit) {
            return None;
        }
        let has_minus = before
            .split_once(['-', '−'])
            .is_some_and(|(start, _)| !start.ends_with(char::is_alphabetic));
        let letters: String = before
            .chars()
            .chain(after.chars())
            .filter(|character| character.is_alphabetic())
            .collect();
        let is_apart =
            !before.ends_with(char::is_alphabetic) && !after.starts_with(char::is_alphabetic);
        Some(Self {
            is_negative: has_minus || (before.contains('(') && after.contains(')')),
            has_marks: core.contains(['.', ',']),
            digits: whole.len(),
            has_unit: (is_apart || after.len() == 2) && letters.chars().count() <= MAX_UNIT_LETTERS,
            letters: letters.to_lowercase(),
            whole: whole.trim_start_matches('0').to_owned(),
            fraction: fraction.trim_end_matches('0').to_owned(),
        })
    }

    pub fn has_value_of(&self, other: &Self) -> bool {
        (self.is_negative, &self.whole, &self.fraction)
            == (other.is_negative, &other.whole, &other.fraction)
    }
}

/// The mark in a number that is too small to have groups.
pub fn decimal_mark_in(small: &str) -> Option<char> {
    small
        .trim_matches(|character: char| !character.is_ascii_digit())
        .chars()
        .find(|character| matches!(character, '.' | ','))
}

fn decimal_at(core: &str, decimal_mark: Option<char>) -> Option<usize> {
    let (at, mark) = core.char_indices().rfind(|(_, character)| matches!(character, '.' | ','))?;
    let (whole, fraction) = (&core[..at], &core[at + 1..]);
    let may_be_group =
        fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    (!whole.contains(mark) && (!may_be_group || decimal_mark == Some(mark))).then_some(at)
}
