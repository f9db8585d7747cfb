//! Decodes a request's query and body into what a person can read.

use memchr::memmem;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::WriteField;
use crate::text::clip;

const MAX_FIELDS: usize = 60;
const MAX_NAME: usize = 200;

/// Longer than what is shown in the end, so that no secret is cut before it is masked.
const MAX_VALUE: usize = 1500;

const HIDDEN: &str = "[hidden]";

/// A name that holds one of these is a secret's.
const SECRET_PARTS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "csrf",
    "xsrf",
    "nonce",
    "apikey",
    "credential",
    "cardnumber",
];

/// So is one that has one of these as a word.
const SECRET_WORDS: [&str; 12] = [
    "pass",
    "pwd",
    "pw",
    "pin",
    "otp",
    "totp",
    "cvc",
    "cvv",
    "auth",
    "authorization",
    "cookie",
    "jwt",
];

/// All values, whole and with nothing hidden.
pub fn decode(url: &Url, content_type: &str, body: Option<&[u8]>) -> Vec<WriteField> {
    let mut fields: Vec<_> = url.query_pairs().map(|(name, value)| field(name, value)).collect();
    let Some(body) = body else {
        fields.push(field("body", "(Chrome does not show it)"));
        return fields;
    };
    let kind = media_type(content_type);
    let boundary = parameter(content_type, "boundary").filter(|_| kind == "multipart/form-data");
    if let Some(parts) = boundary.and_then(|boundary| parts(body, boundary)) {
        fields.extend(parts);
    } else if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_slice(body) {
        flatten("", json, &mut fields);
    } else if kind == "application/x-www-form-urlencoded" {
        fields.extend(form_urlencoded::parse(body).map(|(name, value)| field(name, value)));
    } else if !body.is_empty() {
        let size = || format!("({} bytes)", body.len());
        fields.push(field("body", str::from_utf8(body).map_or_else(|_| size(), str::to_owned)));
    }
    fields
}

/// Hides secrets, and keeps as much as a question has room for. Empty values go first.
pub fn for_display(mut fields: Vec<WriteField>) -> Vec<WriteField> {
    let count = fields.len();
    if count > MAX_FIELDS {
        fields.retain(|field| !field.value.is_empty());
        fields = spread(fields, MAX_FIELDS - 1);
    }
    for WriteField { name, value, file } in &mut fields {
        let is_hidden = file.is_none() && !value.is_empty() && is_secret(name);
        *value = if is_hidden { HIDDEN.to_owned() } else { clip(value, MAX_VALUE) };
        *name = clip(name, MAX_NAME);
    }
    if let more @ 1.. = count - fields.len() {
        fields.push(field("…", format!("{more} more fields")));
    }
    fields
}

/// Keeps `room` fields in their order. A long list under one name must not crowd out the button
/// that follows it, so each name gets its first value before any gets a second.
fn spread(fields: Vec<WriteField>, room: usize) -> Vec<WriteField> {
    let mut seen = std::collections::HashMap::new();
    let turn_of = |(at, field): (usize, WriteField)| {
        (*seen.entry(field.name.clone()).and_modify(|turn| *turn += 1).or_insert(0), at, field)
    };
    let mut ranked: Vec<_> = fields.into_iter().enumerate().map(turn_of).collect();
    ranked.sort_by_key(|(turn, at, _)| (*turn, *at));
    ranked.truncate(room);
    ranked.sort_by_key(|(_, at, _)| *at);
    ranked.into_iter().map(|(.., field)| field).collect()
}

pub fn media_type(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The words of a name in any of the usual cases, in lower case.
pub fn words_of(name: &str) -> Vec<String> {
    let letters_only = name.replace(|letter: char| !letter.is_alphabetic(), " ");
    let name = letters_only.replace("GraphQL", "Graphql").replace("graphQL", "graphql");
    heck::ToSnakeCase::to_snake_case(name.as_str()).split('_').map(str::to_owned).collect()
}

fn is_secret(name: &str) -> bool {
    let words = words_of(name);
    let joined = words.concat();
    SECRET_PARTS.iter().any(|part| joined.contains(part))
        || words.iter().any(|word| SECRET_WORDS.contains(&word.as_str()))
}

fn field(name: impl Into<String>, value: impl Into<String>) -> WriteField {
    WriteField { name: name.into(), value: value.into(), file: None }
}

/// serde_json limits the depth.
fn flatten(path: &str, value: Value, fields: &mut Vec<WriteField>) {
    let below = |key: &str| match path {
        "" => key.to_owned(),
        _ => format!("{}.{key}", clip(path, MAX_NAME)),
    };
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.into_iter().for_each(|(key, value)| flatten(&below(&key), value, fields));
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.into_iter().enumerate() {
                flatten(&below(&index.to_string()), item, fields);
            }
        }
        _ if path.is_empty() => {}
        Value::String(text) => fields.push(field(path, text)),
        other => fields.push(field(path, other.to_string())),
    }
}

