//! The events that a keyboard sends for keys.

pub use tabwire_keys::{Chord, Key, System};
use tabwire_protocol::cdp::input::DispatchKeyEvent;
use tabwire_protocol::page::Modifier;

use super::input::Input;
use super::macos;
use crate::error::{Error, Result};
use crate::line::{clip, quote};

pub const ALT: u8 = 1;
pub const CONTROL: u8 = 2;
pub const META: u8 = 4;
pub const SHIFT: u8 = 8;

/// Reads a name such as `Enter`, `a` or `Control+Shift+K`.
pub fn chord(name: &str) -> Result<Chord> {
    Chord::parse(name).ok_or_else(|| {
        let shown = quote(&clip(name, 60));
        Error::invalid(format!(
            "{shown} is no key; write one such as Enter, ArrowDown, a or ControlOrMeta+A, and use fill for text"
        ))
    })
}

/// For a key that is sent in the same way on every system.
pub fn stroke(name: &str) -> Result<Vec<Input>> {
    Ok(events(&chord(name)?, System::Other))
}

pub fn events(Chord { held, key }: &Chord, system: System) -> Vec<Input> {
    let (held, key) = (on_system(held, system), key.on(system));
    let mask = mask(&held);
    let mut down = event(&key, true, mask | bit(&key));
    // No other system edits with Meta, so those shortcuts can work everywhere.
    if system == System::Mac || mask & META != 0 {
        down.commands = macos::command(mask, &key.code).map(|command| vec![command]);
    }
    holding(&held, [down, event(&key, false, mask)].map(Input::Key))
}

pub fn typing(character: char) -> Vec<Input> {
    let key = Key::of_character(character);
    [true, false].map(|is_down| Input::Key(event(&key, is_down, 0))).into()
}

/// The second half of typing a character, if a key types it.
pub fn release(character: char) -> Option<Input> {
    (!character.is_control()).then(|| Input::Key(event(&Key::of_character(character), false, 0)))
}

pub fn modifiers(wanted: &[Modifier]) -> Vec<Key> {
    wanted.iter().filter_map(|modifier| Key::named(&modifier.to_string())).collect()
}

/// The system's own keys for these modifiers, each once.
pub fn on_system(held: &[Key], system: System) -> Vec<Key> {
    let mut keys = Vec::new();
    for key in held.iter().map(|key| key.on(system)) {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    keys
}

pub fn mask(held: &[Key]) -> u8 {
    held.iter().fold(0, |mask, key| mask | bit(key))
}

/// Presses `held` before `inner`, and lets go after.
pub fn holding(held: &[Key], inner: impl IntoIterator<Item = Input>) -> Vec<Input> {
    let downs = held.iter().enumerate().map(|(index, key)| event(key, true, mask(&held[..=index])));
    let ups =
        held.iter().enumerate().rev().map(|(index, key)| event(key, false, mask(&held[..index])));
    downs.map(Input::Key).chain(inner).chain(ups.map(Input::Key)).collect()
}

fn bit(key: &Key) -> u8 {
    [("Alt", ALT), ("Control", CONTROL), ("Meta", META), ("Shift", SHIFT)]
        .iter()
        .find(|(name, _)| *name == key.key)
        .map_or(0, |(_, bit)| *bit)
}

fn event(key: &Key, is_down: bool, held: u8) -> DispatchKeyEvent {
    let text = key.text.as_ref().filter(|_| is_down && held & !SHIFT == 0);
    let kind = if text.is_some() { "keyDown" } else { "rawKeyDown" };
    DispatchKeyEvent {
        r#type: if is_down { kind } else { "keyUp" }.into(),
        key: key.key.clone(),
        code: key.code.clone(),
        windows_virtual_key_code: key.windows_code,
        modifiers: held | if key.needs_shift { SHIFT } else { 0 },
        text: text.cloned().unwrap_or_default(),
        commands: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortcut_carries_a_command_only_where_blink_has_no_binding() {
        for (name, system, modifiers, command) in [
            ("ControlOrMeta+A", System::Mac, META, Some("selectAll")),
            ("ControlOrMeta+A", System::Other, CONTROL, None),
            ("ControlOrMeta+Shift+Z", System::Mac, META | SHIFT, Some("redo")),
            ("Control+ControlOrMeta+V", System::Other, CONTROL, None),
            ("Control+A", System::Mac, CONTROL, Some("moveToBeginningOfParagraph")),
            ("Control+C", System::Mac, CONTROL, None),
            ("Meta+C", System::Other, META, Some("copy")),
            ("Meta+B", System::Mac, META, None),
            ("Alt+Backspace", System::Mac, ALT, None),
            ("Alt+ArrowUp", System::Other, ALT, None),
            ("Enter", System::Mac, 0, None),
        ] {
            let sent: Vec<_> = events(&chord(name).unwrap(), system)
                .into_iter()
                .filter_map(|input| if let Input::Key(event) = input { Some(event) } else { None })
                .collect();
            let held = modifiers.count_ones() as usize;
            assert_eq!((sent.len(), sent[held].modifiers), (2 * held + 2, modifiers), "{name}");
            let commands: Vec<_> =
                sent.iter().flat_map(|event| &event.commands).flatten().collect();
            assert_eq!(commands, Vec::from_iter(command), "{name}");
        }
    }
}
