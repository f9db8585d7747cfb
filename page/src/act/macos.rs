//! The editing commands of macOS's shortcuts.
//!
//! There the menu bar and Cocoa's key bindings turn a shortcut into a command before the page gets
//! the key. CDP input passes neither, so the command has to travel with the event.

use super::keys::{ALT, CONTROL, META, SHIFT};

/// Shortcuts that move the caret, and with Shift extend the selection.
const MOVES: &[(u8, &str, &str)] = &[
    (META, "ArrowLeft", "moveToLeftEndOfLine"),
    (META, "ArrowRight", "moveToRightEndOfLine"),
    (META, "ArrowUp", "moveToBeginningOfDocument"),
    (META, "ArrowDown", "moveToEndOfDocument"),
    (ALT, "ArrowUp", "moveParagraphBackward"),
    (ALT, "ArrowDown", "moveParagraphForward"),
    (CONTROL, "KeyA", "moveToBeginningOfParagraph"),
    (CONTROL, "KeyE", "moveToEndOfParagraph"),
    (CONTROL, "KeyB", "moveBackward"),
    (CONTROL, "KeyF", "moveForward"),
    (CONTROL, "KeyP", "moveUp"),
    (CONTROL, "KeyN", "moveDown"),
];

const EDITS: &[(u8, &str, &str)] = &[
    (META, "KeyA", "selectAll"),
    (META, "KeyC", "copy"),
    (META, "KeyX", "cut"),
    (META, "KeyV", "paste"),
    (META | SHIFT, "KeyV", "pasteAndMatchStyle"),
    (META | SHIFT | ALT, "KeyV", "pasteAndMatchStyle"),
    (META, "KeyZ", "undo"),
    (META | SHIFT, "KeyZ", "redo"),
    (META, "Backspace", "deleteToBeginningOfLine"),
    (CONTROL, "KeyD", "deleteForward"),
    (CONTROL, "KeyH", "deleteBackward"),
    (CONTROL, "KeyK", "deleteToEndOfParagraph"),
    (CONTROL, "KeyT", "transpose"),
];

/// The command for the key at `code`. Blink itself knows the arrows, Backspace and Delete, alone
/// and by words, and Command with B, I and U.
pub fn command(held: u8, code: &str) -> Option<String> {
    let find = |table: &[(u8, &str, &'static str)], held| {
        table.iter().find(|row| (row.0, row.1) == (held, code)).map(|row| row.2)
    };
    let extension = if held & SHIFT == 0 { "" } else { "AndModifySelection" };
    let moved = find(MOVES, held & !SHIFT).map(|name| format!("{name}{extension}"));
    moved.or_else(|| find(EDITS, held).map(str::to_owned))
}

/// Whether it is an editing shortcut of Windows and Linux that means something else on macOS.
pub fn is_foreign_shortcut(held: u8, code: &str) -> bool {
    let letters = ["KeyA", "KeyB", "KeyC", "KeyI", "KeyU", "KeyV", "KeyX", "KeyY", "KeyZ"];
    held & !SHIFT == CONTROL && letters.contains(&code)
}
