//! Key names, and the events that a US keyboard sends for them.

use serde_json::json;
use tabwire_protocol::page::Modifier;

use super::pointer::Command;
use crate::error::{Error, Result};
use crate::line::{clip, quote};

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

const SHORTCUT_KEY: &str = if cfg!(target_os = "macos") { "Meta" } else { "Control" };

/// Each row has the key's name, other words for it, and its Windows key code.
const NAMED: &[(&str, &str, u8)] = &[
    ("Backspace", "", 8),
    ("Tab", "", 9),
    ("Enter", "return", 13),
    ("Shift", "", 16),
    ("Control", "ctrl", 17),
    ("Alt", "option", 18),
    ("Pause", "", 19),
    ("CapsLock", "", 20),
    ("Escape", "esc", 27),
    ("PageUp", "pgup", 33),
    ("PageDown", "pgdn", 34),
    ("End", "", 35),
    ("Home", "", 36),
    ("ArrowLeft", "left", 37),
    ("ArrowUp", "up", 38),
    ("ArrowRight", "right", 39),
    ("ArrowDown", "down", 40),
    ("Insert", "ins", 45),
    ("Delete", "del", 46),
    ("Meta", "cmd command win super", 91),
];

/// Each row has a key's characters without and with Shift, its code, and its Windows key code.
const PUNCTUATION: &[(&str, &str, u8)] = &[
    (" ", "Space", 32),
    (";:", "Semicolon", 186),
    ("=+", "Equal", 187),
    (",<", "Comma", 188),
    ("-_", "Minus", 189),
    (".>", "Period", 190),
    ("/?", "Slash", 191),
    ("`~", "Backquote", 192),
    ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220),
    ("]}", "BracketRight", 221),
    ("'\"", "Quote", 222),
];

const SHIFTED_DIGITS: &str = ")!@#$%^&*(";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    key: String,
    code: String,
    windows_code: u8,
    text: Option<String>,
    needs_shift: bool,
}

/// A key, and those that are held meanwhile.
#[derive(Debug)]
pub struct Chord {
    held: Vec<Key>,
    key: Key,
}

impl Key {
    pub fn of_character(character: char) -> Self {
        let upper = character.to_ascii_uppercase();
        let digit = SHIFTED_DIGITS.find(character).map(|digit| b'0' + digit as u8);
        let (code, windows_code, needs_shift) = if character.is_ascii_alphabetic() {
            (format!("Key{upper}"), upper as u8, character == upper)
        } else if let Some(key) = digit.or(character.is_ascii_digit().then_some(character as u8)) {
            (format!("Digit{}", key as char), key, digit.is_some())
        } else if let Some((both, code, key)) =
            PUNCTUATION.iter().find(|(both, ..)| both.contains(character))
        {
            ((*code).to_owned(), *key, !both.starts_with(character))
        } else {
            Default::default()
        };
        Self {
            key: character.into(),
            code,
            windows_code,
            text: Some(character.into()),
            needs_shift,
        }
    }

    fn named(name: &str) -> Option<Self> {
        let mut characters = name.chars();
        if let (Some(character), None) = (characters.next(), characters.next()) {
            return (!character.is_control()).then(|| Self::of_character(character));
        }
        let name = if name.eq_ignore_ascii_case("ControlOrMeta") { SHORTCUT_KEY } else { name }
            .to_ascii_lowercase();
        let is_named = |key: &str, others: &str| {
            key.eq_ignore_ascii_case(&name) || others.split_whitespace().any(|other| other == name)
        };
        let plain = |key: String, windows_code| Self {
            code: key.clone(),
            key,
            windows_code,
            ..Self::default()
        };
        if let Some((key, _, code)) = NAMED.iter().find(|(key, others, _)| is_named(key, others)) {
            let mut key = plain((*key).to_owned(), *code);
            key.text = (key.key == "Enter").then(|| "\r".to_owned());
            key.code.push_str(if key.bit() == 0 { "" } else { "Left" });
            return Some(key);
        }
        if let Some(number @ 1..=24) =
            name.strip_prefix('f').and_then(|number| number.parse::<u8>().ok())
        {
            return Some(plain(format!("F{number}"), 111 + number));
        }
        let by_code = PUNCTUATION
            .iter()
            .find(|(_, code, _)| code.eq_ignore_ascii_case(&name))
            .map(|(both, ..)| &both[..1]);
        let character = by_code.or(name.strip_prefix("key")).or(name.strip_prefix("digit"));
        character.filter(|character| character.len() == 1).and_then(Self::named)
    }

    fn bit(&self) -> u8 {
        [("Alt", ALT), ("Control", CONTROL), ("Meta", META), ("Shift", SHIFT)]
            .iter()
            .find(|(name, _)| *name == self.key)
            .map_or(0, |(_, bit)| *bit)
    }

