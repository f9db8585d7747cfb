//! Which differences between two texts, values or URLs are harmless.

use url::Url;

use crate::pattern;

/// Only case and spacing may differ: another amount or name makes another question.
pub fn is_same_question(one: &str, other: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(char::is_whitespace, "");
    plain(one) == plain(other) || pattern::fits(one, other)
}

/// A message without the ids, counts and times that are new in every run.
pub fn wording(message: &str) -> String {
    let words = message.split_whitespace().filter(|word| !word.contains(char::is_numeric));
    words
        .flat_map(str::chars)
        .filter(|it| it.is_alphabetic())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Whether two values of a field differ only in their formatting.
pub fn is_same_value(one: &str, other: &str) -> bool {
    match number(one).zip(number(other)) {
        Some((one, other)) => one == other,
        None => letters(one) == letters(other),
    }
}

/// A text's letters and digits, in lower case.
pub fn letters(text: &str) -> String {
    text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "")
}

/// The sign, digits and decimals of an amount, without its currency and grouping.
fn number(text: &str) -> Option<(bool, String, String)> {
    let text = text.replace(|it: char| it.is_whitespace() || "$€£¥₹%'".contains(it), "");
    let digits = text.strip_prefix('-').unwrap_or(&text);
    // Three digits after a comma are thousands, and so are those after one of several points.
    let is_grouping = |at: &usize| {
        digits.len() - at == 4 && (digits[*at..].starts_with(',') || digits[..*at].contains('.'))
    };
    let point = digits.rfind(['.', ',']).filter(|at| !is_grouping(at));
    let (whole, decimals) = point.map_or((digits, ""), |at| (&digits[..at], &digits[at + 1..]));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = whole.split(['.', ',']).skip(1).all(|group| group.len() == 3)
        && (decimals.len() < 4 || !whole.contains(['.', ',']));
    let whole = whole.replace(['.', ','], "");
    (is_grouped && !digits.is_empty() && is_digits(&whole) && is_digits(decimals))
        .then(|| (text.starts_with('-'), whole, decimals.trim_end_matches('0').to_owned()))
}

/// Whether two URLs lead to the same kind of page. Queries and the ids in paths may differ, and a
/// `*` in the first is any one segment.
pub fn is_same_route(one: &str, other: &str) -> bool {
    match (route(one), route(other)) {
        (Some(one), Some(other)) => are_same_segments(&one, &other),
        (one, other) => one == other,
    }
}

/// Whether two paths are the same, but where the first has a `*`.
pub fn are_same_segments(one: &[impl AsRef<str>], other: &[impl AsRef<str>]) -> bool {
    one.len() == other.len()
        && one.iter().zip(other).all(|(one, other)| ["*", other.as_ref()].contains(&one.as_ref()))
}

fn route(url: &str) -> Option<Vec<String>> {
    let url = Url::parse(url).ok()?;
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
    let in_fragment = url.fragment().filter(|fragment| fragment.starts_with(['/', '!']));
    let paths = [url.path()].into_iter().chain(in_fragment);
    let segments = paths.flat_map(|path| path.split(['?', ';']).next().unwrap_or(path).split('/'));
    let named = segments.filter(|it| !it.is_empty() && !it.starts_with("index.")).map(|segment| {
        let is_mixed_case = segment.chars().skip(1).filter(char::is_ascii_uppercase).count() > 2;
        let is_id = segment.contains(|it: char| it.is_ascii_digit()) || is_mixed_case;
        if is_id { ":id".to_owned() } else { segment.to_lowercase() }
    });
    Some([host.to_owned()].into_iter().chain(named).collect())
}

/// A URL for a message. Its query may hold a token.
pub fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_is_harmless_and_a_digit_or_a_point_is_not() {
        for (one, other, is_same) in [
            ("1250", "$1,250.00", true),
            ("1250.5", "1.250,50 €", true),
            ("5551234567", "(555) 123-4567", true),
            ("5551234567", "555.123.4567", true),
            ("de89 3704", "DE893704", true),
            ("12.50", "1250", false),
            ("1,5", "15", false),
            ("1.250", "1250", false),
            ("-5", "5", false),
            ("007", "7", false),
            ("DE8937", "DE893", false),
            ("Ada", "", false),
        ] {
            assert_eq!(is_same_value(one, other), is_same, "{one} and {other}");
        }
    }

    #[test]
    fn ids_and_queries_make_no_other_route() {
        for (one, other, is_same) in [
            ("a.test/orders/17?t=1", "www.a.test:8/Orders/A9F2/#top", true),
            ("a.test/d/xKqWzTab", "a.test/d/PbnRRsTu", true),
            ("a.test/", "a.test/index.html", true),
            ("a.test/#/orders/1?x", "a.test/#/orders/2", true),
            ("a.test/#/orders", "a.test/#/login", false),
            ("a.test/report", "a.test/login?next=/report", false),
            ("a.test/pay", "a.test/pay/failed", false),
            ("a.test/", "b.test/", false),
        ] {
            let [one, other] = [one, other].map(|url| format!("https://{url}"));
            assert_eq!(is_same_route(&one, &other), is_same, "{one} and {other}");
        }
    }
}
