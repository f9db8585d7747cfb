//! Finds the passwords and tokens in a URL, a header or a body, by their names and their shapes.
//! One pass serves JSON, forms, HTML and XML, also where one is inside another or is cut short.

use std::ops::Range;

const PASSWORD: &str = "[password]";
const TOKEN: &str = "[token]";

const MAX_NAME_BYTES: usize = 64;

/// How the names of each class end, in lower case and without `_` and `-`. The first fit decides.
const ENDINGS: [(Class, &[&str]); 5] = [
    (
        Class::Handle,
        &["pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "synctoken"],
    ),
    (Class::Password, &["password", "passwd", "pwd", "passphrase", "passwordconfirmation"]),
    (Class::Header, &["authorization", "cookie", "privatekey"]),
    (
        Class::Token,
        &[
            "token",
            "secret",
            "apikey",
            "accesskey",
            "secretkey",
            "sessionkey",
            "sesskey",
            "sessionid",
            "sessid",
            "csrf",
            "xsrf",
            "jwt",
            "otp",
            "nonce",
            "credential",
        ],
    ),
    (Class::Doubtful, &["key", "code", "auth", "session", "sig", "signature", "ticket"]),
];

/// What is masked.
#[derive(Clone, Copy)]
pub struct Rules {
    /// Whether the text went to a server. In an answer, "password" often names a complaint.
    pub is_sent: bool,
    /// Without it, only the passwords that were sent.
    pub hides_tokens: bool,
}

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Password,
    /// A credential that may hold spaces.
    Header,
    Token,
    /// It is a credential if it looks like one.
    Doubtful,
    /// An id or a cursor, which the next request needs however random it looks.
    Handle,
}

impl Rules {
    pub fn mask(self, text: &str) -> String {
        if !self.is_sent && !self.hides_tokens {
            return text.to_owned();
        }
        let mut scanner = Scanner { rules: self, text, label: None, handle_end: 0, bare_end: 0 };
        let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(start) = text[at..].find(is_in_word).map(|found| at + found) {
            at = end_of(text, start, is_in_word);
            if let Some((place, mask)) = scanner.credential_at(start..at) {
                masked.extend([&text[copied..place.start], &mask]);
                (copied, at) = (place.end, place.end);
            }
        }
        masked + &text[copied..]
    }

    /// For a value that is apart from its name, such as a header's.
    pub fn mask_named(self, name: &str, value: &str) -> String {
        let mask = class_of(name).and_then(|class| self.mask_for(class, value));
        mask.map_or_else(|| self.mask(value), str::to_owned)
    }

    fn mask_for(self, class: Class, value: &str) -> Option<&'static str> {
        if ["", "null", "true", "false", PASSWORD].contains(&value) || value.starts_with("<secret>")
        {
            return None;
        }
        let is_one_word = !value.contains(char::is_whitespace);
        let is_count = value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_digit());
        match class {
            Class::Password => (self.is_sent || is_one_word).then_some(PASSWORD),
            _ if !self.hides_tokens => None,
            Class::Header => Some(TOKEN),
            Class::Token => (is_one_word && !is_count).then_some(TOKEN),
            Class::Doubtful => (is_one_word && is_opaque(value)).then_some(TOKEN),
            Class::Handle => None,
        }
    }
}

struct Scanner<'t> {
    rules: Rules,
    text: &'t str,
    /// The class of the latest `name="…"`, for the `value` or `content` after it.
    label: Option<Class>,
    /// Where the latest value of a [`Class::Handle`] ends.
    handle_end: usize,
    /// Where the latest value without quotes ends. No part of it is searched for an end twice.
    bare_end: usize,
}