    fn shifted(&self) -> Option<Self> {
        let character = self.text.as_ref()?.chars().next().filter(|_| !self.needs_shift)?;
        let of_digit =
            character.to_digit(10).and_then(|digit| SHIFTED_DIGITS.chars().nth(digit as usize));
        let of_punctuation = PUNCTUATION
            .iter()
            .find(|(both, ..)| both.starts_with(character))
            .and_then(|(both, ..)| both.chars().nth(1));
        let of_letter = character.is_ascii_lowercase().then(|| character.to_ascii_uppercase());
        of_digit.or(of_punctuation).or(of_letter).map(Self::of_character)
    }

    fn event(&self, is_down: bool, held: u8) -> Command {
        let text = self.text.as_ref().filter(|_| is_down && held & !SHIFT == 0);
        let mut event = json!({
            "type": if !is_down { "keyUp" } else if text.is_some() { "keyDown" } else { "rawKeyDown" },
            "key": self.key,
            "code": self.code,
            "windowsVirtualKeyCode": self.windows_code,
            "modifiers": held | if self.needs_shift { SHIFT } else { 0 },
            "text": text.map_or("", String::as_str),
        });
        // On macOS these shortcuts belong to the menu bar, which CDP input does not pass.
        let edits =
            [("a", "selectAll"), ("c", "copy"), ("v", "paste"), ("x", "cut"), ("z", "undo")];
        if let (true, META, Some((_, edit))) =
            (is_down, held, edits.iter().find(|(key, _)| *key == self.key))
        {
            event["commands"] = json!([edit]);
        }
        ("Input.dispatchKeyEvent", event)
    }

    pub fn stroke(&self) -> Vec<Command> {
        vec![self.event(true, 0), self.event(false, 0)]
    }
}

impl Chord {
    /// Reads a name such as `Enter`, `a` or `Control+Shift+K`.
    pub fn parse(text: &str) -> Result<Self> {
        let unknown = || {
            let shown = quote(&clip(text, 60));
            Error::invalid(format!(
                "{shown} is no key; write one such as Enter, ArrowDown, a or Control+A, and use fill for text"
            ))
        };
        // The last key may itself be a plus.
        let split = text.char_indices().rev().skip(1).find(|(_, character)| *character == '+');
        let (held, last) = split.map_or(("", text), |(at, _)| (&text[..at], &text[at + 1..]));
        let held = held
            .split('+')
            .filter(|_| !held.is_empty())
            .take(5)
            .map(|name| Key::named(name.trim()).filter(|key| key.bit() != 0));
        let held =
            held.collect::<Option<Vec<_>>>().filter(|held| held.len() < 5).ok_or_else(unknown)?;
        let mut key = Key::named(last).or_else(|| Key::named(last.trim())).ok_or_else(unknown)?;
        if mask(&held) & SHIFT != 0 {
            key = key.shifted().unwrap_or(key);
        } else if !held.is_empty() && key.code.starts_with("Key") {
            // People write Control+A, and mean no Shift.
            key = Key::named(&key.key.to_lowercase()).unwrap_or(key);
        }
        Ok(Self { held, key })
    }

    pub fn events(&self) -> Vec<Command> {
        let held = mask(&self.held);
        holding(
            &self.held,
            [self.key.event(true, held | self.key.bit()), self.key.event(false, held)],
        )
    }
}

pub fn modifiers(wanted: &[Modifier]) -> Vec<Key> {
    let mut keys: Vec<_> =
        wanted.iter().filter_map(|modifier| Key::named(&modifier.to_string())).collect();
    keys.sort_by_key(Key::bit);
    keys.dedup();
    keys
}

pub fn mask(held: &[Key]) -> u8 {
    held.iter().fold(0, |mask, key| mask | key.bit())
}

/// Presses `held` before `inner`, and lets go after.
pub fn holding(held: &[Key], inner: impl IntoIterator<Item = Command>) -> Vec<Command> {
    let downs = held.iter().enumerate().map(|(index, key)| key.event(true, mask(&held[..=index])));
    let ups =
        held.iter().enumerate().rev().map(|(index, key)| key.event(false, mask(&held[..index])));
    downs.chain(inner).chain(ups).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_keys() {
        for (text, key, code, held) in [
            ("Enter", "Enter", "Enter", 0),
            ("esc", "Escape", "Escape", 0),
            ("Space", " ", "Space", 0),
            ("Control+A", "a", "KeyA", CONTROL),
            ("ctrl + shift + k", "K", "KeyK", CONTROL | SHIFT),
            ("Shift+Digit1", "!", "Digit1", SHIFT),
            ("Alt++", "+", "Equal", ALT),
            ("+", "+", "Equal", 0),
            ("F12", "F12", "F12", 0),
            ("é", "é", "", 0),
        ] {
            let chord = Chord::parse(text).unwrap();
            assert_eq!(
                (chord.key.key.as_str(), chord.key.code.as_str(), mask(&chord.held)),
                (key, code, held),
                "{text}"
            );
        }
        for text in ["", "hello", "a+b", "Control+", "F25", "\n"] {
            assert!(Chord::parse(text).is_err(), "{text}");
        }
    }
}
