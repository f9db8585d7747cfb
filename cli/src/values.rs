//! Reads the values that people type: URLs, JSON and targets.

use serde_json::{Map, Value};
use tabwire_config::text::CURLY_QUOTES;
use tabwire_protocol::json::from_str_lossy;
use tabwire_sdk::page::{Point, Ref, Target};

/// Checked here, so that a typing mistake leaves no blank tab behind.
pub fn parse_url(text: &str) -> Result<String, &'static str> {
    let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme
            .trim_start()
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
            && !rest.starts_with(|first: char| first.is_ascii_digit())
    });
    (has_scheme || text.is_empty())
        .then(|| text.to_owned())
        .ok_or("it needs a scheme, such as https://")
}

pub fn parse_json(text: &str) -> Result<Value, String> {
    from_str_lossy(text.trim_start_matches('\u{feff}')).map_err(|cause| {
        let advice = match text.contains(CURLY_QUOTES) {
            true => "it has curly quotes; type straight ones",
            false => "put single quotes around it, and double quotes inside",
        };
        format!("not JSON ({cause}): {advice}")
    })
}

pub fn parse_object(text: &str) -> Result<Map<String, Value>, String> {
    match parse_json(text)? {
        Value::Object(object) => Ok(object),
        _ => Err("it must be a JSON object, such as {}".to_owned()),
    }
}

/// A ref, `@name`, `x,y`, or else a selector.
pub fn parse_target(text: &str) -> Target {
    if let Some(name) = text.strip_prefix('@') {
        return Target { named: Some(name.to_owned()), ..Target::default() };
    }
    let reference = text.parse::<Ref>().ok().map(Target::from);
    reference
        .or_else(|| parse_point(text).map(Target::from))
        .unwrap_or_else(|| Target::selector(text))
}

pub fn parse_point(text: &str) -> Option<Point> {
    let (x, y) = text.split_once(',')?;
    Some(Point { x: parse_number(x)?, y: parse_number(y)? })
}

pub fn parse_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}