impl Scanner<'_> {
    /// The credential that this word is, or names, and what stands for it.
    fn credential_at(&mut self, word: Range<usize>) -> Option<(Range<usize>, String)> {
        let by_shape = self.rules.hides_tokens.then(|| self.by_shape(word.clone())).flatten();
        by_shape.map(|place| (place, TOKEN.to_owned())).or_else(|| self.by_name(word))
    }

    fn by_shape(&self, word: Range<usize>) -> Option<Range<usize>> {
        let (text, letters) = (self.text, &self.text[word.clone()]);
        if letters.starts_with("eyJ") {
            let jwt = word.start..end_of(text, word.start, |it| is_in_word(it) || it == '.');
            if text[jwt.clone()].matches('.').count() >= 2 {
                return Some(jwt);
            }
        }
        if letters == "Bearer" && text[word.end..].starts_with(' ') {
            let token = word.end + 1..end_of(text, word.end + 1, is_in_bare_value);
            return Some(token).filter(|token| is_opaque(&text[token.clone()]));
        }
        (word.start >= self.handle_end && is_random(letters)).then_some(word)
    }

    fn by_name(&mut self, word: Range<usize>) -> Option<(Range<usize>, String)> {
        let (text, name) = (self.text, &self.text[word.clone()]);
        let start = value_start(text, word.clone())?;
        let class = match name {
            "name" => return self.after_label(start),
            "value" | "content" => self.label.take()?,
            _ => class_of(name)?,
        };
        let (place, is_quoted) = self.value_at(start, class == Class::Header)?;
        if class == Class::Handle {
            self.handle_end = place.end;
        }
        let mask = self.rules.mask_for(class, &text[place.clone()])?;
        // A number in JSON leaves valid JSON behind.
        let quote = if !is_quoted && text[word.end..].starts_with('"') { "\"" } else { "" };
        Some((place, format!("{quote}{mask}{quote}")))
    }

    /// In a multipart form, the value follows its label after an empty line.
    fn after_label(&mut self, start: usize) -> Option<(Range<usize>, String)> {
        let (place, _) = self.value_at(start, false)?;
        self.label = class_of(&self.text[place.clone()]);
        let rest = self.text[place.end..].strip_prefix("\"\r\n\r\n")?;
        let (start, value) = (self.text.len() - rest.len(), rest.split("\r\n").next()?);
        let mask = self.rules.mask_for(self.label.take()?, value)?;
        Some((start..start + value.len(), mask.to_owned()))
    }

    /// A value's place, and whether it is in quotes.
    fn value_at(&mut self, start: usize, has_spaces: bool) -> Option<(Range<usize>, bool)> {
        let rest = &self.text[start..];
        if let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote)) {
            let inner = &rest[quote.len()..];
            let is_closing = |at: &usize| {
                let backslashes = inner[..*at].bytes().rev().take_while(|byte| *byte == b'\\');
                backslashes.count() % 2 == 0
            };
            let end = inner.match_indices(quote).map(|(at, _)| at).find(is_closing);
            let start = start + quote.len();
            return Some((start..start + end.unwrap_or(inner.len()), true));
        }
        if start < self.bare_end || rest.starts_with(['{', '[']) {
            return None;
        }
        let is_line = has_spaces && !self.text[..start].trim_end().ends_with("\":");
        self.bare_end = end_of(self.text, start, |letter| {
            is_in_bare_value(letter) || (is_line && " ;,".contains(letter))
        });
        Some((start..self.bare_end, false))
    }
}

/// Where the value begins, if the word is a name.
fn value_start(text: &str, word: Range<usize>) -> Option<usize> {
    let rest = &text[word.end..];
    // `<secret>` is the placeholder of a value that is masked already.
    if rest.starts_with('>') && text[..word.start].ends_with('<') && &text[word.clone()] != "secret"
    {
        return Some(word.end + 1);
    }
    let closed = ["\"", "'", "\\\"", "]", "%5D"].iter().find_map(|end| rest.strip_prefix(end));
    let value = closed.unwrap_or(rest).trim_start_matches(' ').strip_prefix([':', '='])?;
    Some(text.len() - value.trim_start_matches(' ').len())
}

fn class_of(name: &str) -> Option<Class> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let name = name.to_ascii_lowercase().replace(['_', '-', ']'], "");
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let fitting = ENDINGS.iter().find(|(_, ends)| ends.iter().any(|end| name.ends_with(end)));
    fitting.map(|(class, _)| *class).or(match name {
        "pass" | "pw" => Some(Class::Password),
        "sid" => Some(Class::Token),
        "after" | "before" | "next" => Some(Class::Handle),
        _ => ["id", "cursor"].iter().any(|end| name.ends_with(end)).then_some(Class::Handle),
    })
}

/// Long, and with digits among its letters, unlike `invalid_request_error` or `PROJECT-1234`.
fn is_opaque(value: &str) -> bool {
    let runs = value.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty());
    value.len() >= 16 && (runs.count() >= 2 || changes_often(value))
}

/// Hashes and UUIDs have one case, and are ids more often than not.
fn is_random(word: &str) -> bool {
    word.len() >= 32
        && word.contains(|letter: char| letter.is_ascii_uppercase())
        && word.contains(|letter: char| letter.is_ascii_lowercase())
        && changes_often(word)
}

