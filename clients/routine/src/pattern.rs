//! Texts with wildcards. A wildcard is a noncharacter, so that no page or input can hold one by chance.

/// Any words, or none. A routine writes it as `{*}`.
pub const ANY: char = '\u{fdd0}';
/// A number. A routine writes it as `{#}`.
pub const NUMBER: char = '\u{fdd1}';

/// Whether `text` is what `pattern` describes, in any case.
pub fn fits(pattern: &str, text: &str) -> bool {
    let text: Vec<_> = text.to_lowercase().chars().collect();
    // "Ann" must not be found in "Joanna".
    let is_boundary = |at: usize| {
        let is_letter = |at: Option<usize>| text.get(at?).map(|it| is_in_spaced_word(*it));
        is_letter(at.checked_sub(1)) != Some(true) || is_letter(Some(at)) != Some(true)
    };
    // Where in the text each way of matching has come to.
    let mut ends = vec![0];
    for wanted in pattern.to_lowercase().chars() {
        let digits = |at: usize| text[at..].iter().take_while(|it| it.is_ascii_digit()).count();
        ends = match wanted {
            ANY => match ends.iter().find(|at| is_boundary(**at)) {
                Some(&first) => (first..=text.len()).filter(|at| is_boundary(*at)).collect(),
                None => Vec::new(),
            },
            NUMBER => {
                ends.iter().filter(|at| digits(**at) > 0).map(|at| at + digits(*at)).collect()
            }
            _ => {
                ends.iter().filter(|at| text.get(**at) == Some(&wanted)).map(|at| at + 1).collect()
            }
        };
    }
    ends.contains(&text.len())
}

/// Chinese, Japanese and Korean have no spaces to tell where a word ends.
pub fn is_in_spaced_word(letter: char) -> bool {
    letter.is_alphanumeric() && letter < '\u{2e80}'
}

/// The text between two wildcards for any words, if the pattern has one.
pub fn core(pattern: &str) -> Option<&str> {
    pattern.split_once(ANY)?.1.split_once(ANY).map(|parts| parts.0)
}

/// For a message.
pub fn shown(pattern: &str) -> String {
    pattern.replace(ANY, "…").replace(NUMBER, "#")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_never_splits_a_word_or_a_number() {
        for (pattern, text, is_fit) in [
            ("Ann", "ann", true),
            ("Ann", "Ann Lee", false),
            ("*Ann*", "Ann", true),
            ("*Ann*", "Dr. Ann Lee", true),
            ("*Ann*", "Joann", false),
            ("*Ann*", "Anna", false),
            ("*Customer 01*", "Customer 012", false),
            ("*山田*", "山田太郎", true),
            ("form-#-price", "form-12-price", true),
            ("form-#-price", "form-x-price", false),
            ("*", "", true),
        ] {
            let pattern = pattern.replace('*', &ANY.to_string()).replace('#', &NUMBER.to_string());
            assert_eq!(fits(&pattern, text), is_fit, "{pattern} and {text}");
        }
    }
}