/// `None` if a part cannot be read, so that the body is shown as it is.
fn parts(body: &[u8], boundary: &str) -> Option<Vec<WriteField>> {
    let delimiter = format!("--{boundary}");
    let starts: Vec<_> = memmem::find_iter(body, &delimiter).collect();
    let read = |span: &[usize]| {
        let part = body.get(span.first()? + delimiter.len()..*span.last()?)?;
        let (part, mut headers) = (part.strip_prefix(b"\r\n")?, [httparse::EMPTY_HEADER; 8]);
        let httparse::Status::Complete((length, headers)) =
            httparse::parse_headers(part, &mut headers).ok()?
        else {
            return None;
        };
        let found = headers.iter().find(|it| it.name.eq_ignore_ascii_case("content-disposition"));
        let disposition = String::from_utf8_lossy(found?.value);
        let (name, content) = (parameter(&disposition, "name")?, part.get(length..)?);
        let content = content.strip_suffix(b"\r\n").unwrap_or(content);
        Some(match parameter(&disposition, "filename") {
            Some("") if content.is_empty() => field(name, ""),
            Some(file) => WriteField { file: Some(true), ..field(name, file) },
            None => field(name, String::from_utf8_lossy(content)),
        })
    };
    starts.windows(2).map(read).collect::<Option<_>>().filter(|_| !starts.is_empty())
}

/// A parameter of a header. Browsers escape a quote inside a value as `%22`.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let marks = [format!("; {name}="), format!(";{name}=")];
    let (_, rest) = marks.iter().find_map(|mark| header.split_once(mark))?;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split(';').next().map(str::trim),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(content_type: &str, body: &str) -> Vec<String> {
        let url = Url::parse("https://a.test/?to=%C3%A9").unwrap();
        let fields = for_display(decode(&url, content_type, Some(body.as_bytes())));
        let line =
            |it: &WriteField| format!("{}={}{}", it.name, it.value, it.file.map_or("", |_| "!"));
        fields.iter().map(line).collect()
    }

    #[test]
    fn each_kind_of_body_gives_its_fields_with_the_secrets_hidden() {
        let form = "a=1+2&new_password1=x&csrfmiddlewaretoken=y&_pass=z&passenger=Ada&author=Bo";
        assert_eq!(
            shown("application/x-www-form-urlencoded; charset=UTF-8", form).join(" "),
            "to=é a=1 2 new_password1=[hidden] csrfmiddlewaretoken=[hidden] _pass=[hidden] \
             passenger=Ada author=Bo"
        );
        let json = r#"{"ids":[1,2],"user":{"apiKey":"k"}}"#;
        assert_eq!(
            shown("text/plain", json),
            ["to=é", "ids.0=1", "ids.1=2", "user.apiKey=[hidden]"]
        );
        let parts = "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\nx\r\ny\r\n\
                     --b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"r;é.pdf\"\r\n\r\n%PDF\r\n--b--\r\n";
        assert_eq!(
            shown("multipart/form-data; boundary=b", parts),
            ["to=é", "a=x\r\ny", "f=r;é.pdf!"]
        );
        assert_eq!(shown("multipart/form-data; boundary=b", "--b?--b"), ["to=é", "body=--b?--b"]);
    }

    #[test]
    fn a_long_form_keeps_its_values_and_says_what_is_left_out() {
        let lines = shown("application/x-www-form-urlencoded", &("e=&".repeat(100) + "last=1"));
        assert_eq!(lines, ["to=é", "last=1", "…=100 more fields"]);
        let ticked = (0..100).map(|id| field("ids", id.to_string()));
        let shown = for_display(ticked.chain([field("delete", "Delete".to_owned())]).collect());
        assert_eq!([&shown[58].name, &shown[59].value], ["delete", "42 more fields"]);
    }
}