/// In random text, almost every second character is of another kind than the one before.
fn changes_often(word: &str) -> bool {
    let is_change = |pair: &&[u8]| match **pair {
        [b'a'..=b'z', b'A'..=b'Z'] => true,
        [one, next] if one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric() => {
            one.is_ascii_digit() != next.is_ascii_digit()
        }
        _ => false,
    };
    word.as_bytes().windows(2).filter(is_change).count() * 4 >= word.len()
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

fn is_in_bare_value(letter: char) -> bool {
    !letter.is_whitespace() && !"&,;#\"'<>{}\\".contains(letter)
}

fn end_of(text: &str, start: usize, belongs: impl Fn(char) -> bool) -> usize {
    text[start..].find(|letter| !belongs(letter)).map_or(text.len(), |length| start + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: Rules = Rules { is_sent: false, hides_tokens: true };
    const SENT_BY_PROGRAM: Rules = Rules { is_sent: true, hides_tokens: false };
    const RANDOM: &str = "q7Rk2ZpX9vLm4TbW8sYc1NdF6hJg3KaE5uVo";

    #[test]
    fn a_token_is_masked_in_each_notation() {
        for (text, masked) in [
            (r#"{"access_token": "a\"b", "n": 1}"#, r#"{"access_token": "[token]", "n": 1}"#),
            (r#"{"otp":123456,"n":1}"#, r#"{"otp":"[token]","n":1}"#),
            (r#""{\"apiKey\":\"abc\"}""#, r#""{\"apiKey\":\"[token]\"}""#),
            ("/a?q=1&csrf-token=abc#top", "/a?q=1&csrf-token=[token]#top"),
            (r#"{"id":"/a?token=abc"}"#, r#"{"id":"/a?token=[token]"}"#),
            ("?code=4f1a9c0e77b04c1d&x", "?code=[token]&x"),
            ("<meta name=csrf-token content='abc'>", "<meta name=csrf-token content='[token]'>"),
            ("<SessionId>abc</SessionId>", "<SessionId>[token]</SessionId>"),
            ("cookie: a=1; b=2\nhost: a", "cookie: [token]\nhost: a"),
            ("is eyJhbGci.eyJzdWIi.c2ln!", "is [token]!"),
            ("use Bearer 4f1a9c0e77b04c1d now", "use Bearer [token] now"),
            (&format!("[\"ghp_{RANDOM}\"]"), "[\"[token]\"]"),
            (r#"{"token":"cut sh"#, r#"{"token":"cut sh"#),
            (r#"{"token":"cut"#, r#"{"token":"[token]"#),
        ] {
            assert_eq!(ANSWER.mask(text), masked);
        }
    }

    #[test]
    fn data_and_what_the_next_request_needs_stay() {
        for text in [
            r#"{"key":"PROJECT-1234","code":"invalid_request_error","token":null,"max_token":512}"#,
            r#"{"password":"is too short","secret":{"a":1},"cookie":false,"name":"Zoë"}"#,
            "6f1c2a9e-77b0-4c1d-9d55-0a1b2c3d4e5f 688dbcda8f8a38f190be56ed2d13f419545b926e",
            "Quarterly-Report-2026-Final-Version-For-The-Board getElementsByTagNameInThisDocument",
            &format!(r#"{{"nextPageToken":"{RANDOM}","fileId":"{RANDOM}"}}"#),
            "password=<secret>pw</secret>",
        ] {
            assert_eq!(ANSWER.mask(text), text);
        }
    }

    #[test]
    fn a_program_loses_only_the_passwords_that_were_sent() {
        for (text, masked) in [
            ("user%5Bpassword%5D=a+b&token=t", "user%5Bpassword%5D=[password]&token=t"),
            (r#"{"new_password2":"a b"}"#, r#"{"new_password2":"[password]"}"#),
            ("name=\"pwd\"\r\n\r\na b\r\n--", "name=\"pwd\"\r\n\r\n[password]\r\n--"),
        ] {
            assert_eq!(SENT_BY_PROGRAM.mask(text), masked);
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_causes_a_panic(text in r#"(name|value|token|cookie|id|Bearer|eyJ|é|\r\n|[ =:"'\\<>.\]]){0,24}"#) {
            ANSWER.mask(&text);
        }
    }
}
