//! The `url` of `wait_for`.

/// Whether a URL has the pattern in it. `*` stands for any characters. A pattern with a `/` names a
/// path: a query that merely holds it does not count, and its last word has to be whole.
pub fn fits(pattern: &str, url: &str) -> bool {
    let path = pattern.split(['?', '#']).next().unwrap_or_default();
    if !path.contains('/') || path.contains(['=', '&']) {
        return holds(pattern, url, false);
    }
    let (address, fragment) = url.split_once('#').unwrap_or((url, ""));
    let [mut address, route] =
        [address, fragment].map(|part| part.split('?').next().unwrap_or(part));
    if path.starts_with('/') && !path.starts_with("//") {
        let after_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
        address = after_scheme.find('/').map_or("", |start| &after_scheme[start..]);
    }
    // A single-page app may keep its own path in the fragment.
    let route = if route.contains('=') { "" } else { route };
    let has_path = match path {
        "/" if pattern == path => address == "/" && route.trim_matches(['!', '/']).is_empty(),
        _ => holds(path, &format!("{address}#{route}"), true),
    };
    has_path && (pattern == path || holds(pattern, url, false))
}

/// Whether the text holds the pattern's pieces, in order.
fn holds(pattern: &str, text: &str, ends_word: bool) -> bool {
    let (start, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let rest =
        start.split('*').try_fold(text, |rest, piece| rest.split_once(piece).map(|(_, rest)| rest));
    let in_word = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    let is_open = !ends_word || !last.ends_with(char::is_alphanumeric);
    rest.is_some_and(|rest| {
        rest.match_indices(last)
            .any(|(at, _)| is_open || !rest[at + last.len()..].starts_with(in_word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_matched_as_a_path() {
        for (pattern, url, is_met) in [
            ("/dashboard", "https://a.test/dashboard", true),
            ("/dashboard", "https://a.test/app/dashboard/sales?week=3", true),
            ("/dashboard", "https://a.test/#/dashboard", true),
            ("/dashboard", "https://a.test/login?next=/dashboard", false),
            ("/dashboard", "https://a.test/#/login?next=/dashboard", false),
            ("/dashboard", "https://a.test/login#next=/dashboard", false),
            ("/dashboard", "https://dashboard.test/login", false),
            ("/dashboard", "https://a.test/dashboard-tour", false),
            ("/dashboard*", "https://a.test/dashboard-tour", true),
            ("a.test/home", "https://id.test/?back=https://a.test/home", false),
            ("**/orders/*/edit", "https://a.test/orders/7/edit", true),
            ("/orders/1", "https://a.test/orders/12", false),
            ("/orders/", "https://a.test/orders/12", true),
            ("/search?q=ada", "https://a.test/search?q=ada&page=2", true),
            ("/search?q=ada", "https://a.test/login?next=/search?q=ada", false),
            ("/#/inbox", "https://a.test/#/inbox", true),
            ("/", "https://a.test/?welcome", true),
            ("/", "https://a.test/login", false),
            ("next=/dashboard", "https://a.test/login?next=/dashboard", true),
            ("paid", "https://a.test/order?status=paid", true),
            ("a.test*?done", "https://a.test/1?done", true),
        ] {
            assert_eq!(fits(pattern, url), is_met, "{pattern} in {url}");
        }
    }
}
