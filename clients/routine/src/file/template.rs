//! Texts in which `{name}` is an input, `{*}` any words and `{#}` a number. `{{` and `}}` are braces.

use super::Values;
use crate::pattern;

/// The text with its inputs in it. `encode` makes each value safe for its place.
pub fn fill(template: &str, values: &Values, encode: fn(&str) -> String) -> Result<String, String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['{', '}']) {
        text += &rest[..at];
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text += &rest[..1];
            rest = &rest[2..];
            continue;
        }
        let inner = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, after) = inner.ok_or("a brace that is no input's must be doubled")?;
        match name {
            "*" => text.push(pattern::ANY),
            "#" => text.push(pattern::NUMBER),
            _ => {
                text += &encode(values.get(name).ok_or_else(|| format!("{{{name}}} is no input"))?)
            }
        }
        rest = after;
    }
    Ok(text + rest)
}

/// The template that gives this very text.
pub fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// For a part of a URL.
pub fn in_url(value: &str) -> String {
    url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
}

/// For a part of a file's name.
pub fn in_file_name(value: &str) -> String {
    let safe = value.replace(|it: char| it.is_control() || r#"/\:*?"<>|"#.contains(it), "_");
    safe.trim_start_matches('.').to_owned()
}
