//! The key names that `press` takes, and the keys of a US keyboard that they stand for.

use std::fmt;

/// The modifier of shortcuts, which [`Key::on`] turns into a real key.
const SHORTCUT_KEY: &str = "ControlOrMeta";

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
    (SHORTCUT_KEY, "", 0),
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

/// The system that the browser runs on, which need not be this program's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    /// macOS.
    Mac,
    /// Windows, Linux or ChromeOS.
    Other,
}

/// A key, as a `KeyboardEvent` describes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    /// Its meaning, such as `a` or `Enter`.
    pub key: String,
    /// Its place, such as `KeyA`.
    pub code: String,
    /// Its Windows key code.
    pub windows_code: u8,
    /// What it types.
    pub text: Option<String>,
    /// Whether it has that meaning only with Shift.
    pub needs_shift: bool,
}

/// A key, and those that are held meanwhile. It is displayed with each key's own name.
#[derive(Debug)]
pub struct Chord {
    /// Modifiers, in the order in which they go down.
    pub held: Vec<Key>,
    /// The one that is pressed.
    pub key: Key,
}

impl Key {
    /// The key that types it. One that the keyboard lacks has no code.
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

    /// Reads a character, a name or a code, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let mut characters = name.chars();
        if let (Some(character), None) = (characters.next(), characters.next()) {
            return (!character.is_control()).then(|| Self::of_character(character));
        }
        let name = name.to_ascii_lowercase();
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
            key.code.push_str(if key.is_modifier() { "Left" } else { "" });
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

    /// Whether it is held while another is pressed.
    pub fn is_modifier(&self) -> bool {
        ["Alt", "Control", "Meta", "Shift", SHORTCUT_KEY].contains(&self.key.as_str())
    }

    /// The key that it is on that system.
    pub fn on(&self, system: System) -> Self {
        let real = if system == System::Mac { "Meta" } else { "Control" };
        Self::named(real).filter(|_| self.key == SHORTCUT_KEY).unwrap_or_else(|| self.clone())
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
}

impl Chord {
    /// Reads a name such as `Enter`, `a` or `Control+Shift+K`.
    pub fn parse(text: &str) -> Option<Self> {
        // The last key may itself be a plus.
        let split = text.char_indices().rev().skip(1).find(|(_, character)| *character == '+');
        let (held, last) = split.map_or(("", text), |(at, _)| (&text[..at], &text[at + 1..]));
        let held = held
            .split('+')
            .filter(|_| !held.is_empty())
            .take(5)
            .map(|name| Key::named(name.trim()).filter(Key::is_modifier));
        let held = held.collect::<Option<Vec<_>>>().filter(|held| held.len() < 5)?;
        let mut key = Key::named(last).or_else(|| Key::named(last.trim()))?;
        if held.iter().any(|held| held.key == "Shift") {
            key = key.shifted().unwrap_or(key);
        } else if !held.is_empty() && key.code.starts_with("Key") {
            // People write Control+A, and mean no Shift.
            key = Key::named(&key.key.to_lowercase()).unwrap_or(key);
        }
        Some(Self { held, key })
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.held.iter().try_for_each(|held| write!(formatter, "{}+", held.key))?;
        formatter.write_str(&self.key.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_keys() {
        for (text, meaning, code) in [
            ("Enter", "Enter", "Enter"),
            ("esc", "Escape", "Escape"),
            ("Space", " ", "Space"),
            ("Control+A", "Control+a", "KeyA"),
            ("controlormeta+A", "ControlOrMeta+a", "KeyA"),
            ("ctrl + shift + k", "Control+Shift+K", "KeyK"),
            ("Shift+Digit1", "Shift+!", "Digit1"),
            ("Alt++", "Alt++", "Equal"),
            ("+", "+", "Equal"),
            ("F12", "F12", "F12"),
            ("é", "é", ""),
        ] {
            let chord = Chord::parse(text).unwrap();
            assert_eq!((&*chord.to_string(), &*chord.key.code), (meaning, code), "{text}");
        }
        for text in ["", "hello", "a+b", "Control+", "F25", "\n"] {
            assert!(Chord::parse(text).is_none(), "{text}");
        }
    }
}
